! Requests are counted from 1, and MPI_UNDEFINED stays itself, in both modules. mpi_f08 passes a
! datatype for each neighbour of any topology, and for each peer of an intercommunicator.
! ranks: 3
! configurations: shm
subroutine indices_in_mpi()
    use mpi
    implicit none
    integer :: requests(2), index, nothing, ierror
    logical :: flag

    requests = MPI_REQUEST_NULL
    call MPI_Waitany(2, requests, index, MPI_STATUS_IGNORE, ierror)
    if (index /= MPI_UNDEFINED) error stop 'mpi: waitany with none active'
    call MPI_Irecv(nothing, 0, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(2), ierror)
    call MPI_Testany(2, requests, index, flag, MPI_STATUS_IGNORE, ierror)
    if (flag .or. index /= MPI_UNDEFINED) error stop 'mpi: testany with none complete'
    call MPI_Ssend(nothing, 0, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
    call MPI_Testany(2, requests, index, flag, MPI_STATUS_IGNORE, ierror)
    if (index /= 2) error stop 'mpi: testany'
end subroutine

program fortran_indices
    use mpi_f08
    implicit none
    type(MPI_Request) :: requests(2)
    integer :: rank

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call indices_in_mpi()
    call indices()
    call neighbours()
    call peers()
    call MPI_Finalize()

contains

    subroutine complete_second()
        call MPI_Irecv(rank, 0, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(2))
        call MPI_Ssend(rank, 0, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    end subroutine

    subroutine indices()
        integer :: index, count, found(2)
        logical :: flag

        requests = MPI_REQUEST_NULL
        call complete_second()
        call MPI_Waitany(2, requests, index, MPI_STATUS_IGNORE)
        if (index /= 2) error stop 'waitany'
        call complete_second()
        call MPI_Testany(2, requests, index, flag, MPI_STATUS_IGNORE)
        if (index /= 2) error stop 'testany'
        call complete_second()
        call MPI_Waitsome(2, requests, count, found, MPI_STATUSES_IGNORE)
        if (count /= 1 .or. found(1) /= 2) error stop 'waitsome'
        call complete_second()
        call MPI_Testsome(2, requests, count, found, MPI_STATUSES_IGNORE)
        if (count /= 1 .or. found(1) /= 2) error stop 'testsome'
        call MPI_Waitany(2, requests, index, MPI_STATUS_IGNORE)
        call MPI_Waitsome(2, requests, count, found, MPI_STATUSES_IGNORE)
        if (index /= MPI_UNDEFINED .or. count /= MPI_UNDEFINED) error stop 'none active'
    end subroutine

    subroutine neighbours()
        integer(MPI_ADDRESS_KIND), parameter :: places(2) = [0, 4]
        type(MPI_Datatype), parameter :: types(2) = MPI_INTEGER
        type(MPI_Comm) :: rings(2)
        integer :: got(2), i

        call MPI_Cart_create(MPI_COMM_WORLD, 1, [3], [.true.], .false., rings(1))
        call MPI_Graph_create(MPI_COMM_WORLD, 3, [2, 4, 6], [2, 1, 0, 2, 1, 0], .false., rings(2))
        do i = 1, 2
            got = -1
            call MPI_Neighbor_alltoallw([rank, rank], [1, 1], places, types, got, [1, 1], places, &
                                        types, rings(i))
            if (any(got /= modulo(rank + [-1, 1], 3))) error stop 'neighbours'
            call MPI_Comm_free(rings(i))
        end do
    end subroutine

    ! Rank 0 has two peers, though it is alone in its group.
    subroutine peers()
        type(MPI_Datatype), parameter :: types(2) = MPI_INTEGER
        type(MPI_Comm) :: side, inter
        integer :: got(2)

        call MPI_Comm_split(MPI_COMM_WORLD, min(rank, 1), 0, side)
        call MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, 1 - min(rank, 1), 0, inter)
        got = -1
        call MPI_Alltoallw([rank, rank], [1, 1], [0, 4], types, got, [1, 1], [0, 4], types, inter)
        if (any(got /= merge([1, 2], [0, -1], rank == 0))) error stop 'peers'
        call MPI_Comm_free(inter)
        call MPI_Comm_free(side)
    end subroutine
end program

! Threads pass array sections at once, by every mechanism, and no memory stays behind.
program threads
    use, intrinsic :: iso_c_binding, only: c_size_t
    use mpi_f08
    use omp_lib
    implicit none
    integer, parameter :: team = 4, n = 20
    type, bind(C) :: heap
        integer(c_size_t) :: others(7), bytes_in_use, more(2)
    end type
    interface
        type(heap) function mallinfo2() bind(C)
            import
        end function
    end interface
    type(MPI_Comm) :: comms(team)
    type(MPI_Request) :: handed(team)
    integer, asynchronous :: sums(2, n, team)
    type(heap) :: before, after
    integer :: provided, rank, ranks, me, round

    call MPI_Init_thread(MPI_THREAD_MULTIPLE, provided)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    do me = 1, team
        call MPI_Comm_dup(MPI_COMM_WORLD, comms(me))
    end do

    !$omp parallel num_threads(team) private(me, round)
    me = omp_get_thread_num() + 1
    do round = 1, 20
        call exchange(comms(me), 100 * round + me)
        ! One thread starts what the next completes.
        sums(:, :, me) = round
        call MPI_Iallreduce(MPI_IN_PLACE, sums(2, :, me), n, MPI_INTEGER, MPI_SUM, comms(me), &
                            handed(me))
        !$omp barrier
        call MPI_Wait(handed(modulo(me, team) + 1), MPI_STATUS_IGNORE)
        !$omp barrier
        if (any(sums(1, :, me) /= round) .or. any(sums(2, :, me) /= round * ranks)) &
            error stop 'completed by another thread'
    end do
    !$omp end parallel

    do round = 1, 4100
        if (round == 100) before = mallinfo2()
        call exchange(MPI_COMM_SELF, round)
    end do
    after = mallinfo2()
    ! The smallest block, lost in each round, would be twice this.
    if (after%bytes_in_use - before%bytes_in_use > 64000) error stop 'memory is lost'
    if (rank == 0) print '(a)', 'done'
    call MPI_Finalize()

contains

    recursive subroutine exchange(comm, value)
        type(MPI_Comm), intent(in) :: comm
        integer, intent(in) :: value
        integer, asynchronous :: table(8, n)
        type(MPI_Request) :: requests(6)
        integer :: rank, size, next, previous, i

        call MPI_Comm_rank(comm, rank)
        call MPI_Comm_size(comm, size)
        next = modulo(rank + 1, size)
        previous = modulo(rank - 1, size)
        table = -1
        table(1, :) = [(value + i, i = 1, n)]
        call MPI_Irecv(table(2, :), n, MPI_INTEGER, previous, 0, comm, requests(1))
        call MPI_Isend(table(1, :), n, MPI_INTEGER, next, 0, comm, requests(2))
        call MPI_Iallreduce(table(1, :), table(3, :), n, MPI_INTEGER, MPI_MAX, comm, requests(3))
        call MPI_Scan_init(table(1, :), table(4, :), n, MPI_INTEGER, MPI_MIN, comm, MPI_INFO_NULL, &
                           requests(4))
        call MPI_Precv_init(table(5, :), 2, int(n / 2, MPI_COUNT_KIND), MPI_INTEGER, previous, 1, &
                            comm, MPI_INFO_NULL, requests(5))
        call MPI_Psend_init(table(1, :), 2, int(n / 2, MPI_COUNT_KIND), MPI_INTEGER, next, 1, &
                            comm, MPI_INFO_NULL, requests(6))
        call MPI_Startall(3, requests(4:))
        call MPI_Pready_range(0, 1, requests(6))
        call MPI_Allreduce(table(1, :), table(6, :), n, MPI_INTEGER, MPI_BOR, comm)
        ! Each element lies across a gap.
        call MPI_Sendrecv(table(1, :), n / 2, MPI_INTEGER8, next, 2, table(7, :), n / 2, &
                          MPI_INTEGER8, previous, 2, comm, MPI_STATUS_IGNORE)
        call MPI_Waitall(6, requests, MPI_STATUSES_IGNORE)
        do i = 4, 6
            call MPI_Request_free(requests(i))
        end do
        if (any(table(2:7, :) /= spread(table(1, :), 1, 6)) .or. any(table(8, :) /= -1)) &
            error stop 'wrong data'
    end subroutine
end program

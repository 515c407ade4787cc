! Fortran communicates through the mpi_f08 module, array sections included.
! ranks: 2
! configurations: shm ofi
program use_mpi_f08
    use mpi_f08
    implicit none
    integer, parameter :: n = 100000
    integer, save, asynchronous :: sent(n), got(n)
    integer :: rank, peer, level, length, i
    type(MPI_Comm) :: comm
    type(MPI_Errhandler) :: handler
    type(MPI_Request) :: request
    type(MPI_Status) :: status

    call MPI_Init_thread(MPI_THREAD_MULTIPLE, level)
    if (level /= MPI_THREAD_MULTIPLE) error stop 'thread level'
    call MPI_Comm_dup(MPI_COMM_WORLD, comm)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_ABORT)
    call MPI_Comm_get_errhandler(comm, handler)
    if (handler /= MPI_ERRORS_ABORT) error stop 'error handler'
    call MPI_Comm_rank(comm, rank)
    peer = 1 - rank
    sent = [(2 * i + rank, i = 1, n)]
    got = 0

    call MPI_Irecv(got, n, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, request)
    call MPI_Send(sent(1:n:2), n / 2, MPI_INTEGER, peer, 3, comm)
    call MPI_Wait(request, status)
    call MPI_Get_count(status, MPI_INTEGER, length)
    if (status%MPI_SOURCE /= peer .or. status%MPI_TAG /= 3) error stop 'envelope'
    if (length /= n / 2) error stop 'count'
    if (any(got(:n / 2) /= sent(1:n:2) - rank + peer)) error stop 'values'
    if (any(got(n / 2 + 1:) /= 0)) error stop 'written past the message'

    call MPI_Allreduce(MPI_IN_PLACE, sent, n, MPI_INTEGER, MPI_SUM, comm)
    if (any(sent /= [(4 * i + 1, i = 1, n)])) error stop 'sums'

    call MPI_Comm_free(comm)
    call MPI_Finalize()
end program

! Fortran communicates through the mpi module, whose special constants reach the C library.
! ranks: 2
! configurations: shm ofi
program use_mpi
    use mpi
    implicit none
    integer, parameter :: n = 100000
    integer, save, asynchronous :: sent(n), got(n)
    integer :: comm, rank, peer, level, requests(2), i, ierr
    double precision :: total

    call MPI_Init_thread(MPI_THREAD_MULTIPLE, level, ierr)
    if (level /= MPI_THREAD_MULTIPLE) error stop 'thread level'
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierr)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_ABORT, ierr)
    call MPI_Comm_get_errhandler(comm, i, ierr)
    if (i /= MPI_ERRORS_ABORT) error stop 'error handler'
    call MPI_Comm_rank(comm, rank, ierr)
    peer = 1 - rank
    sent = [(2 * i + rank, i = 1, n)]

    call MPI_Irecv(got, n, MPI_INTEGER, peer, 3, comm, requests(1), ierr)
    call MPI_Isend(sent, n, MPI_INTEGER, peer, 3, comm, requests(2), ierr)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierr)
    if (any(requests /= MPI_REQUEST_NULL)) error stop 'requests'
    if (any(got /= sent - rank + peer)) error stop 'values'

    total = rank + 0.25d0
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, comm, ierr)
    if (total /= 1.5d0) error stop 'sum'

    call MPI_Comm_free(comm, ierr)
    call MPI_Finalize(ierr)
end program

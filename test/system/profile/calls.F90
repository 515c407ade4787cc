! The same calls through mpif.h, mpi or mpi_f08, as BINDING is 77, 90 or 2008.
program calls
#if BINDING == 2008
    use mpi_f08
    implicit none
    type(MPI_Request) :: requests(2)
    type(MPI_Datatype) :: types(2)
    type(MPI_File) :: file
#else
#if BINDING == 90
    use mpi
    implicit none
#else
    implicit none
    include 'mpif.h'
#endif
    integer :: requests(2), types(2), file
#endif
    integer :: rank, error, i, out(8) = 0, in(8)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    do i = 1, 1000
        call MPI_Irecv(in, 2, MPI_INTEGER, rank, 0, MPI_COMM_WORLD, requests(1), error)
        call MPI_Isend(out, 2, MPI_INTEGER, rank, 0, MPI_COMM_WORLD, requests(2), error)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    end do
    ! For a section with gaps, mpi_f08 makes a datatype, or in a collective a copy.
    call MPI_Sendrecv(out(1:8:2), 4, MPI_INTEGER, 1 - rank, 0, in(1:8:2), 4, MPI_INTEGER, &
                      1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call MPI_Allreduce(MPI_IN_PLACE, out(1:5:2), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call MPI_Type_contiguous(2, MPI_INTEGER, types(1), error)
    call MPI_Type_commit(types(1), error)
    types(2) = types(1)
    call MPI_Alltoallw(out, [1, 1], [0, 8], types, in, [1, 1], [0, 8], types, MPI_COMM_WORLD, error)
    call MPI_Type_free(types(1), error)
    call MPI_File_open(MPI_COMM_WORLD, 'data', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, &
                       file, error)
#if BINDING == 2008
    call MPI_File_write_ordered(file, out, 5_MPI_COUNT_KIND, MPI_INTEGER, MPI_STATUS_IGNORE)
#else
    call MPI_File_write_ordered(file, out, 5, MPI_INTEGER, MPI_STATUS_IGNORE, error)
#endif
    call MPI_File_close(file, error)
    call MPI_Finalize(error)
end program

! Prints the sum of the ranks' numbers, through each of Fortran's three bindings.
program sum_of_ranks
    use mpi_f08
    implicit none
    integer :: rank, total

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Allreduce(rank + 1, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call through_header(rank, total)
    call through_module(rank, total)
    if (rank == 0) print '(a, i0)', 'sum ', total
    call MPI_Finalize()
end program

subroutine through_header(rank, total)
    implicit none
    include 'mpif.h'
    include 'many-types.inc'
end subroutine

subroutine through_module(rank, total)
    use mpi
    implicit none
    include 'many-types.inc'
end subroutine

! mpif.h can be included in free-form source too.
! ranks: 1
! configurations: shm
program free_form
    implicit none
    include 'mpif.h'
    integer :: members, ierror
    call MPI_Init(ierror)
    call MPI_Comm_size(MPI_COMM_WORLD, members, ierror)
    if (members /= 1) error stop 'the size of MPI_COMM_WORLD is wrong'
    call MPI_Finalize(ierror)
end program free_form

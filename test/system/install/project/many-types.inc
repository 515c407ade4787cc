! One procedure gets buffers of many types and ranks, which gfortran accepts only with an interface.
integer :: rank, total, number, unpacked, ierror
integer(MPI_ADDRESS_KIND) :: position
integer(MPI_ADDRESS_KIND), parameter :: room = 16
double precision :: grid(3, 2)
character(len=room) :: text

number = rank + 1
call MPI_Allreduce(MPI_IN_PLACE, number, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
if (number /= total) error stop 'a scalar'

grid = rank + 1
call MPI_Allreduce(MPI_IN_PLACE, grid(2, :), 2, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierror)
if (any(nint(grid(2, :)) /= total) .or. any(nint(grid(3, :)) /= rank + 1)) error stop 'a section'

text = merge('first', 'other', rank == 0)
call MPI_Bcast(text, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, ierror)
call MPI_Bcast(grid, 6, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, ierror)
if (text /= 'first' .or. nint(grid(3, 2)) /= 1) error stop 'a string and an array'

position = 0
call MPI_Pack_external('external32', number, 1, MPI_INTEGER, text, room, position, ierror)
call MPI_Pack_external('external32', grid, 1, MPI_DOUBLE_PRECISION, text, room, position, ierror)
position = 0
call MPI_Unpack_external('external32', text, room, position, unpacked, 1, MPI_INTEGER, ierror)
if (unpacked /= total) error stop 'a string before the buffers'

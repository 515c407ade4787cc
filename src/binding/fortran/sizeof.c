/* The one specific procedure of the mpi module's MPI_Sizeof that later releases of MPICH have and
 * that no procedure of 4.0.2 can stand in for: that of double-precision complex numbers. */
#include "binding/fortran/arguments.h"

MPICH_API_PUBLIC void size_of_scalar(void *x, MPI_Fint *size,
                                     MPI_Fint *ierror) __asm__("__mpi_sizeofs_MOD_mpi_sizeof_cx16");
MPICH_API_PUBLIC void size_of_array(void *x, MPI_Fint *size,
                                    MPI_Fint *ierror) __asm__("__mpi_sizeofs_MOD_mpi_sizeof_cx16v");

void size_of_scalar(void *x, MPI_Fint *size, MPI_Fint *ierror)
{
    (void)x;
    *size = 16;
    *ierror = MPI_SUCCESS;
}

void size_of_array(void *x, MPI_Fint *size, MPI_Fint *ierror)
{
    size_of_scalar(x, size, ierror);
}

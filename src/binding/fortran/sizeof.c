/* The mpi module's MPI_Sizeof. Its argument's descriptor tells the size, whatever the kind. */
#include "binding/fortran/arguments.h"

#include <ISO_Fortran_binding.h>

MPICH_API_PUBLIC void mep_sizeof(const CFI_cdesc_t *x, MPI_Fint *size, MPI_Fint *ierror);

/* The standard leaves strings out. As in MPICH, one of their characters is counted. */
void mep_sizeof(const CFI_cdesc_t *x, MPI_Fint *size, MPI_Fint *ierror)
{
    *size = x->type == CFI_type_char ? 1 : (MPI_Fint)x->elem_len;
    *ierror = MPI_SUCCESS;
}
MEP_FORTRAN_ALIAS(mep_psizeof, mep_sizeof);

/* Programs built on later releases of MPICH call these for a double-precision complex number. */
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

#include "binding/fortran/arguments.h"

#include <string.h>

/* MPICH's: they enter the addresses of mpif.h's special constants. */
extern int MPIR_F_NeedInit MPICH_API_PUBLIC;
void mpirinitf_(void) MPICH_API_PUBLIC;

/* Fortran's objects, under the names that programs built on later releases of MPICH link to. */
extern MPI_Fint mpif_automatic __asm__("mpifcmba_") MPICH_API_PUBLIC;
extern MPI_Fint
    f08_automatic __asm__("__mpi_f08_link_constants_MOD_mpi_buffer_automatic") MPICH_API_PUBLIC;
MPI_Datarep_conversion_function_c
    no_conversion __asm__("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c")
        __attribute__((weak)) MPICH_API_PUBLIC;

/* In libmpi: see bsend.h. */
extern void *MPIR_F_MPI_BUFFER_AUTOMATIC MPICH_API_PUBLIC;
extern void *MPIR_F08_MPI_BUFFER_AUTOMATIC MPICH_API_PUBLIC;

/* Now, since C code may meet MPI_F_STATUS_IGNORE before any procedure is called. This way, too,
 * MPICH's own bindings of MPI_Buffer_attach need not know MPI_BUFFER_AUTOMATIC. */
static __attribute__((constructor)) void enter_constants(void)
{
    mpirinitf_();
    MPIR_F_NeedInit = 0;
    MPIR_F_MPI_BUFFER_AUTOMATIC = &mpif_automatic;
    MPIR_F08_MPI_BUFFER_AUTOMATIC = &f08_automatic;
}

MPI_Status *mep_fortran_status(void *status)
{
    if (status == MPI_F_STATUS_IGNORE || status == MPI_F_STATUSES_IGNORE ||
        status == &MPIR_F08_MPI_STATUS_IGNORE_OBJ || status == MPIR_F08_MPI_STATUSES_IGNORE_OBJ)
        return MPI_STATUS_IGNORE; /* which is also MPI_STATUSES_IGNORE */
    return status;
}

char *mep_fortran_string(const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    for (; length && *text == ' '; length--)
        text++;
    return strndup(text, length);
}

MPI_Datarep_conversion_function_c *mep_fortran_conversion(MPI_Datarep_conversion_function_c *given)
{
    return given == no_conversion ? MPI_CONVERSION_FN_NULL_C : given;
}

/* Error handlers of files that are written in Fortran, where a file's handle differs from C's. */
#include "binding/call.h"

/* The bindings call this on what MPI_File_create_errhandler has made. */
MPICH_API_PUBLIC void mep_fortran_file_handler_(const MPI_Fint *errhandler);

void mep_fortran_file_handler_(const MPI_Fint *errhandler)
{
    MPIR_Errhandler *handler = mep_object(*errhandler, MPIR_ERRHANDLER, &MPIR_Errhandler_mem);
    handler->language = MPIR_LANG__FORTRAN;
}

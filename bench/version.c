/* Prints the file that holds the MPI library, and what it says of itself. Needs no launcher. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    Dl_info library;
    if (MPI_Get_library_version(text, &length) != MPI_SUCCESS ||
        !dladdr(dlsym(RTLD_NEXT, "MPI_Get_library_version"), &library))
        return 1;
    printf("%s\n%s\n", library.dli_fname, text);
    return 0;
}

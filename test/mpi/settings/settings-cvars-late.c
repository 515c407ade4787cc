/* A tool that comes after MPI_Init is told that the settings are constants.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/check.h"

int main(void)
{
    int provided, index, scope;
    start(MPI_THREAD_SINGLE);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    expect(MPI_T_cvar_get_index("MEP_WAIT", &index), MPI_SUCCESS);
    MPI_T_cvar_get_info(index, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &scope);
    expect(scope, MPI_T_SCOPE_CONSTANT);
    MPI_T_finalize();
    return MPI_Finalize();
}

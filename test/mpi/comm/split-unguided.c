/* An unguided split names the resource that it chose in the caller's info.
 *
 * ranks: 4
 * configurations: mixed
 */
#include "../../support/check.h"

int main(void)
{
    char resource[MPI_MAX_INFO_VAL + 1];
    int found;
    MPI_Info info;
    MPI_Comm part;
    start(MPI_THREAD_SINGLE);
    MPI_Info_create(&info);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &part);
    MPI_Info_get(info, "mpi_hw_resource_type", MPI_MAX_INFO_VAL, resource, &found);
    expect(found, true);
    MPI_Comm_free(&part);
    MPI_Info_free(&info);
    return MPI_Finalize();
}

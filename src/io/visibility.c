/* MPI_Comm_split_type with the hint nbhd_common_dirname: groups the ranks that see one directory.
 */
#include "io/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* Rank 0 leaves a mark. If all see it, the directory is shared, and otherwise each node's own. */
int MPIR_Comm_split_filesystem(MPI_Comm comm, int key, const char *dirname, MPI_Comm *newcomm)
{
    MPIR_Comm *object = mep_find_comm(comm);
    uint64_t number = mep_random();
    char mark[PATH_MAX];
    int node, error = PMPI_Bcast(&number, 1, MPI_UINT64_T, 0, comm);
    if (error)
        return error;
    snprintf(mark, sizeof mark, "%s/.mep-mark-%016" PRIx64, dirname, number);
    if (!object->rank)
        error =
            mep_file_error(mknod(mark, S_IFREG | 0600, 0) ? errno : 0, "make a file in", dirname);
    if ((error = mep_file_agree(comm, error)))
        return error;
    int shared = !access(mark, F_OK);
    error = PMPI_Allreduce(MPI_IN_PLACE, &shared, 1, MPI_INT, MPI_LAND, comm);
    if (!object->rank)
        unlink(mark);
    MPID_Get_node_id(object, object->rank, &node);
    return error ?: PMPI_Comm_split(comm, shared ? 0 : node, key, newcomm);
}

/* What two groups settle before an intercommunicator joins them. */
#include "adapter/adapter.h"

#include "adapter/meeting.h"
#include "mep_groups.h"

#define refuse(error_class, ...)                                                                   \
    MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__, error_class,       \
                         "**fail", __VA_ARGS__)

int mep_hook_groups_leader(const MPIR_Group *local, int leader, const MPIR_Group *remote,
                           int remote_leader, int *world_rank)
{
    *world_rank = MPI_PROC_NULL;
    if (local->rank == MPI_UNDEFINED)
        return refuse(MPI_ERR_GROUP, "%s", "the calling process is not in the local group");
    if (leader < 0 || leader >= local->size)
        return refuse(MPI_ERR_RANK, "the local leader is %d, in a group of %d", leader,
                      local->size);
    if (local->rank != leader)
        return MPI_SUCCESS;
    if (remote_leader < 0 || remote_leader >= remote->size)
        return refuse(MPI_ERR_RANK, "the remote leader is %d, in a group of %d", remote_leader,
                      remote->size);
    uint64_t process = remote->lrank_to_lpid[remote_leader].lpid;
    if (process >= (uint64_t)MPIR_Process.size)
        return refuse(MPI_ERR_GROUP, "%s",
                      "the remote leader is of another job; use MPI_Intercomm_create");
    *world_rank = (int)process;
    return mep_meeting_await((uint32_t)process);
}

int mep_hook_groups_agree(int error, const MPIR_Context_id_t *id, MPIR_Comm *local, int leader,
                          MPIR_Comm *bridge, int remote_leader, int tag)
{
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    int failed = error != MPI_SUCCESS, other_failed = false, trouble = MPI_SUCCESS;
    if (local ? local->rank == leader : remote_leader != MPI_PROC_NULL)
        trouble = MPIC_Sendrecv(&failed, 1, MPI_INT, remote_leader, tag, &other_failed, 1, MPI_INT,
                                remote_leader, tag, bridge, MPI_STATUS_IGNORE, &errflag);
    if (error)
        return error;
    if (!trouble)
        trouble = MPIR_Bcast(&other_failed, 1, MPI_INT, leader, local, &errflag);
    if (!trouble && other_failed)
        trouble = refuse(MPI_ERR_OTHER, "%s", "the other group has too many communicators");
    if (trouble && id)
        MPIR_Free_contextid(*id);
    return trouble;
}

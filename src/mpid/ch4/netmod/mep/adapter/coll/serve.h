/* How a blocking collective is served. It describes its call to the communicator's team, and passes
 * it to MPICH if the team does not serve it. MPICH has checked the arguments. */
#ifndef MEP_ADAPTER_SERVE_H
#define MEP_ADAPTER_SERVE_H

#include "adapter/coll/collectives.h"
#include <errno.h>

/* Neither is an MPI error code. */
enum { TO_MPICH = -1, TO_MPICH_ALGORITHM = -2 };

/* MPICH's algorithms poll only if they must wait, which a root need not. */
static inline int after_mpich(int error)
{
    return error ? error : mep_progress_glance(mep_job.endpoints[mep_recent_endpoint]);
}

/* The call's result. `outcome` is what the team made of it. */
#define FINISH(outcome, name, ...)                                                                 \
    (MEP_LIKELY((outcome) >= 0)                                                                    \
         ? (outcome)                                                                               \
         : after_mpich((outcome) == TO_MPICH ? MPID_##name(__VA_ARGS__)                            \
                                             : MPIR_##name##_impl(__VA_ARGS__)))

/* On an intercommunicator. Nothing has checked the datatypes or the operation of such a process. */
MEP_INLINE bool takes_no_part(int root)
{
    return root == MPI_PROC_NULL;
}

MEP_INLINE struct mep_team *team_for(MPIR_Comm *comm, enum mep_collective collective, bool urgent)
{
    struct mep_comm *ours = mep_comm_of(comm);
    struct mep_team *team = ours->team;
    if (MEP_UNLIKELY(!team || *mep_mpich_choices[collective])) {
        bool asked = mep_tuning.is_asked[collective] || (team && team->is_adjusted[collective]);
        if (!asked && *mep_mpich_choices[collective])
            return NULL;
        if (!team && !(team = mep_team_earn(comm, urgent || asked)))
            return NULL;
    }
    team->waiter.endpoint = ours->receiver;
    return team;
}

static inline int conclude(struct mep_team *team, enum mep_collective collective, int error,
                           MPIR_Errflag_t *errflag)
{
    int other = team->waiter.error;
    team->waiter.error = MPI_SUCCESS;
    if (error == -ENOTSUP)
        return mep_mpich_expect(collective, team->last_choice.algorithm) ? TO_MPICH_ALGORITHM
                                                                         : TO_MPICH;
    *errflag = MPIR_ERR_OTHER;
    if (!error)
        return other;
    bool truncated = error == -EMSGSIZE;
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                truncated ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER, "**fail", "%s",
                                truncated
                                    ? "a rank sent more data than this one has room for"
                                    : "the ranks disagree about this collective or its length");
}

MEP_INLINE int serve(struct mep_team *team, struct mep_coll_call call, MPIR_Errflag_t *errflag)
{
    int error = mep_team_serve(team, &call);
    /* The last rank to enter finds its data ready. */
    if (MEP_LIKELY(!team->waiter.error))
        team->waiter.error = mep_progress_glance(team->waiter.endpoint);
    return MEP_LIKELY(!error && !team->waiter.error)
               ? MPI_SUCCESS
               : conclude(team, call.collective, error, errflag);
}

/* One of MPICH's algorithms is all that the rules can choose. */
static inline int choose(MPIR_Comm *comm, enum mep_collective collective, MPI_Aint count,
                         MPI_Datatype type, MPIR_Errflag_t *errflag)
{
    struct mep_team *team = mep_tuning.is_asked[collective] || mep_comm_of(comm)->team
                                ? team_for(comm, collective, false)
                                : NULL;
    MPI_Aint size = 0;
    if (count)
        MPIR_Datatype_get_size_macro(type, size);
    return team ? serve(team, (struct mep_coll_call){collective, count * size, NULL, NULL}, errflag)
                : TO_MPICH;
}

#endif

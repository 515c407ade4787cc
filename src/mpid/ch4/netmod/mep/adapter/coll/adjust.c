/* A communicator's own rules for collectives, from its info keys. */
#include "adapter/coll/collectives.h"

struct adjustments {
    struct mep_rules rules[MEP_COLLECTIVES];
    uint64_t digest;
    struct mep_problem problem;
};

static void read_wish(struct adjustments *wishes, MPIR_Info *info, enum mep_collective collective)
{
    char key[MPI_MAX_INFO_KEY], value[MPI_MAX_INFO_VAL + 1];
    int found = 0;
    snprintf(key, sizeof key, "mep_adjust_%s", mep_collective_table[collective].name);
    MPIR_Info_get_impl(info, key, MPI_MAX_INFO_VAL, value, &found);
    if (!found)
        return;
    wishes->digest += mep_hash(value) * mep_hash(key);
    mep_rules_parse(&wishes->rules[collective], collective, value, &wishes->problem);
}

static int check_wishes(const struct adjustments *wishes, MPIR_Comm *comm)
{
    uint64_t bounds[] = {wishes->digest, ~wishes->digest};
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    int error = MPIR_Allreduce(MPI_IN_PLACE, bounds, 2, MPI_UINT64_T, MPI_MAX, comm, &errflag);
    if (error || (bounds[0] == ~bounds[1] && !wishes->problem.text[0]))
        return error;
    return MPIR_Err_create_code(
        MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__, MPI_ERR_INFO_VALUE, "**fail", "%s",
        wishes->problem.text[0] ? wishes->problem.text
                                : "the mep_adjust_ keys must be the same on all ranks");
}

int mep_adjust(MPIR_Comm *comm, MPIR_Info *info)
{
    struct adjustments wishes = {0};
    for (unsigned collective = 0; info && collective < MEP_COLLECTIVES; collective++)
        read_wish(&wishes, info, collective);
    /* A rank without keys takes part in the check too, since another may have some. */
    bool heeded = comm->comm_kind == MPIR_COMM_KIND__INTRACOMM;
    int error = heeded ? check_wishes(&wishes, comm) : MPI_SUCCESS;
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++) {
        if (heeded && !error && wishes.rules[collective].count)
            mep_team_adjust(mep_team_of(comm), collective, &wishes.rules[collective]);
        mep_rules_destroy(&wishes.rules[collective]);
    }
    return error;
}

#include "abi/values.h"

enum side { STANDARD, NATIVE };

static const int *pair_with(const struct mep_abi_set *set, enum side side, int value)
{
    for (int i = 0; i < set->count; i++)
        if (set->pairs[i][side] == value)
            return set->pairs[i];
    return NULL;
}

static int translate_one(const struct mep_abi_set *set, enum side from, int value)
{
    const int *pair = pair_with(set, from, value);
    if (pair)
        return pair[!from];
    /* If it means something on the other side, it takes a value that has fallen free there. */
    while ((pair = pair_with(set, !from, value)))
        value = pair[from];
    return value;
}

static int translate(const struct mep_abi_set *set, enum side from, int value)
{
    if (!set->are_flags)
        return translate_one(set, from, value);
    int flags = 0;
    for (unsigned rest = (unsigned)value; rest; rest &= rest - 1)
        flags |= translate_one(set, from, (int)(rest & -rest));
    return flags;
}

int mep_abi_in(const struct mep_abi_set *set, int value)
{
    return translate(set, STANDARD, value);
}

int mep_abi_out(const struct mep_abi_set *set, int native)
{
    return translate(set, NATIVE, native);
}

const int *mep_abi_find(const struct mep_abi_set *set, int native)
{
    return pair_with(set, NATIVE, native);
}

mep_abi_handle_t mep_abi_handle(const struct mep_abi_set *set, int native)
{
    const int *predefined = mep_abi_find(set, native);
    return (uint32_t)(predefined ? *predefined : native);
}

static __attribute__((noinline)) void give(const struct mep_abi_set *set, int native, int *field)
{
    if (native != MEP_ABI_UNSET)
        *field = mep_abi_out(set, native);
}

static __attribute__((noinline)) void give_envelope(const MPI_Status *native,
                                                    struct mep_abi_status *status)
{
    give(&mep_abi_rank, native->MPI_SOURCE, &status->source);
    give(&mep_abi_tag, native->MPI_TAG, &status->tag);
    give(&mep_abi_error, native->MPI_ERROR, &status->error);
}

void mep_abi_status_out(const MPI_Status *native, struct mep_abi_status *status)
{
    status->count_lo = native->count_lo;
    status->count_hi_and_cancelled = native->count_hi_and_cancelled;
    if (native->MPI_ERROR == MPI_SUCCESS) {
        status->error = MPI_SUCCESS;
    } else if (native->MPI_ERROR != MEP_ABI_UNSET) {
        give_envelope(native, status);
        return;
    }
    if ((native->MPI_SOURCE | native->MPI_TAG) >= 0) {
        status->source = native->MPI_SOURCE;
        status->tag = native->MPI_TAG;
    } else if (native->MPI_SOURCE != MEP_ABI_UNSET || native->MPI_TAG != MEP_ABI_UNSET) {
        give_envelope(native, status);
    }
}

MPI_Status *mep_abi_fields_in(MPI_Status *native, const struct mep_abi_status *status)
{
    if (!status)
        return NULL;
    *native = (MPI_Status){status->count_lo, status->count_hi_and_cancelled, status->source,
                           status->tag, status->error};
    return native;
}

void mep_abi_fields_out(const MPI_Status *native, struct mep_abi_status *status)
{
    status->source = native->MPI_SOURCE;
    status->tag = native->MPI_TAG;
    status->error = native->MPI_ERROR;
    status->count_lo = native->count_lo;
    status->count_hi_and_cancelled = native->count_hi_and_cancelled;
}

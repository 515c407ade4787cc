/* Handles, constants and statuses, between the standard ABI and libmpi's. Any thread may call
 * these.
 *
 * The layer is compiled with libmpi's mpi.h, so MPI_NAME is libmpi's constant, and ABI_NAME the
 * standard's. "In" is towards libmpi. The layer checks no argument: what is invalid stays so, and
 * libmpi reports it. */
#ifndef MEP_ABI_VALUES_H
#define MEP_ABI_VALUES_H

#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "binding/mpi_mep.h"

/* A predefined handle is below MEP_ABI_PREDEFINED. Any other is libmpi's, extended with zeros. */
typedef uintptr_t mep_abi_handle_t;
enum { MEP_ABI_PREDEFINED = 1024 };

/* In a result, until libmpi writes one. It is no handle and no constant. */
enum { MEP_ABI_UNSET = INT_MIN };

struct mep_abi_status {
    int source, tag, error;
    int count_lo, count_hi_and_cancelled;
    int unused[3];
};

struct mep_abi_set {
    const int (*pairs)[2]; /* the standard's value, and libmpi's */
    int count;
    bool are_flags;
};

#define MEP_ABI_HIDDEN __attribute__((visibility("hidden")))
extern const int mep_abi_predefined[MEP_ABI_PREDEFINED] MEP_ABI_HIDDEN;

#include "generated/abi.h"

_Static_assert(sizeof(MPI_Aint) == sizeof(intptr_t) && sizeof(MPI_Count) == sizeof(int64_t) &&
                   sizeof(MPI_Offset) == sizeof(int64_t),
               "these are passed as they are");

/* Gives entry_NAME the names MPI_NAME and PMPI_NAME, which mpi.h has declared with other types. */
#define MEP_ABI_ALIAS(prefix, name)                                                                \
    extern __typeof__(entry_##name) public_##prefix##name __asm__(#prefix #name)                   \
        __attribute__((visibility("default"), alias("entry_" #name)))
#define MEP_ABI_EXPORT(name)                                                                       \
    MEP_ABI_ALIAS(PMPI_, name);                                                                    \
    MEP_ABI_ALIAS(MPI_, name)

#define MEP_ABI_RARELY(condition) __builtin_expect(!!(condition), 0)

/* Each is the other's inverse on all integers, so no value outside a set becomes a member. */
int mep_abi_in(const struct mep_abi_set *set, int value);
int mep_abi_out(const struct mep_abi_set *set, int native);

/* Where the standard's value stands in memory, or NULL for no member. */
const int *mep_abi_find(const struct mep_abi_set *set, int native);

mep_abi_handle_t mep_abi_handle(const struct mep_abi_set *set, int native);

static inline int mep_abi_native(mep_abi_handle_t handle)
{
    if (handle < MEP_ABI_PREDEFINED)
        handle = (uint32_t)mep_abi_predefined[handle];
    /* Or gcc narrows the two cases apart, in a second register. */
    __asm__("" : "+r"(handle));
    return (int)handle;
}

static inline MPI_File mep_abi_native_file(mep_abi_handle_t file)
{
    return file < MEP_ABI_PREDEFINED ? MPI_FILE_NULL : (MPI_File)file;
}

static inline mep_abi_handle_t mep_abi_file(MPI_File native)
{
    return native == MPI_FILE_NULL ? ABI_FILE_NULL : (mep_abi_handle_t)native;
}

/* The place for libmpi to write a new request, which is the lower half of the user's. */
static inline MPI_Request *mep_abi_new_request(mep_abi_handle_t *request)
{
    if (MEP_ABI_RARELY(!request))
        return NULL;
    *request = ABI_REQUEST_NULL;
    return (MPI_Request *)request + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

/* What mep_abi_in does with ranks and tags, without a call, which would cost a message more. */
static inline int mep_abi_native_rank(int rank)
{
    if (!MEP_ABI_RARELY(rank < 0))
        return rank;
    return rank == ABI_ANY_SOURCE   ? MPI_ANY_SOURCE
           : rank == ABI_PROC_NULL  ? MPI_PROC_NULL
           : rank == ABI_ROOT       ? MPI_ROOT
           : rank == MPI_ANY_SOURCE ? ABI_ROOT
                                    : rank;
}

static inline int mep_abi_native_tag(int tag)
{
    if (!MEP_ABI_RARELY(tag < 0))
        return tag;
    return tag == ABI_ANY_TAG ? MPI_ANY_TAG : tag == MPI_ANY_TAG ? ABI_ANY_TAG : tag;
}

/* A code with a text of its own is in no set, and so stays: MPI_Error_class converts its class. */
static inline int mep_abi_code(int native)
{
    return MEP_ABI_RARELY(native) ? mep_abi_out(&mep_abi_error, native) : MPI_SUCCESS;
}

/* A status for libmpi to fill. The fields that it leaves alone keep the user's values, which
 * nothing tests, since they may be undefined. */
static inline MPI_Status *mep_abi_status_in(MPI_Status *native, const struct mep_abi_status *status)
{
    if (!status)
        return MPI_STATUS_IGNORE;
    native->count_lo = status->count_lo;
    native->count_hi_and_cancelled = status->count_hi_and_cancelled;
    native->MPI_SOURCE = native->MPI_TAG = native->MPI_ERROR = MEP_ABI_UNSET;
    return native;
}

void mep_abi_status_out(const MPI_Status *native, struct mep_abi_status *status);

/* These copy every field as it is. */
MPI_Status *mep_abi_fields_in(MPI_Status *native, const struct mep_abi_status *status);
void mep_abi_fields_out(const MPI_Status *native, struct mep_abi_status *status);

#endif

/* Accumulates and compare-and-swap on a window that every rank has mapped. */
#include "adapter/rma/window.h"

#include "memory/cuda/driver.h"

union word {
    uint32_t narrow;
    uint64_t wide;
};

/* The size of a datatype that the CPU can change atomically at this place, or 0. */
static size_t word_bytes(MPI_Datatype type, const void *place)
{
    size_t bytes = HANDLE_IS_BUILTIN(type) ? MPIR_Datatype_get_basic_size(type) : 0;
    return (bytes == 4 || bytes == 8) && (uintptr_t)place % bytes == 0 ? bytes : 0;
}

/* The other path, under the guard, has MPICH make the copies, which then reach a device. */
static bool any_on_device(const void *place, const void *origin, const void *result)
{
    return mep_gpu_suspected() &&
           (mep_gpu_holds(place, 1, NULL) || mep_gpu_holds(origin, 1, NULL) ||
            mep_gpu_holds(result, 1, NULL));
}

static union word load(void *place, size_t bytes)
{
    return bytes == 8 ? (union word){.wide = atomic_load((_Atomic uint64_t *)place)}
                      : (union word){.narrow = atomic_load((_Atomic uint32_t *)place)};
}

static bool exchange(void *place, size_t bytes, union word *expected, union word wanted)
{
    return bytes == 8 ? atomic_compare_exchange_strong((_Atomic uint64_t *)place, &expected->wide,
                                                       wanted.wide)
                      : atomic_compare_exchange_strong((_Atomic uint32_t *)place, &expected->narrow,
                                                       wanted.narrow);
}

static bool is_integer(MPI_Datatype type)
{
    return type == MPI_INT || type == MPI_LONG || type == MPI_UNSIGNED ||
           type == MPI_UNSIGNED_LONG || type == MPI_LONG_LONG || type == MPI_UNSIGNED_LONG_LONG ||
           type == MPI_INT32_T || type == MPI_INT64_T || type == MPI_UINT32_T ||
           type == MPI_UINT64_T;
}

/* Returns the old value. */
static union word change_word(void *place, size_t bytes, union word operand, MPI_Datatype type,
                              MPI_Op op)
{
    if (op == MPI_SUM && is_integer(type))
        return bytes == 8
                   ? (union word){.wide = atomic_fetch_add((_Atomic uint64_t *)place, operand.wide)}
                   : (union word){.narrow =
                                      atomic_fetch_add((_Atomic uint32_t *)place, operand.narrow)};
    union word old = load(place, bytes), new = operand;
    while (op != MPI_NO_OP) {
        MPI_Aint one = 1;
        if (op != MPI_REPLACE) {
            new = old;
            MPIR_OP_HDL_TO_FN(op)(&operand, &new, &one, &type);
        }
        if (exchange(place, bytes, &old, new))
            break;
    }
    return old;
}

/* `result` may be NULL. */
MEP_INLINE void change_one(MPIR_Win *window, int rank, void *place, size_t bytes,
                           const void *origin, void *result, MPI_Datatype type, MPI_Op op)
{
    struct mep_window *ours = mep_window_of(window);
    union word operand = {0};
    mep_copy(&operand, origin, op == MPI_NO_OP ? 0 : bytes);
    mep_endpoint_enter(ours->endpoint);
    mep_accumulate_lock_enter(ours->accumulate_locks, window->comm_ptr->rank, rank);
    union word old = change_word(place, bytes, operand, type, op);
    mep_accumulate_lock_leave(ours->accumulate_locks, window->comm_ptr->rank);
    mep_endpoint_leave(ours->endpoint);
    mep_copy(result, &old, result ? bytes : 0);
}

bool mep_rma_fetch_quickly(MPIR_Win *window, int rank, void *place, const void *origin,
                           void *result, MPI_Datatype type, MPI_Op op)
{
    size_t bytes = word_bytes(type, place);
    if (!bytes || !mep_window_of(window)->accumulate_locks || !is_integer(type) ||
        (op != MPI_SUM && op != MPI_REPLACE && op != MPI_NO_OP))
        return false;
    change_one(window, rank, place, bytes, origin, result, type, op);
    return true;
}

static size_t bytes_of(struct mep_data data)
{
    return mep_type_bytes(data.count, data.type);
}

/* MPICH's reduction takes a source of predefined elements. */
static int change_many(void *place, struct mep_data origin, struct mep_data target, MPI_Op op)
{
    if (HANDLE_IS_BUILTIN(target.type))
        target.count = (int)(bytes_of(origin) / MPIR_Datatype_get_basic_size(target.type));
    if (MPIR_DATATYPE_IS_PREDEFINED(origin.type))
        return MPIR_Typerep_op((void *)origin.start, origin.count, origin.type, place, target.count,
                               target.type, op, false, -1);
    MPIR_Datatype *type;
    MPIR_Datatype_get_ptr(origin.type, type);
    size_t element_bytes = mep_type_bytes(1, type->basic_type);
    if (!element_bytes)
        return MPI_SUCCESS;
    struct mep_span span = mep_span_of(origin.start, origin.count, origin.type);
    char *packed = span.layout ? mep_alloc(span.bytes) : NULL;
    if (packed)
        mep_span_pack(span, packed);
    int error =
        MPIR_Typerep_op(packed ? packed : span.start, (MPI_Aint)(span.bytes / element_bytes),
                        type->basic_type, place, target.count, target.type, op, true, -1);
    free(packed);
    return error;
}

/* The type of the elements, or MPI_DATATYPE_NULL if they differ. */
static MPI_Datatype element_of(MPI_Datatype handle)
{
    if (MPIR_DATATYPE_IS_PREDEFINED(handle))
        return handle;
    MPIR_Datatype *type;
    MPIR_Datatype_get_ptr(handle, type);
    return type->basic_type;
}

static int check_operation(struct mep_data origin, struct mep_data target, MPI_Op op)
{
    if (op == MPI_NO_OP)
        return MPI_SUCCESS;
    if (element_of(origin.type) == MPI_DATATYPE_NULL ||
        element_of(origin.type) != element_of(target.type) || bytes_of(origin) > bytes_of(target))
        return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                    MPI_ERR_TYPE, "**dtypemismatch", 0);
    return MPIR_OP_HDL_TO_DTYPE_FN(op)(element_of(origin.type));
}

int mep_rma_combine(MPIR_Win *window, int rank, struct mep_data origin, struct mep_data result,
                    struct mep_data target, MPI_Op op)
{
    struct mep_window *ours = mep_window_of(window);
    bool fetching = result.type != MPI_DATATYPE_NULL;
    uint64_t offset;
    int error = mep_window_admit(window, rank, target, &offset);
    op = op == MPI_NO_OP || bytes_of(origin) ? op : MPI_NO_OP;
    if (error || !bytes_of(target) || (error = check_operation(origin, target, op)))
        return error;
    if (fetching && bytes_of(result) < bytes_of(target))
        return mep_rma_truncated(bytes_of(target), bytes_of(result));
    if (!ours->accumulate_locks)
        return MEP_DECLINED;

    void *place = (void *)(uintptr_t)(ours->targets[rank].address + offset);
    size_t bytes = target.count == 1 && (op == MPI_NO_OP || origin.type == target.type) &&
                           (!fetching || (result.type == target.type && result.count == 1)) &&
                           !any_on_device(place, origin.start, result.start)
                       ? word_bytes(target.type, place)
                       : 0;
    if (bytes) {
        change_one(window, rank, place, bytes, origin.start, (void *)result.start, target.type, op);
        return MPI_SUCCESS;
    }
    mep_endpoint_enter(ours->endpoint);
    mep_accumulate_lock_close(ours->accumulate_locks, window->comm_ptr->local_size, rank);
    if (fetching)
        error = MPIR_Localcopy(place, target.count, target.type, (void *)result.start, result.count,
                               result.type);
    if (!error && op != MPI_NO_OP)
        error = change_many(place, origin, target, op);
    mep_accumulate_lock_open(ours->accumulate_locks, rank);
    mep_endpoint_leave(ours->endpoint);
    return error;
}

int mep_rma_swap(MPIR_Win *window, int rank, const void *origin, const void *expected, void *result,
                 struct mep_data target)
{
    struct mep_window *ours = mep_window_of(window);
    uint64_t offset;
    int error = mep_window_admit(window, rank, target, &offset);
    if (error || !ours->accumulate_locks)
        return error ? error : MEP_DECLINED;

    void *place = (void *)(uintptr_t)(ours->targets[rank].address + offset);
    size_t bytes = any_on_device(place, origin, result) || mep_gpu_holds(expected, 1, NULL)
                       ? 0
                       : word_bytes(target.type, place);
    mep_endpoint_enter(ours->endpoint);
    if (bytes) {
        union word old = {0}, new = {0};
        mep_copy(&old, expected, bytes);
        mep_copy(&new, origin, bytes);
        mep_accumulate_lock_enter(ours->accumulate_locks, window->comm_ptr->rank, rank);
        exchange(place, bytes, &old, new);
        mep_accumulate_lock_leave(ours->accumulate_locks, window->comm_ptr->rank);
        mep_copy(result, &old, bytes);
    } else {
        /* Only integers may be swapped, and none is wider than this. */
        alignas(16) char old[16], wanted[16];
        bytes = mep_min(MPIR_Datatype_get_basic_size(target.type), sizeof old);
        MPIR_Typerep_copy(wanted, expected, (MPI_Aint)bytes);
        mep_accumulate_lock_close(ours->accumulate_locks, window->comm_ptr->local_size, rank);
        MPIR_Typerep_copy(old, place, (MPI_Aint)bytes);
        if (MPIR_Compare_equal(wanted, old, target.type))
            MPIR_Typerep_copy(place, origin, (MPI_Aint)bytes);
        mep_accumulate_lock_open(ours->accumulate_locks, rank);
        MPIR_Typerep_copy(result, old, (MPI_Aint)bytes);
    }
    mep_endpoint_leave(ours->endpoint);
    return MPI_SUCCESS;
}

#include "binding/profile/buffers.h"

#include "adapter/rma/window.h"
#include "binding/call.h"
#include "binding/profile/charge.h"
#include "p2p/runs.h"

/* A request that loses its place to another goes unchecked. */
enum { PENDING_SLOTS = 4093 };

/* ThreadSanitizer would see a mutex, and take all threads that post requests to be ordered. */
static atomic_flag taken = ATOMIC_FLAG_INIT;
static struct pending {
    MPI_Request request;
    uintptr_t complement; /* of the address, or a buffer that has leaked would seem in use */
    size_t bytes;
} pending[PENDING_SLOTS];

static void lock(void)
{
    for (unsigned spins = 0; atomic_flag_test_and_set(&taken);)
        mep_back_off(&spins);
}

static void unlock(void)
{
    atomic_flag_clear(&taken);
}

/* It is empty unless the arguments describe host memory. */
static struct mep_span span_of(const void *buffer, MPI_Count count, MPI_Datatype type)
{
    if (!mep_is_running() || buffer == MPI_IN_PLACE || !mep_data_bytes(count, type))
        return (struct mep_span){0};
    const MPIR_Datatype *derived = mep_object(type, MPIR_DATATYPE, &MPIR_Datatype_mem);
    if (derived && (!derived->is_committed || mep_check_datatype(type) ||
                    (!derived->is_contig && !mep_type_layout(derived))))
        return (struct mep_span){0};
    struct mep_span span = mep_span_of(buffer, count, type);
    uintptr_t first = (uintptr_t)span.start + (span.layout ? mep_layout_first(span.layout) : 0);
    return first && mep_is_on_host((void *)first) ? span : (struct mep_span){0};
}

void mep_check_buffer(const void *buffer, MPI_Count count, MPI_Datatype type,
                      enum mep_buffer_use use, void *caller)
{
    struct mep_span span = span_of(buffer, count, type);
    struct mep_runs runs = mep_runs_of(span.layout, 0, span.bytes);
    for (struct mep_run run; mep_runs_next(&runs, &run);) {
        for (size_t i = 0; i < run.blocks; i++) {
            uintptr_t block = (uintptr_t)span.start + run.start + i * run.stride;
            if (!mep_checker_use((void *)block, run.block_bytes, use, caller))
                return;
        }
    }
}

void mep_note_request(MPI_Request request, const void *buffer, MPI_Count count, MPI_Datatype type)
{
    struct mep_span span = span_of(buffer, count, type);
    /* The datatype may be freed before the request ends, so one with gaps has only its start
     * checked. */
    uintptr_t first = (uintptr_t)span.start + (span.layout ? mep_layout_first(span.layout) : 0);
    size_t bytes = HANDLE_IS_BUILTIN(request) ? 0 : span.layout ? 1 : span.bytes;
    lock();
    pending[(unsigned)request % PENDING_SLOTS] = (struct pending){request, ~first, bytes};
    unlock();
}

void mep_check_requests(int count, const MPI_Request requests[])
{
    for (int i = 0; requests && i < count; i++) {
        struct pending *slot = &pending[(unsigned)requests[i] % PENDING_SLOTS];
        lock();
        if (slot->request == requests[i] && slot->bytes &&
            !mep_checker_use((void *)~slot->complement, slot->bytes, MEP_BUFFER_HELD, NULL))
            slot->bytes = 0;
        unlock();
    }
}

void mep_note_window(MPI_Win window)
{
    const MPIR_Win *object = mep_object(window, MPIR_WIN, &MPIR_Win_mem);
    if (object && mep_win_of(object))
        mep_win_define_shared(mep_win_of(object));
}

bool mep_is_root(MPI_Comm comm, int root)
{
    const MPIR_Comm *object = mep_find_comm(comm);
    return object &&
           root == (object->comm_kind == MPIR_COMM_KIND__INTRACOMM ? object->rank : MPI_ROOT);
}

MPI_Count mep_for_all_ranks(MPI_Comm comm, MPI_Count count)
{
    const MPIR_Comm *object = mep_find_comm(comm);
    MPI_Count all;
    return object && !__builtin_mul_overflow(count, object->remote_size, &all) ? all : 0;
}

#include "binding/call.h"

#include "binding/f08/copies.h"
#include "mep_guard.h"
#include "mep_sections.h"

struct mep_f08_copies {
    UT_hash_handle hh;
    MPI_Request request;
    int count, partitions;
    struct mep_f08_copy copies[MEP_MAX_CALL_BUFFERS];
    char *memory[MEP_MAX_CALL_BUFFERS];
    /* Once the program has been told that a partition is there, it may change it. */
    pthread_mutex_t lock;
    bool delivered[];
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct mep_f08_copies *table;
/* Relaxed: whoever hands a request to another thread orders the two. */
static atomic_size_t table_size;

static void copy_partition(const struct mep_f08_copies *copies, int index, int partition,
                           enum mep_copy_direction direction)
{
    const struct mep_f08_copy *copy = &copies->copies[index];
    mep_section_copy(&copy->section, copies->memory[index], &copy->footprint,
                     partition * copy->partition_bytes, direction);
}

static void load(const struct mep_f08_copies *copies, int index)
{
    for (int partition = 0; partition < copies->partitions; partition++)
        copy_partition(copies, index, partition, MEP_FROM_SECTION);
}

static void deliver(struct mep_f08_copies *copies, int first, int end)
{
    MEP_GUARD(&copies->lock);
    for (int partition = first; partition < end; copies->delivered[partition++] = true)
        for (int i = 0; i < copies->count; i++)
            if (copies->copies[i].written && !copies->delivered[partition])
                copy_partition(copies, i, partition, MEP_TO_SECTION);
}

void *mep_copies_add(struct mep_f08_copies **where, struct mep_f08_copy copy, int partitions)
{
    /* As long as the section, since a user's operation may assign whole elements. */
    char *memory = malloc(copy.section.bytes);
    if (!memory) {
        mep_layout_destroy(&copy.footprint);
        return NULL;
    }
    if (!*where) {
        *where = mep_alloc(sizeof **where + partitions * sizeof(bool));
        **where =
            (struct mep_f08_copies){.partitions = partitions, .lock = PTHREAD_MUTEX_INITIALIZER};
        memset((*where)->delivered, false, partitions * sizeof(bool));
    }
    struct mep_f08_copies *copies = *where;
    copies->copies[copies->count] = copy;
    copies->memory[copies->count] = memory;
    load(copies, copies->count++);
    return memory;
}

void mep_copies_finish(struct mep_f08_copies *copies)
{
    deliver(copies, 0, copies->partitions);
    for (int i = 0; i < copies->count; i++) {
        mep_layout_destroy(&copies->copies[i].footprint);
        free(copies->memory[i]);
    }
    free(copies);
}

static bool is_reusable(MPIR_Request *request)
{
    return MPIR_Request_is_persistent(request) || MPIR_Request_is_partitioned(request);
}

void mep_copies_attach(struct mep_f08_copies *copies, MPI_Request request)
{
    /* Operations that were complete at once share their handle. */
    if (HANDLE_IS_BUILTIN(request) || request == MPI_REQUEST_NULL) {
        mep_copies_finish(copies);
        return;
    }
    memset(copies->delivered, is_reusable(mep_find_request(request)), copies->partitions);
    copies->request = request;
    MEP_GUARD(&table_lock);
    HASH_ADD_INT(table, request, copies, MPL_MEM_OTHER);
    atomic_fetch_add_explicit(&table_size, 1, memory_order_relaxed);
}

static __attribute__((noinline)) struct mep_f08_copies *look_up(MPI_Request request)
{
    struct mep_f08_copies *copies;
    MEP_GUARD(&table_lock);
    HASH_FIND_INT(table, &request, copies);
    return copies;
}

MEP_INLINE struct mep_f08_copies *copies_of(const MPIR_Request *request)
{
    return MEP_UNLIKELY(atomic_load_explicit(&table_size, memory_order_relaxed))
               ? look_up(request->handle)
               : NULL;
}

static struct mep_f08_copies *detach(struct mep_f08_copies *copies)
{
    MEP_GUARD(&table_lock);
    HASH_DEL(table, copies);
    atomic_fetch_sub_explicit(&table_size, 1, memory_order_relaxed);
    return copies;
}

void mep_hook_sections_start(MPIR_Request *request)
{
    struct mep_f08_copies *copies = copies_of(request);
    if (!copies || request->kind == MPIR_REQUEST_KIND__PART_SEND)
        return;
    for (int i = 0; i < copies->count; i++)
        load(copies, i);
    memset(copies->delivered, false, copies->partitions);
}

void mep_hook_sections_ready(MPIR_Request *request, int first, int last)
{
    struct mep_f08_copies *copies = copies_of(request);
    if (!copies || first < 0 || last >= copies->partitions)
        return;
    for (int partition = first; partition <= last; partition++)
        copy_partition(copies, 0, partition, MEP_FROM_SECTION);
}

void mep_hook_sections_arrived(MPIR_Request *request, int partition)
{
    struct mep_f08_copies *copies = copies_of(request);
    if (copies && partition >= 0 && partition < copies->partitions)
        deliver(copies, partition, partition + 1);
}

void mep_hook_sections_complete(MPIR_Request *request)
{
    struct mep_f08_copies *copies = copies_of(request);
    if (copies)
        deliver(copies, 0, copies->partitions);
}

void mep_hook_sections_retire(MPIR_Request *request)
{
    struct mep_f08_copies *copies = copies_of(request);
    if (copies && is_reusable(request))
        deliver(copies, 0, copies->partitions);
    else if (copies)
        mep_copies_finish(detach(copies));
}

bool mep_hook_sections_free(MPIR_Request *request, int *error)
{
    struct mep_f08_copies *copies = copies_of(request);
    /* MPICH refuses to free that of a nonblocking collective. */
    if (!copies || request->kind == MPIR_REQUEST_KIND__COLL)
        return false;
    /* Nothing would tell later when the copies may go. Of the requests that have any, MPI lets a
     * program free only those of files while they are active. */
    MPI_Request handle = request->handle;
    if (!is_reusable(request)) {
        *error = MPIR_Wait(&handle, MPI_STATUS_IGNORE);
        return true;
    }
    if (MPIR_Request_is_complete(request)) {
        mep_copies_finish(detach(copies));
        return false;
    }
    *error = mep_error(MPI_ERR_REQUEST, "the request is active, and cannot be freed");
    return true;
}

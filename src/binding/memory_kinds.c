#include "binding/memory_kinds.h"

#include "binding/session.h"
#include "mep_guard.h"

#define SUPPORTED_KEY "mpi_memory_alloc_kinds"
#define ASSERTED_KEY "mpi_assert_memory_alloc_kinds"

enum { TEXT_BYTES = MPI_MAX_INFO_VAL + 1 };

/* What a session supports, or what was asserted of a communicator. */
struct note {
    int handle;
    char text[TEXT_BYTES];
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct note *notes;
/* Keeps other programs off the lock. Relaxed: a handle is passed on after its note is made. */
static atomic_int note_count;

static bool is_listed(const char *word, size_t length, const char *list)
{
    for (; *list; list += *list == ',') {
        size_t item = strcspn(list, ",");
        if (item == length && !strncasecmp(list, word, length))
            return true;
        list += item;
    }
    return false;
}

/* `kind` is a name, and perhaps restrictors after colons. */
static bool is_supported(const char *kind)
{
    size_t length = strcspn(kind, ":");
    bool is_cuda = is_listed(kind, length, "cuda");
    if (!is_cuda && !is_listed(kind, length, "mpi,system"))
        return false;
    const char *restrictors = is_cuda                          ? "device,host,managed"
                              : is_listed(kind, length, "mpi") ? "alloc_mem,win_allocate,"
                                                                 "win_allocate_shared"
                                                               : "";
    for (const char *rest = kind + length; *rest++; rest += length) {
        length = strcspn(rest, ":");
        if (!is_listed(rest, length, restrictors))
            return false;
    }
    /* This starts the driver, which is why CUDA is listed only on request. */
    return !is_cuda || mep_gpu_is_supported();
}

/* The default kinds, and those of the request that are supported, as it spells them. */
static void grant(const char *request, char text[TEXT_BYTES])
{
    char copy[TEXT_BYTES], *place, *end = stpcpy(text, "mpi,system");
    snprintf(copy, sizeof copy, "%s", request);
    for (char *kind = strtok_r(copy, ", ", &place); kind; kind = strtok_r(NULL, ", ", &place)) {
        size_t length = strlen(kind);
        if (!is_listed(kind, length, text) && end + 1 + length < text + TEXT_BYTES &&
            is_supported(kind))
            end = stpcpy(stpcpy(end, ","), kind);
    }
}

static bool read_key(MPIR_Info *info, const char *key, char text[TEXT_BYTES])
{
    int found = false;
    if (info)
        MPIR_Info_get_impl(info, key, MPI_MAX_INFO_VAL, text, &found);
    return found;
}

static void remember(int handle, const char text[TEXT_BYTES])
{
    struct note *note;
    MEP_GUARD(&lock);
    HASH_FIND_INT(notes, &handle, note);
    if (!note) {
        note = mep_alloc(sizeof *note);
        note->handle = handle;
        HASH_ADD_INT(notes, handle, note, MPL_MEM_OTHER);
        atomic_fetch_add_explicit(&note_count, 1, memory_order_relaxed);
    }
    snprintf(note->text, sizeof note->text, "%s", text);
}

static bool recall(int handle, char text[TEXT_BYTES])
{
    if (!atomic_load_explicit(&note_count, memory_order_relaxed))
        return false;
    struct note *note;
    MEP_GUARD(&lock);
    HASH_FIND_INT(notes, &handle, note);
    if (note)
        snprintf(text, TEXT_BYTES, "%s", note->text);
    return note;
}

void mep_kinds_forget(int handle)
{
    if (!atomic_load_explicit(&note_count, memory_order_relaxed))
        return;
    struct note *note;
    MEP_GUARD(&lock);
    HASH_FIND_INT(notes, &handle, note);
    if (note) {
        HASH_DEL(notes, note);
        free(note);
        atomic_fetch_sub_explicit(&note_count, 1, memory_order_relaxed);
    }
}

void mep_hook_kinds_request(MPI_Session session, MPIR_Info *info)
{
    char request[TEXT_BYTES], granted[TEXT_BYTES];
    if (read_key(info, SUPPORTED_KEY, request)) {
        grant(request, granted);
        remember(session, granted);
    }
}

void mep_kinds_assert(MPI_Comm comm, MPIR_Info *info)
{
    char text[TEXT_BYTES], copy[TEXT_BYTES], *place;
    if (!read_key(info, ASSERTED_KEY, text))
        return;
    snprintf(copy, sizeof copy, "%s", text);
    for (char *kind = strtok_r(copy, ", ", &place); kind; kind = strtok_r(NULL, ", ", &place))
        if (!is_supported(kind))
            return;
    remember(comm, text);
}

int mep_hook_kinds_describe(int handle, MPIR_Info *info)
{
    char text[TEXT_BYTES];
    MPI_Session session = mep_session_of(handle);
    if (!recall(session, text))
        grant(mep_settings.cuda == MEP_SWITCH_ON ? "cuda,cuda:device,cuda:host,cuda:managed" : "",
              text);
    int error = MPIR_Info_set_impl(info, SUPPORTED_KEY, text);
    if (!error && handle != session && recall(handle, text))
        error = MPIR_Info_set_impl(info, ASSERTED_KEY, text);
    return error;
}

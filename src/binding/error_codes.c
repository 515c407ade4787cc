/* The error classes, codes and strings that users add and remove. This takes the place of MPICH's
 * dynerrutil.c, which has no lock and frees a removed string twice.
 *
 * A user's class is its slot with ERROR_DYN_MASK. A code is its class, which may be predefined,
 * with its slot in ERROR_GENERIC_MASK. Slot 0 is never used. */
#include "binding/call.h"

#include <pthread.h>

enum {
    CLASSES = ERROR_CLASS_MASK + 1,
    CODES = (ERROR_GENERIC_MASK >> ERROR_GENERIC_SHIFT) + 1,
};

struct error_entry {
    int value; /* 0 if the slot is free */
    char *text;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct error_entry classes[CLASSES], codes[CODES];

static int class_of(int code)
{
    return code & (ERROR_CLASS_MASK | ERROR_DYN_MASK);
}

/* A user's class or code, or NULL. */
static struct error_entry *find(int value)
{
    int slot = (value & ERROR_GENERIC_MASK) >> ERROR_GENERIC_SHIFT;
    struct error_entry *entry = slot ? &codes[slot] : &classes[value & ERROR_CLASS_MASK];
    return value && entry->value == value ? entry : NULL;
}

static int free_slot(const struct error_entry table[], int slots)
{
    for (int slot = 1; slot < slots; slot++)
        if (!table[slot].value)
            return slot;
    return 0;
}

static void set_text(struct error_entry *entry, char *text)
{
    free(entry->text);
    entry->text = text;
}

static void update_last_used(void)
{
    int last = MPI_ERR_LASTCODE;
    for (int slot = 1; slot < CLASSES; slot++)
        last = MPL_MAX(last, classes[slot].value);
    MPIR_Process.attrs.lastusedcode = last;
}

static int not_added(int value, const char *kind)
{
    return mep_error(MPI_ERR_ARG, "%d is not an error %s that the program has added", value, kind);
}

int MPIR_Add_error_class_impl(int *errorclass)
{
    pthread_mutex_lock(&lock);
    int slot = free_slot(classes, CLASSES);
    if (slot) {
        *errorclass = classes[slot].value = slot | ERROR_DYN_MASK;
        update_last_used();
    }
    pthread_mutex_unlock(&lock);
    return slot ? MPI_SUCCESS : mep_error(MPI_ERR_OTHER, "all %d classes are in use", CLASSES - 1);
}

int MPIR_Add_error_code_impl(int errorclass, int *errorcode)
{
    pthread_mutex_lock(&lock);
    int error = MPI_SUCCESS, slot = free_slot(codes, CODES);
    if (errorclass != class_of(errorclass) || ((errorclass & ERROR_DYN_MASK) && !find(errorclass)))
        error = mep_error(MPI_ERR_ARG, "%d is not an error class", errorclass);
    else if (!slot)
        error = mep_error(MPI_ERR_OTHER, "all %d codes are in use", CODES - 1);
    else
        *errorcode = codes[slot].value = errorclass | slot << ERROR_GENERIC_SHIFT;
    pthread_mutex_unlock(&lock);
    return error;
}

/* `text` is on the heap, or NULL. */
static int replace_text(int value, char *text)
{
    pthread_mutex_lock(&lock);
    struct error_entry *entry = find(value);
    if (entry)
        set_text(entry, text);
    else
        free(text);
    pthread_mutex_unlock(&lock);
    return entry ? MPI_SUCCESS : not_added(value, "code or class");
}

int MPIR_Add_error_string_impl(int errorcode, const char *string)
{
    size_t bytes = strlen(string) + 1;
    return replace_text(errorcode, memcpy(mep_alloc(bytes), string, bytes));
}

int MPIR_Delete_error_string_impl(int errorcode)
{
    return replace_text(errorcode, NULL);
}

int MPIR_Delete_error_code_impl(int errorcode)
{
    pthread_mutex_lock(&lock);
    struct error_entry *entry = errorcode != class_of(errorcode) ? find(errorcode) : NULL;
    if (entry) {
        set_text(entry, NULL);
        entry->value = 0;
    }
    pthread_mutex_unlock(&lock);
    return entry ? MPI_SUCCESS : not_added(errorcode, "code");
}

int MPIR_Delete_error_class_impl(int errorclass)
{
    pthread_mutex_lock(&lock);
    struct error_entry *entry = errorclass == class_of(errorclass) ? find(errorclass) : NULL;
    int error = entry ? MPI_SUCCESS : not_added(errorclass, "class");
    for (int slot = 1; slot < CODES && !error; slot++)
        if (class_of(codes[slot].value) == errorclass)
            error = mep_error(MPI_ERR_ARG, "the error class %d still has the code %d", errorclass,
                              codes[slot].value);
    if (entry && !error) {
        set_text(entry, NULL);
        entry->value = 0;
        update_last_used();
    }
    pthread_mutex_unlock(&lock);
    return error;
}

const char *mep_hook_error_class_text(int error_class)
{
    static const char *const texts[CLASSES] = {
        [MPI_ERR_REQUEST] = "Invalid MPI_Request",
        [MPI_T_ERR_MEMORY] = "The tool interface is out of memory",
        [MPI_T_ERR_NOT_INITIALIZED] = "The tool interface is not initialized",
        [MPI_T_ERR_CANNOT_INIT] = "The tool interface cannot be initialized now",
        [MPI_T_ERR_INVALID_INDEX] = "Invalid index in the tool interface",
        [MPI_T_ERR_INVALID_ITEM] = "Invalid item of an enumeration",
        [MPI_T_ERR_INVALID_HANDLE] = "Invalid handle of the tool interface",
        [MPI_T_ERR_OUT_OF_HANDLES] = "The tool interface has no handle left",
        [MPI_T_ERR_OUT_OF_SESSIONS] = "The tool interface has no session left",
        [MPI_T_ERR_INVALID_SESSION] = "Invalid session of the tool interface",
        [MPI_T_ERR_CVAR_SET_NOT_NOW] = "The control variable cannot be set now",
        [MPI_T_ERR_CVAR_SET_NEVER] = "The control variable can no longer be set",
        [MPI_T_ERR_PVAR_NO_STARTSTOP] = "The performance variable cannot be started or stopped",
        [MPI_T_ERR_PVAR_NO_WRITE] = "The performance variable cannot be written or reset",
        [MPI_T_ERR_PVAR_NO_ATOMIC] = "The performance variable cannot be read and reset at once",
        [MPI_T_ERR_INVALID_NAME] = "The tool interface knows no such name",
        [MPI_T_ERR_INVALID] = "Invalid use of the tool interface",
        [MPI_ERR_SESSION] = "Invalid session",
        [MPI_ERR_PROC_ABORTED] = "A peer has aborted",
        [MPI_ERR_VALUE_TOO_LARGE] = "The value does not fit its argument",
        [MPI_T_ERR_NOT_SUPPORTED] = "The tool interface does not support this",
        [MPI_T_ERR_NOT_ACCESSIBLE] = "The tool interface cannot give access now",
        [MPI_ERR_ERRHANDLER] = "Invalid error handler",
        [MPI_ERR_ABI] = "The request conflicts with the library's ABI",
        [MPIX_ERR_PROC_FAILED] = "A process has failed",
        [MPIX_ERR_PROC_FAILED_PENDING] = "A process has failed, and the request is still pending",
        [MPIX_ERR_REVOKED] = "The communicator has been revoked",
        [MPIX_ERR_EAGAIN] = "The operation cannot be started now",
        [MPIX_ERR_NOREQ] = "No request is left",
    };
    bool known = error_class >= 0 && error_class < CLASSES && texts[error_class];
    return known ? texts[error_class] : "Unknown error class";
}

bool mep_hook_error_text(int code, char *text, int room)
{
    pthread_mutex_lock(&lock);
    struct error_entry *entry = find(code);
    bool ours = entry || (code & ERROR_DYN_MASK);
    if (entry)
        snprintf(text, (size_t)room, "%s", entry->text ? entry->text : "");
    else if (ours)
        snprintf(text, (size_t)room, "Unknown error code %d", code);
    pthread_mutex_unlock(&lock);
    return ours;
}

/* The standard's functions want the string removed first. MPICH's extensions take it along. */
static int remove_bare(int value, int (*remove_entry)(int))
{
    pthread_mutex_lock(&lock);
    struct error_entry *entry = find(value);
    bool has_text = entry && entry->text;
    pthread_mutex_unlock(&lock);
    return has_text ? mep_error(MPI_ERR_ARG, "the error %d still has a string", value)
                    : remove_entry(value);
}

MEP_PROFILED(MPI_Remove_error_class);
int PMPI_Remove_error_class(int errorclass)
{
    return mep_raise(MEP_NO_HANDLE, remove_bare(errorclass, MPIR_Delete_error_class_impl));
}

MEP_PROFILED(MPI_Remove_error_code);
int PMPI_Remove_error_code(int errorcode)
{
    return mep_raise(MEP_NO_HANDLE, remove_bare(errorcode, MPIR_Delete_error_code_impl));
}

MEP_PROFILED(MPI_Remove_error_string);
int PMPI_Remove_error_string(int errorcode)
{
    return mep_raise(MEP_NO_HANDLE, MPIR_Delete_error_string_impl(errorcode));
}

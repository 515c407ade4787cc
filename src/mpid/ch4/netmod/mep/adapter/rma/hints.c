#include "adapter/rma/hints.h"

#include "adapter/rma/calls.h"
#include "adapter/rma/window.h"
#include "binding/memory_kinds.h"

enum { TEXT_BYTES = 128 };

static const char *const truths[] = {"false", "true", NULL};
static const char *const orderings[] = {"rar", "raw", "war", "waw", NULL};
static const char *const mixtures[] = {"same_op_no_op", "same_op", NULL};
static const char *const preferences[] = {"lat", "mr", NULL};
static const char *const operations[] = {"cswap",  "max",     "min",   "sum",  "prod", "land",
                                         "band",   "lor",     "bor",   "lxor", "bxor", "minloc",
                                         "maxloc", "replace", "no_op", NULL};

static const struct hint {
    const char *key;
    const char *const *words; /* NULL for a number */
    const char *no_items;     /* NULL unless it is a list */
    int64_t usual;
} table[MEP_HINTS] = {
    [MEP_HINT_NO_LOCKS] = {"no_locks", truths, NULL, false},
    [MEP_HINT_ORDERING] = {"accumulate_ordering", orderings, "none", -1},
    [MEP_HINT_SAME_OP] = {"accumulate_ops", mixtures, NULL, false},
    [MEP_HINT_SAME_SIZE] = {"same_size", truths, NULL, false},
    [MEP_HINT_SAME_UNIT] = {"same_disp_unit", truths, NULL, false},
    [MEP_HINT_NONCONTIGUOUS] = {"alloc_shared_noncontig", truths, NULL, false},
    [MEP_HINT_SHARED] = {"alloc_shm", truths, NULL, false},
    [MEP_HINT_OPERATIONS] = {"which_accumulate_ops", operations, "none", -1},
    [MEP_HINT_ACCUMULATED_GAPS] = {"accumulate_noncontig_dtype", truths, NULL, true},
    [MEP_HINT_ACCUMULATED_BYTES] = {"accumulate_max_bytes", NULL, NULL, -1},
    [MEP_HINT_NO_SHARED_ACCUMULATES] = {"disable_shm_accumulate", truths, NULL, false},
    [MEP_HINT_COLLECTIVE_ATTACH] = {"coll_attach", truths, NULL, false},
    [MEP_HINT_PREFERENCE] = {"perf_preference", preferences, "", 0},
    [MEP_HINT_ALIGNMENT] = {"mpi_minimum_memory_alignment", NULL, NULL, 1},
};

/* Returns -1 for any other. */
static int number_of(const char *const words[], const char *word)
{
    for (int i = 0; words[i]; i++) {
        if (!strcmp(words[i], word))
            return i;
    }
    return -1;
}

static void parse_list(const struct hint *hint, char *text, int64_t *value)
{
    int64_t items = 0;
    if (!strcmp(text, hint->no_items))
        *value = 0;
    for (char *word; (word = strsep(&text, ", "));) {
        int item = number_of(hint->words, strcmp(word, "compare_and_swap") ? word : "cswap");
        items |= item < 0 ? 0 : INT64_C(1) << item;
    }
    *value = items ?: *value;
}

static void parse(const struct hint *hint, char *text, int64_t *value)
{
    char *end;
    if (hint->no_items) {
        parse_list(hint, text, value);
    } else if (hint->words) {
        int choice = number_of(hint->words, text);
        *value = choice < 0 ? *value : choice;
    } else if (!strcmp(text, "unlimited")) {
        *value = -1;
    } else {
        int64_t number = strtoll(text, &end, 10);
        *value = end == text || *end || number < -1 ? *value : number;
    }
}

static void update(struct mep_hints *hints, MPIR_Info *info, enum mep_hint end)
{
    for (enum mep_hint i = 0; info && i < end; i++) {
        char text[MPI_MAX_INFO_VAL + 1];
        int is_given = false;
        MPIR_Info_get_impl(info, table[i].key, MPI_MAX_INFO_VAL, text, &is_given);
        if (is_given)
            parse(&table[i], text, &hints->values[i]);
    }
}

struct mep_hints mep_hints_of(MPIR_Info *info, bool is_allocated)
{
    struct mep_hints hints;
    for (enum mep_hint i = 0; i < MEP_HINTS; i++)
        hints.values[i] = table[i].usual;
    hints.values[MEP_HINT_SHARED] = is_allocated;
    update(&hints, info, MEP_HINTS);
    return hints;
}

bool mep_hints_suit_nic(const struct mep_hints *hints)
{
    int64_t suitable = 0;
    parse_list(&table[MEP_HINT_OPERATIONS], (char[]){"cswap,sum,replace,no_op"}, &suitable);
    return !(hints->values[MEP_HINT_OPERATIONS] & ~suitable) &&
           (uint64_t)hints->values[MEP_HINT_ACCUMULATED_BYTES] <= sizeof(uint64_t);
}

int mep_win_set_info(MPIR_Win *window, MPIR_Info *info)
{
    struct mep_win *win = mep_win_of(window);
    mep_endpoint_enter(win->core.endpoint);
    update(&win->hints, info, MEP_HINT_OPERATIONS);
    mep_endpoint_leave(win->core.endpoint);
    mep_kinds_assert(window->comm_ptr->handle, info);
    return MPI_SUCCESS;
}

static const char *text_of(const struct hint *hint, int64_t value, char text[TEXT_BYTES])
{
    if (!hint->words) {
        snprintf(text, TEXT_BYTES, "%" PRId64, value);
        return value < 0 ? "unlimited" : text;
    }
    if (!hint->no_items)
        return hint->words[value];
    char *end = text;
    for (int i = 0; hint->words[i]; i++) {
        if (value >> i & 1)
            end = stpcpy(stpcpy(end, ","), hint->words[i]);
    }
    return end == text ? hint->no_items : text + 1;
}

int mep_win_get_info(MPIR_Win *window, MPIR_Info **info)
{
    struct mep_win *win = mep_win_of(window);
    mep_endpoint_enter(win->core.endpoint);
    struct mep_hints hints = win->hints;
    mep_endpoint_leave(win->core.endpoint);
    int error = MPIR_Info_alloc(info);
    if (error)
        return error;
    for (enum mep_hint i = 0; !error && i < MEP_HINTS; i++) {
        char text[TEXT_BYTES];
        error = MPIR_Info_set_impl(*info, table[i].key, text_of(&table[i], hints.values[i], text));
    }
    if (!error)
        error = MPIR_Info_set_impl(*info, "mep_nic_atomics", truths[win->core.has_nic_atomics]);
    if (!error)
        error = mep_hook_kinds_describe(window->comm_ptr->handle, *info);
    if (error)
        MPIR_Info_free_impl(*info);
    return error;
}

/* Hints, under the names that ROMIO made usual, and the choice of aggregators. */
#include "io/file.h"

#include "binding/memory_kinds.h"
#include <inttypes.h>

/* Places in an aggregator's window have 32 bits. */
enum { MOST = 1 << 30 };

/* A COUNT may be -1 for all, and an INDEX 0, or -1 for any. */
enum kind { NUMBER, COUNT, INDEX, SWITCH, BOOLEAN, PER_NODE };

static const char *const switch_words[] = {"automatic", "enable", "disable", NULL};
static const char *const boolean_words[] = {"false", "true", NULL};

#define FIELD(name) offsetof(struct mep_hints, name)
static const struct hint {
    const char *key;
    enum kind kind;
    size_t field;
    const char *initial; /* NULL if it depends on the file */
    bool only_at_open;
} table[] = {
    {"cb_buffer_size", NUMBER, FIELD(window_bytes), "16777216", false},
    {"cb_nodes", NUMBER, FIELD(aggregators), NULL, true},
    {"cb_config_list", PER_NODE, FIELD(aggregators_per_node), "*:1", true},
    {"striping_unit", NUMBER, FIELD(striping.unit_bytes), NULL, false},
    {"striping_factor", COUNT, FIELD(striping.servers), NULL, true},
    {"romio_lustre_start_iodevice", INDEX, FIELD(striping.first_server), NULL, true},
    {"romio_lustre_co_ratio", NUMBER, FIELD(aggregators_per_server), "1", false},
    {"romio_cb_read", SWITCH, FIELD(aggregating[0]), "automatic", false},
    {"romio_cb_write", SWITCH, FIELD(aggregating[1]), "automatic", false},
    {"romio_no_indep_rw", BOOLEAN, FIELD(only_collective), "false", false},
    {"romio_ds_read", SWITCH, FIELD(sieving[0]), "automatic", false},
    {"romio_ds_write", SWITCH, FIELD(sieving[1]), "automatic", false},
    {"ind_rd_buffer_size", NUMBER, FIELD(sieve_bytes[0]), "4194304", false},
    {"ind_wr_buffer_size", NUMBER, FIELD(sieve_bytes[1]), "524288", false},
};
static const struct hint *const table_end = table + sizeof table / sizeof *table;

static int64_t *value_of(struct mep_hints *hints, const struct hint *hint)
{
    return (int64_t *)((char *)hints + hint->field);
}

/* MEP_UNSAID for text that means nothing, which the standard lets us ignore. */
static int64_t parse(enum kind kind, const char *text)
{
    if (kind == SWITCH || kind == BOOLEAN) {
        const char *const *words = kind == SWITCH ? switch_words : boolean_words;
        for (int i = 0; words[i]; i++) {
            if (!strcasecmp(text, words[i]))
                return i;
        }
        return MEP_UNSAID;
    }
    if (kind == PER_NODE && !strcmp(text, "*:*"))
        return MOST;
    if (kind == PER_NODE && strncmp(text, "*:", 2) != 0)
        return MEP_UNSAID;
    char *end;
    long long number = strtoll(text + (kind == PER_NODE ? 2 : 0), &end, 10);
    bool valid = number > 0 || (number == -1 && (kind == COUNT || kind == INDEX)) ||
                 (number == 0 && kind == INDEX && end != text);
    return !valid || *end ? MEP_UNSAID : number < MOST ? number : MOST;
}

static void set(struct mep_hints *hints, const struct hint *hint, const char *text)
{
    int64_t value = text ? parse(hint->kind, text) : MEP_UNSAID;
    if (value != MEP_UNSAID)
        *value_of(hints, hint) = value;
}

static void read_info(struct mep_hints *hints, MPI_Info info, bool opening)
{
    char text[MPI_MAX_INFO_VAL + 1];
    for (const struct hint *hint = table; info != MPI_INFO_NULL && hint < table_end; hint++) {
        int found = false;
        PMPI_Info_get(info, hint->key, MPI_MAX_INFO_VAL, text, &found);
        if (found && (opening || !hint->only_at_open))
            set(hints, hint, text);
    }
}

/* Sites keep their defaults in such a file, a key and a value to a line. */
static void read_site_file(struct mep_hints *hints)
{
    FILE *stream = fopen(getenv("ROMIO_HINTS") ?: "/etc/romio-hints", "re");
    char line[256], key[64], text[64];
    while (stream && fgets(line, sizeof line, stream)) {
        if (sscanf(line, "%63s %63s", key, text) != 2)
            continue;
        for (const struct hint *hint = table; hint < table_end; hint++)
            set(hints, hint, strcmp(key, hint->key) ? NULL : text);
    }
    if (stream)
        fclose(stream);
}

struct candidate {
    int order, rank;
};

static int compare(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->order != b->order ? a->order - b->order : a->rank - b->rank;
}

/* The first rank of each node, then the second of each, and so on. */
static void choose_aggregators(MPI_File file)
{
    struct candidate *all = mep_alloc(file->size * sizeof *all);
    for (int rank = 0; rank < file->size; rank++) {
        all[rank].rank = rank;
        MPID_Get_node_id(mep_find_comm(file->comm), rank, &all[rank].order);
    }
    qsort(all, file->size, sizeof *all, compare);
    for (int i = 0, node = all[0].order, nth = 0; i < file->size; i++) {
        if (all[i].order != node)
            nth = 0;
        node = all[i].order;
        all[i].order = nth++;
    }
    qsort(all, file->size, sizeof *all, compare);

    int count = 0, most = (int)mep_min(file->hints.aggregators, file->size);
    file->aggregators = mep_alloc(most * sizeof(int));
    for (; count < most && all[count].order < file->hints.aggregators_per_node; count++)
        file->aggregators[count] = all[count].rank;
    file->hints.aggregators = count;
    free(all);
}

static MPIR_Info *info_object(MPI_Info info)
{
    return mep_object(info, MPIR_INFO, &MPIR_Info_mem);
}

void mep_hints_read(MPI_File file, MPI_Info info)
{
    struct mep_hints *hints = &file->hints;
    hints->aggregators = file->size;
    hints->striping = (struct mep_striping){MEP_UNSAID, MEP_UNSAID, MEP_UNSAID};
    for (const struct hint *hint = table; hint < table_end; hint++)
        set(hints, hint, hint->initial);
    read_site_file(hints);
    read_info(hints, info, true);
}

/* The file system's word counts before the program's. */
static void ask_driver(MPI_File file)
{
    struct mep_striping found = {MEP_UNSAID, MEP_UNSAID, MEP_UNSAID};
    if (file->driver && file->driver->get_striping(file->descriptor, &found)) {
        found.unit_bytes = (int64_t)mep_min(found.unit_bytes, MOST);
        file->hints.striping = found;
    }
}

void mep_hints_start(MPI_File file, MPI_Info info, int64_t block_bytes)
{
    struct mep_hints *hints = &file->hints;
    mep_kinds_assert(file->comm, info_object(info));
    if (!file->rank) {
        if (hints->striping.unit_bytes == MEP_UNSAID)
            hints->striping.unit_bytes = block_bytes > 0 ? block_bytes : 1;
        ask_driver(file);
        choose_aggregators(file);
    }
    mep_must(PMPI_Bcast(hints, sizeof *hints, MPI_BYTE, 0, file->comm));
    mep_sieving_update(file);
    if (file->rank)
        file->aggregators = mep_alloc(hints->aggregators * sizeof(int));
    mep_must(PMPI_Bcast(file->aggregators, (int)hints->aggregators, MPI_INT, 0, file->comm));
}

void mep_hints_update(MPI_File file, MPI_Info info)
{
    mep_kinds_assert(file->comm, info_object(info));
    if (!file->rank) {
        read_info(&file->hints, info, false);
        ask_driver(file);
    }
    mep_must(PMPI_Bcast(&file->hints, sizeof file->hints, MPI_BYTE, 0, file->comm));
}

int mep_check_info(MPI_Info info)
{
    return info == MPI_INFO_NULL || info == MPI_INFO_ENV || info_object(info)
               ? MPI_SUCCESS
               : mep_error(MPI_ERR_INFO, "%#x is not an info", info);
}

MEP_PROFILED(MPI_File_set_info);
int PMPI_File_set_info(MPI_File fh, MPI_Info info)
{
    int error = mep_check_file(fh);
    if (error)
        return mep_file_raise(fh, error);
    mep_file_backlog_await(fh);
    /* No rank may stop locking while another still sieves. */
    if (!(error = mep_file_agree(fh->comm, mep_check_info(info))))
        mep_hints_update(fh, info);
    if (mep_sieving_update(fh))
        mep_must(PMPI_Barrier(fh->comm));
    return mep_file_raise(fh, error);
}

static int give(MPI_Info info, const struct hint *hint, int64_t value)
{
    char text[32] = "*:*";
    if (value == MEP_UNSAID)
        return MPI_SUCCESS;
    if (hint->kind == SWITCH || hint->kind == BOOLEAN)
        return PMPI_Info_set(info, hint->key,
                             (hint->kind == SWITCH ? switch_words : boolean_words)[value]);
    if (hint->kind != PER_NODE || value < MOST)
        snprintf(text, sizeof text, "%s%" PRId64, hint->kind == PER_NODE ? "*:" : "", value);
    return PMPI_Info_set(info, hint->key, text);
}

MEP_PROFILED(MPI_File_get_info);
int PMPI_File_get_info(MPI_File fh, MPI_Info *info_used)
{
    int error = mep_check_file(fh) ?: mep_check_pointer(info_used) ?: PMPI_Info_create(info_used);
    for (const struct hint *hint = table; !error && info_used && hint < table_end; hint++)
        error = give(*info_used, hint, *value_of(&fh->hints, hint));
    if (!error && info_used && fh->driver)
        error = PMPI_Info_set(*info_used, "romio_filesystem_type", fh->driver->name);
    if (!error && info_used)
        error = mep_hook_kinds_describe(fh->comm, info_object(*info_used));
    return mep_file_raise(fh, error);
}

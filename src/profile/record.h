/* What one rank tells rank 0 at the end of a profiled job: a header, tables of rows, and the paths
 * of the programs and libraries that have called MPI. */
#ifndef MEP_PROFILE_RECORD_H
#define MEP_PROFILE_RECORD_H

#include <stddef.h>
#include <stdint.h>

enum { MEP_MAX_FUNCTIONS = 384, MEP_SIZE_CLASSES = 66, MEP_HOST_BYTES = 72 };

struct mep_amount {
    uint64_t calls, bytes, ns;
};

/* With what the two keys of a row mean. Each table is in the order of its keys. */
enum mep_record_table {
    MEP_BY_FUNCTION,        /* function */
    MEP_BY_SIZE,            /* function, size class */
    MEP_BY_THREAD,          /* thread, how many threads have had that number */
    MEP_BY_THREAD_FUNCTION, /* thread, function */
    MEP_BY_ENDPOINT,        /* endpoint, how many threads have used it */
    MEP_BY_PEER,            /* first and last of a range of ranks, most often one rank */
    MEP_BY_SITE,            /* see mep_site_key; address in the object. In no order. */
    MEP_TABLES
};

struct mep_row {
    uint32_t key, second;
    struct mep_amount amount;
};

struct mep_record {
    uint64_t wall_ns, user_ns, system_ns, peak_memory_bytes;
    char host[MEP_HOST_BYTES];
    uint32_t ends[MEP_TABLES]; /* of each table among the rows */
    uint32_t text_bytes;       /* after the rows; a multiple of 8 */
    struct mep_row rows[];
};

_Static_assert(sizeof(struct mep_row) == 32 && sizeof(struct mep_record) == 136, "wire format");

struct mep_rows {
    const struct mep_row *row, *end;
};

static inline struct mep_rows mep_record_rows(const struct mep_record *record,
                                              enum mep_record_table table)
{
    return (struct mep_rows){record->rows + (table ? record->ends[table - 1] : 0),
                             record->rows + record->ends[table]};
}

static inline size_t mep_record_bytes(const struct mep_record *record)
{
    return sizeof *record + record->ends[MEP_TABLES - 1] * sizeof *record->rows +
           record->text_bytes;
}

/* The offset is that of the object's path in the text. */
static inline uint32_t mep_site_key(unsigned function, uint32_t path_offset)
{
    return path_offset * MEP_MAX_FUNCTIONS + function;
}

static inline unsigned mep_site_function(const struct mep_row *row)
{
    return row->key % MEP_MAX_FUNCTIONS;
}

/* Empty if it is not known. */
static inline const char *mep_site_object(const struct mep_record *record,
                                          const struct mep_row *row)
{
    return (const char *)(record->rows + record->ends[MEP_TABLES - 1]) +
           row->key / MEP_MAX_FUNCTIONS;
}

static inline void mep_amount_add(struct mep_amount *sum, struct mep_amount more)
{
    sum->calls += more.calls;
    sum->bytes += more.bytes;
    sum->ns += more.ns;
}

/* The classes are 0, 1, 2, 3 to 4, 5 to 8 bytes and so on: each ends with a power of two. */
static inline unsigned mep_size_class(uint64_t bytes)
{
    return bytes < 2 ? (unsigned)bytes : 65 - (unsigned)__builtin_clzll(bytes - 1);
}

static inline uint64_t mep_size_most(unsigned size_class)
{
    return size_class == MEP_SIZE_CLASSES - 1 ? UINT64_MAX
           : size_class                       ? (uint64_t)1 << (size_class - 1)
                                              : 0;
}

static inline uint64_t mep_size_least(unsigned size_class)
{
    return size_class ? mep_size_most(size_class - 1) + 1 : 0;
}

#endif

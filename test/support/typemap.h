/* A datatype beside its type map, which is worked out as the standard defines it and without MPI.
 * Each place is known in two forms: in memory, and in an external32 file. */
#ifndef TYPEMAP_H
#define TYPEMAP_H

#include "check.h"
#include <float.h>
#include <stddef.h>
#include <wchar.h>

enum form { NATIVE, EXTERNAL, FORMS };
enum meaning { BITS, SIGNED, TRUTH, EXTENDED };

struct basic {
    MPI_Datatype type;
    int bytes[FORMS], scalars;
    enum meaning meaning;
};

struct entry {
    const struct basic *basic;
    MPI_Aint at[FORMS];
};

struct range {
    MPI_Aint low, high;
};

struct map {
    MPI_Datatype type;
    bool is_derived;
    bool is_uniform; /* made of one predefined datatype, as an accumulate needs */
    int count;
    struct entry *entries;
    bool has_markers; /* then they alone make the bounds */
    struct range bounds[FORMS];
};

/* Where something goes: so many extents of it, and so many bytes. */
struct place {
    MPI_Aint extents, bytes;
};

static inline MPI_Aint extent_of(const struct map *map, enum form form)
{
    return map->bounds[form].high - map->bounds[form].low;
}

static inline MPI_Aint size_of(const struct map *map, enum form form)
{
    MPI_Aint bytes = 0;
    for (int i = 0; i < map->count; i++)
        bytes += map->entries[i].basic->bytes[form];
    return bytes;
}

static inline struct range cover(struct range a, struct range b)
{
    return (struct range){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

/* The true bounds of `count` elements. */
static inline struct range data_of(const struct map *map, int count, enum form form)
{
    struct range all = {0, 0};
    for (int i = 0; i < map->count; i++) {
        MPI_Aint at = map->entries[i].at[form];
        struct range one = {at, at + map->entries[i].basic->bytes[form]};
        all = i ? cover(all, one) : one;
    }
    MPI_Aint last = count ? (count - 1) * extent_of(map, form) : 0;
    return cover(all, (struct range){all.low + last, all.high + last});
}

/* The nth basic element of a buffer. */
static inline struct entry entry_of(const struct map *map, int nth)
{
    struct entry entry = map->entries[nth % map->count];
    for (int form = 0; form < FORMS; form++)
        entry.at[form] += nth / map->count * extent_of(map, form);
    return entry;
}

static inline void append_one(struct map *map, const struct map *part, struct place place)
{
    if (!part->count && !part->has_markers)
        return;
    bool replaces = part->has_markers ? !map->has_markers : !map->has_markers && !map->count;
    map->entries = realloc(map->entries, (map->count + part->count + 1) * sizeof *map->entries);
    if (!map->entries)
        abort();
    for (int form = 0; form < FORMS; form++) {
        MPI_Aint shift = place.extents * extent_of(part, form) + place.bytes;
        struct range moved = {part->bounds[form].low + shift, part->bounds[form].high + shift};
        if (part->has_markers || !map->has_markers)
            map->bounds[form] = replaces ? moved : cover(map->bounds[form], moved);
        for (int i = 0; i < part->count; i++) {
            map->entries[map->count + i].basic = part->entries[i].basic;
            map->entries[map->count + i].at[form] = part->entries[i].at[form] + shift;
        }
    }
    map->count += part->count;
    map->has_markers |= part->has_markers;
}

static inline void append(struct map *map, const struct map *part, MPI_Aint length,
                          struct place place)
{
    for (; length; length--, place.extents++)
        append_one(map, part, place);
}

/* What a struct adds to its upper bound. A file has no alignment. */
static inline void pad(struct map *map)
{
    for (int i = 0; i < map->count && !map->has_markers; i++) {
        const struct basic *basic = map->entries[i].basic;
        while (extent_of(map, NATIVE) % (basic->bytes[NATIVE] / basic->scalars))
            map->bounds[NATIVE].high++;
    }
}

static inline void free_map(struct map *map)
{
    if (map->is_derived)
        MPI_Type_free(&map->type);
    free(map->entries);
}

/* Whether no byte of `count` elements belongs to two entries, so that they can receive. */
static inline bool is_disjoint(const struct map *map, int count)
{
    struct range data = data_of(map, count, NATIVE);
    unsigned char *used = blank(data.high - data.low);
    bool disjoint = true;
    for (int i = 0; i < count * map->count && disjoint; i++) {
        struct entry entry = entry_of(map, i);
        disjoint = is_blank(used + entry.at[NATIVE] - data.low, entry.basic->bytes[NATIVE]);
        memset(used + entry.at[NATIVE] - data.low, 0, entry.basic->bytes[NATIVE]);
    }
    free(used);
    return disjoint;
}

/* These copy the first basic elements of a buffer or file, and return their bytes. */
static inline MPI_Aint gather(const struct map *map, enum form form, int elements,
                              const unsigned char *origin, unsigned char *packed)
{
    MPI_Aint bytes = 0;
    for (int i = 0; i < elements; i++) {
        struct entry entry = entry_of(map, i);
        memcpy(packed + bytes, origin + entry.at[form], entry.basic->bytes[form]);
        bytes += entry.basic->bytes[form];
    }
    return bytes;
}

static inline MPI_Aint scatter(const struct map *map, enum form form, int elements,
                               const unsigned char *packed, unsigned char *origin)
{
    MPI_Aint bytes = 0;
    for (int i = 0; i < elements; i++) {
        struct entry entry = entry_of(map, i);
        memcpy(origin + entry.at[form], packed + bytes, entry.basic->bytes[form]);
        bytes += entry.basic->bytes[form];
    }
    return bytes;
}

/* A number from 2 up to 4 with 64 significant bits, of either sign. */
static inline void make_extended(unsigned char *native, unsigned char *external)
{
    long double value = 2, bit = 2;
    external[0] = (external[0] & 0x80) | 0x40;
    external[1] = 0;
    external[9] &= 0xfe;
    memset(external + 10, 0, 6);
    for (int i = 0; i < 63; i++) {
        bit /= 2;
        value += external[2 + i / 8] >> (7 - i % 8) & 1 ? bit : 0;
    }
    value = external[0] & 0x80 ? -value : value;
    memcpy(native, &value, LDBL_MANT_DIG == 64 ? 10 : sizeof value);
}

/* Makes a valid value of random external bytes, and writes it in both forms. */
static inline void make_scalar(const struct basic *basic, unsigned char *native,
                               unsigned char *external)
{
    int bytes = basic->bytes[EXTERNAL] / basic->scalars;
    memset(native, basic->meaning == SIGNED && external[0] & 0x80 ? 0xff : 0,
           basic->bytes[NATIVE] / basic->scalars);
    if (basic->meaning == EXTENDED) {
        make_extended(native, external);
        return;
    }
    for (int i = 0; i < bytes; i++) {
        if (basic->meaning == TRUTH)
            external[i] &= i == bytes - 1;
        native[bytes - 1 - i] = external[i];
    }
}

/* The same values for the first basic elements of a buffer, packed in each form. */
static inline void make_values(const struct map *map, int elements, const unsigned char *random,
                               unsigned char *native, unsigned char *external)
{
    for (int i = 0; i < elements; i++) {
        const struct basic *basic = map->entries[i % map->count].basic;
        for (int scalar = 0; scalar < basic->scalars; scalar++) {
            int bytes = basic->bytes[EXTERNAL] / basic->scalars;
            make_scalar(basic, native, memcpy(external, random, bytes));
            native += basic->bytes[NATIVE] / basic->scalars;
            external += bytes;
            random += bytes;
        }
    }
}

#endif

/* Converts data to and from external32, the standard's portable representation. */
#include "datatype/signature.h"

#include <float.h>

#if LDBL_MANT_DIG == 113
typedef long double binary128;
#else
typedef __float128 binary128;
#endif

/* Data with gaps passes through a buffer that stays in the first cache. */
enum { BUFFER_BYTES = 8192 };

/* SAME differs only in the order of its bytes. */
enum encoding { SAME, SIGNED, UNSIGNED, BOOLEAN, LONG_DOUBLE };

/* A basic datatype is one scalar, or two if it is complex. */
struct format {
    enum encoding encoding;
    size_t scalars, native_bytes, external_bytes; /* the sizes are a scalar's */
};

static struct format format_of(MPI_Datatype basic)
{
    size_t bytes = MPIR_Datatype_get_basic_size(basic);
    // clang-format off
    switch (basic) {
    case MPI_LONG:
        return (struct format){SIGNED, 1, bytes, 4};
    case MPI_UNSIGNED_LONG:
        return (struct format){UNSIGNED, 1, bytes, 4};
    case MPI_WCHAR:
        return (struct format){UNSIGNED, 1, bytes, 2};
    case MPI_C_BOOL: case MPI_CXX_BOOL: case MPI_LOGICAL: case MPI_LOGICAL1: case MPI_LOGICAL2:
    case MPI_LOGICAL4: case MPI_LOGICAL8: case MPI_LOGICAL16:
        return (struct format){BOOLEAN, 1, bytes, bytes};
    case MPI_LONG_DOUBLE:
        return (struct format){LONG_DOUBLE, 1, bytes, sizeof(binary128)};
    case MPI_C_LONG_DOUBLE_COMPLEX: case MPI_CXX_LONG_DOUBLE_COMPLEX:
        return (struct format){LONG_DOUBLE, 2, bytes / 2, sizeof(binary128)};
    case MPI_C_FLOAT_COMPLEX: case MPI_C_DOUBLE_COMPLEX: case MPI_CXX_FLOAT_COMPLEX:
    case MPI_CXX_DOUBLE_COMPLEX: case MPI_COMPLEX: case MPI_DOUBLE_COMPLEX: case MPI_COMPLEX4:
    case MPI_COMPLEX8: case MPI_COMPLEX16: case MPI_COMPLEX32:
        return (struct format){SAME, 2, bytes / 2, bytes / 2};
    default:
        return (struct format){SAME, 1, bytes, bytes};
    }
    // clang-format on
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "external32 is the other way round");

MEP_INLINE void reverse_each(unsigned char *restrict to, const unsigned char *restrict from,
                             size_t bytes, size_t count)
{
    for (; count; count--, to += bytes, from += bytes) {
        for (size_t i = 0; i < bytes; i++)
            to[i] = from[bytes - 1 - i];
    }
}

/* With a constant size, the compiler reverses a scalar in one instruction. */
static void reverse(void *to, const void *from, size_t bytes, size_t count)
{
    // clang-format off
    switch (bytes) {
    case 1: memcpy(to, from, count); break;
    case 2: reverse_each(to, from, 2, count); break;
    case 4: reverse_each(to, from, 4, count); break;
    case 8: reverse_each(to, from, 8, count); break;
    default: reverse_each(to, from, bytes, count);
    }
    // clang-format on
}

/* An integer that is too large keeps its low bytes, as the standard prescribes. */
static void encode(struct format format, unsigned char *external, const unsigned char *native)
{
    if (format.encoding == LONG_DOUBLE) {
        long double value;
        memcpy(&value, native, sizeof value);
        reverse(external, &(binary128){value}, sizeof(binary128), 1);
    } else {
        reverse(external, native, format.external_bytes, 1);
    }
}

static void decode(struct format format, unsigned char *native, const unsigned char *external)
{
    memset(native, format.encoding == SIGNED && external[0] >> 7 ? 0xff : 0, format.native_bytes);
    if (format.encoding == LONG_DOUBLE) {
        binary128 wide;
        reverse(&wide, external, sizeof wide, 1);
        /* The padding of x86's 80 bits stays zero. */
        memcpy(native, &(long double){(long double)wide}, LDBL_MANT_DIG == 64 ? 10 : sizeof wide);
    } else if (format.encoding == BOOLEAN) {
        for (size_t i = 0; i < format.external_bytes; i++)
            native[0] |= external[i] != 0;
    } else {
        reverse(native, external, format.external_bytes, 1);
    }
}

struct conversion {
    bool packing;
    struct mep_signature rest;
    struct mep_repeat run; /* what is left of the current one */
    unsigned char *external;
    size_t external_room;
};

static void convert_scalars(struct conversion *job, struct format format, unsigned char *native,
                            size_t count)
{
    unsigned char *external = job->external;
    job->external += count * format.external_bytes;
    job->external_room -= count * format.external_bytes;
    if (format.encoding == SAME) {
        reverse(job->packing ? external : native, job->packing ? native : external,
                format.native_bytes, count);
        return;
    }
    for (; count; count--, native += format.native_bytes, external += format.external_bytes) {
        if (job->packing)
            encode(format, external, native);
        else
            decode(format, native, external);
    }
}

/* Converts the whole elements that fit on both sides. Returns their size in memory. */
static size_t convert(struct conversion *job, unsigned char *native, size_t room)
{
    size_t done = 0;
    while (job->run.count || (job->run = mep_signature_next(&job->rest)).count) {
        struct format format = format_of(job->run.type);
        size_t count = mep_min((room - done) / format.native_bytes,
                               job->external_room / format.external_bytes);
        count = mep_min(count / format.scalars, (size_t)job->run.count);
        if (!count)
            break;
        convert_scalars(job, format, native + done, count * format.scalars);
        done += count * format.scalars * format.native_bytes;
        job->run.count -= (MPI_Aint)count;
    }
    return done;
}

static size_t convert_with_gaps(struct conversion *job, struct mep_span span)
{
    unsigned char buffer[BUFFER_BYTES];
    size_t done = 0;
    for (size_t step = 1; step && done < span.bytes; done += step) {
        size_t room = mep_min(sizeof buffer, span.bytes - done);
        if (job->packing)
            mep_layout_pack(span.layout, span.start, done, buffer, room);
        step = convert(job, buffer, room);
        if (!job->packing)
            mep_layout_unpack(span.layout, span.start, done, buffer, step);
    }
    return done;
}

static MPI_Aint convert_buffer(struct conversion *job, const void *buffer, struct mep_repeat data)
{
    struct mep_span span = mep_span_of(buffer, data.count, data.type);
    mep_signature_push(&job->rest, data);
    size_t done = span.layout ? convert_with_gaps(job, span)
                              : convert(job, (unsigned char *)span.start, span.bytes);
    mep_signature_destroy(&job->rest);
    return (MPI_Aint)done;
}

MPI_Aint mep_external32_pack(const void *buffer, MPI_Aint count, MPI_Datatype type, void *packed)
{
    struct conversion job = {.packing = true, .external = packed, .external_room = SIZE_MAX};
    convert_buffer(&job, buffer, (struct mep_repeat){type, count});
    return (MPI_Aint)(SIZE_MAX - job.external_room);
}

MPI_Aint mep_external32_unpack(const void *packed, MPI_Aint bytes, void *buffer, MPI_Aint count,
                               MPI_Datatype type)
{
    struct conversion job = {.external = (void *)packed, .external_room = (size_t)bytes};
    return convert_buffer(&job, buffer, (struct mep_repeat){type, count});
}

static MPI_Aint external_size(MPI_Datatype basic)
{
    struct format format = format_of(basic);
    return (MPI_Aint)(format.scalars * format.external_bytes);
}

MPI_Aint mep_external32_size(MPI_Aint count, MPI_Datatype type)
{
    return count ? (MPI_Aint)((size_t)count * (size_t)mep_signature_sum(type, external_size)) : 0;
}

int mep_external32_check(const char *representation)
{
    if (!strcasecmp(representation, "external32"))
        return MPI_SUCCESS;
    return mep_error(MPI_ERR_UNSUPPORTED_DATAREP,
                     "data can be packed as \"external32\", not as \"%.64s\"", representation);
}

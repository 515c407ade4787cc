#include "datatype/signature.h"

static MPI_Aint size_of(MPI_Datatype type)
{
    return mep_type_of(type)->size;
}

/* The one datatype that another repeats, or MPI_DATATYPE_NULL if it is basic or has members. */
static MPI_Datatype repeated_in(MPI_Datatype type)
{
    // clang-format off
    switch (type) {
    case MPI_2INT: return MPI_INT;
    case MPI_2INTEGER: return MPI_INTEGER;
    case MPI_2REAL: return MPI_REAL;
    case MPI_2DOUBLE_PRECISION: return MPI_DOUBLE_PRECISION;
    default: break;
    }
    // clang-format on
    if (MPIR_DATATYPE_IS_PREDEFINED(type))
        return MPI_DATATYPE_NULL;
    const MPIR_Datatype *derived = mep_type_of(type);
    if (derived->basic_type != MPI_DATATYPE_NULL ||
        derived->contents->combiner == MPI_COMBINER_STRUCT)
        return derived->basic_type;
    return mep_contents_of(type).types[0];
}

static MPI_Datatype value_of(MPI_Datatype pair)
{
    // clang-format off
    switch (pair) {
    case MPI_FLOAT_INT: return MPI_FLOAT;
    case MPI_DOUBLE_INT: return MPI_DOUBLE;
    case MPI_LONG_INT: return MPI_LONG;
    case MPI_SHORT_INT: return MPI_SHORT;
    default: return MPI_LONG_DOUBLE;
    }
    // clang-format on
}

/* Every part of a walk has data, and is basic, a struct or a pair of different types. */
void mep_signature_push(struct mep_signature *walk, struct mep_repeat data)
{
    if (!data.count || !size_of(data.type))
        return;
    for (MPI_Datatype inner; (inner = repeated_in(data.type)) != MPI_DATATYPE_NULL;)
        data = (struct mep_repeat){inner, data.count * (size_of(data.type) / size_of(inner))};
    if (walk->count == walk->room) {
        walk->room = 2 * walk->room + 8;
        walk->parts = mep_realloc(walk->parts, walk->room * sizeof *walk->parts);
    }
    walk->parts[walk->count++] = data;
}

/* Each member `times` as long as it is. */
static void push_members(struct mep_signature *walk, MPI_Datatype type, MPI_Aint times)
{
    if (MPIR_DATATYPE_IS_PREDEFINED(type)) {
        mep_signature_push(walk, (struct mep_repeat){MPI_INT, times});
        mep_signature_push(walk, (struct mep_repeat){value_of(type), times});
        return;
    }
    struct mep_contents contents = mep_contents_of(type);
    for (MPI_Aint i = contents.envelope->nr_types; i--;) {
        MPI_Aint length = size_of(contents.types[i]) ? mep_contents_number(&contents, 1 + i) : 0;
        mep_signature_push(walk, (struct mep_repeat){contents.types[i], times * length});
    }
}

struct mep_repeat mep_signature_next(struct mep_signature *walk)
{
    while (walk->count) {
        struct mep_repeat part = walk->parts[--walk->count];
        if (HANDLE_IS_BUILTIN(part.type))
            return part;
        mep_signature_push(walk, (struct mep_repeat){part.type, part.count - 1});
        push_members(walk, part.type, 1);
    }
    return (struct mep_repeat){MPI_BYTE, 0};
}

void mep_signature_destroy(struct mep_signature *walk)
{
    free(walk->parts);
}

MPI_Aint mep_signature_sum(MPI_Datatype type, MPI_Aint (*weigh)(MPI_Datatype basic))
{
    struct mep_signature walk = {0};
    MPI_Aint sum = 0;
    for (mep_signature_push(&walk, (struct mep_repeat){type, 1}); walk.count;) {
        struct mep_repeat part = walk.parts[--walk.count];
        if (HANDLE_IS_BUILTIN(part.type))
            sum += part.count * weigh(part.type);
        else
            push_members(&walk, part.type, part.count);
    }
    mep_signature_destroy(&walk);
    return sum;
}

static MPI_Aint one(MPI_Datatype basic)
{
    (void)basic;
    return 1;
}

struct length {
    MPI_Aint bytes, elements;
};

/* The longest message of `type` that ends between basic elements and is within both limits. */
static struct length longest(MPI_Datatype type, struct length limit)
{
    struct mep_signature walk = {0};
    struct length length = {0};
    mep_signature_push(&walk, (struct mep_repeat){type, 1});
    if (walk.count)
        walk.parts[0].count = MPIR_AINT_MAX;
    while (walk.count && length.bytes < limit.bytes && length.elements < limit.elements) {
        struct mep_repeat part = walk.parts[--walk.count];
        bool is_basic = HANDLE_IS_BUILTIN(part.type);
        struct length each = {size_of(part.type), is_basic ? 1 : mep_signature_sum(part.type, one)};
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every part has data */
        MPI_Aint fit = (limit.elements - length.elements) / each.elements;
        fit = MPL_MIN(fit, (limit.bytes - length.bytes) / each.bytes);
        length.bytes += MPL_MIN(fit, part.count) * each.bytes;
        length.elements += MPL_MIN(fit, part.count) * each.elements;
        if (fit < part.count) {
            walk.count = 0;
            if (!is_basic)
                push_members(&walk, part.type, 1);
        }
    }
    mep_signature_destroy(&walk);
    return length;
}

MPI_Count mep_hook_elements(MPI_Count bytes, MPI_Datatype type)
{
    struct length length = longest(type, (struct length){bytes, MPIR_AINT_MAX});
    return length.bytes == bytes ? length.elements : MPI_UNDEFINED;
}

int mep_hook_set_elements(MPI_Status *status, MPI_Datatype type, MPI_Count elements)
{
    struct length length = longest(type, (struct length){MPIR_AINT_MAX, elements});
    if (elements < 0 || (length.elements != elements && size_of(type)))
        return mep_error(MPI_ERR_COUNT, "a status cannot hold a count of %lld",
                         (long long)elements);
    MPIR_STATUS_SET_COUNT(*status, length.bytes);
    return MPI_SUCCESS;
}

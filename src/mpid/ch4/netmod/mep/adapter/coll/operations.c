/* MPI's operations as the collectives see them: one of MEP's kernels, or a call of MPICH's. */
#include "adapter/coll/collectives.h"

#include "binding/mpi_mep.h"

enum family { OTHER, C_INTEGER, INTEGER, REAL, COMPLEX };

struct operand {
    enum family family;
    enum mep_number number;
};

static struct operand integer(enum family family, enum mep_number narrowest, MPI_Datatype type)
{
    return (struct operand){family, narrowest + __builtin_ctz(MPIR_Datatype_get_basic_size(type))};
}

static struct operand real(enum family family, MPI_Datatype type)
{
    int bytes = MPIR_Datatype_get_basic_size(type) / (family == COMPLEX ? 2 : 1);
    return (struct operand){bytes > 8 ? OTHER : family, bytes == 4 ? MEP_FLOAT : MEP_DOUBLE};
}

MEP_INLINE struct operand kind_of(MPI_Datatype type)
{
    // clang-format off
    switch (type) {
    case MPI_SIGNED_CHAR: case MPI_SHORT: case MPI_INT: case MPI_LONG: case MPI_LONG_LONG:
    case MPI_INT8_T: case MPI_INT16_T: case MPI_INT32_T: case MPI_INT64_T:
        return integer(C_INTEGER, MEP_INT8, type);
    case MPI_UNSIGNED_CHAR: case MPI_UNSIGNED_SHORT: case MPI_UNSIGNED: case MPI_UNSIGNED_LONG:
    case MPI_UNSIGNED_LONG_LONG: case MPI_UINT8_T: case MPI_UINT16_T: case MPI_UINT32_T:
    case MPI_UINT64_T: case MPI_BYTE:
        return integer(C_INTEGER, MEP_UINT8, type);
    case MPI_CHAR:
        return integer(INTEGER, CHAR_MIN ? MEP_INT8 : MEP_UINT8, type);
    case MPI_INTEGER: case MPI_INTEGER1: case MPI_INTEGER2: case MPI_INTEGER4: case MPI_INTEGER8:
    case MPI_AINT: case MPI_OFFSET: case MPI_COUNT:
        return integer(INTEGER, MEP_INT8, type);
    case MPI_FLOAT: case MPI_DOUBLE: case MPI_REAL: case MPI_DOUBLE_PRECISION: case MPI_REAL4:
    case MPI_REAL8:
        return real(REAL, type);
    case MPI_C_FLOAT_COMPLEX: case MPI_C_DOUBLE_COMPLEX: case MPI_CXX_FLOAT_COMPLEX:
    case MPI_CXX_DOUBLE_COMPLEX: case MPI_COMPLEX: case MPI_DOUBLE_COMPLEX: case MPI_COMPLEX8:
    case MPI_COMPLEX16:
        return real(COMPLEX, type);
    case MPI_REAL2: case MPIX_C_FLOAT16:
        return (struct operand){REAL, MEP_HALF};
    case MPIX_BFLOAT16:
        return (struct operand){REAL, MEP_BFLOAT};
    case MPI_COMPLEX4: /* unlike the wider ones, it has a kernel for products */
        return (struct operand){REAL, MEP_HALF_COMPLEX};
    default:
        return (struct operand){OTHER, MEP_INT8};
    }
    // clang-format on
}

/* The caller has checked that the operation is defined on the type. */
MEP_INLINE mep_kernel_fn *kernel_of(MPI_Op op, struct operand kind)
{
    static const struct {
        enum mep_operator sign;
        enum family last; /* the families up to this one have a kernel */
    } ops[] = {
        [MPI_SUM & 0xf] = {MEP_SUM, COMPLEX},
        [MPI_PROD & 0xf] = {MEP_PRODUCT, REAL},
        [MPI_MAX & 0xf] = {MEP_MAXIMUM, REAL},
        [MPI_MIN & 0xf] = {MEP_MINIMUM, REAL},
        [MPI_LAND & 0xf] = {MEP_AND, C_INTEGER},
        [MPI_LOR & 0xf] = {MEP_OR, C_INTEGER},
        [MPI_LXOR & 0xf] = {MEP_XOR, C_INTEGER},
        [MPI_BAND & 0xf] = {MEP_BIT_AND, INTEGER},
        [MPI_BOR & 0xf] = {MEP_BIT_OR, INTEGER},
        [MPI_BXOR & 0xf] = {MEP_BIT_XOR, INTEGER},
        [0xf] = {MEP_SUM, OTHER},
    };
    if (!HANDLE_IS_BUILTIN(op) || kind.family == OTHER || kind.family > ops[op & 0xf].last)
        return NULL;
    return mep_kernel_for(ops[op & 0xf].sign, kind.number, mep_widest_vectors());
}

int mep_hook_reduce(const void *in, void *inout, MPI_Aint count, MPI_Datatype type, MPI_Op op)
{
    mep_kernel_fn *kernel = kernel_of(op, kind_of(type));
    if (kernel)
        kernel(inout, in, inout, count * MPIR_Datatype_get_basic_size(type));
    return kernel != NULL;
}

static void apply(const struct mep_operation *base, const void *left, void *right, size_t bytes)
{
    const struct mep_mpi_operation *operation = MEP_CONTAINER(base, struct mep_mpi_operation, base);
    MPIR_Reduce_local(mep_shifted(left, -operation->lower_bound),
                      mep_shifted(right, -operation->lower_bound),
                      (MPI_Aint)(bytes / base->element_bytes), operation->type, operation->op);
}

/* The operation wants its terms as the datatype lays them out. */
static void apply_to_packed(const struct mep_operation *base, const void *left, void *right,
                            size_t bytes)
{
    struct mep_mpi_operation *operation = MEP_CONTAINER(base, struct mep_mpi_operation, base);
    MPIR_Datatype *type;
    MPIR_Datatype_get_ptr(operation->type, type);
    MPI_Aint count = (MPI_Aint)(bytes / base->element_bytes), reach = (count - 1) * type->extent;
    MPI_Aint first = (type->true_lb + MPL_MIN(reach, 0)) & -(MPI_Aint)MEP_LINE_BYTES;
    size_t room = mep_round_up(type->true_ub + MPL_MAX(reach, 0) - first, MEP_LINE_BYTES);
    /* It is kept, with some to spare, so that the next piece finds its pages in place. */
    if (room > operation->room_bytes) {
        free(operation->room);
        operation->room_bytes = room + mep_min(room, MEP_PIECE_BYTES);
        operation->room = mep_alloc(2 * operation->room_bytes);
    }
    char *terms = mep_shifted(operation->room, -first),
         *sums = mep_shifted(operation->room + operation->room_bytes, -first);
    mep_block_write(mep_span_of(terms, count, operation->type), 0, left, bytes);
    mep_block_write(mep_span_of(sums, count, operation->type), 0, right, bytes);
    MPIR_Reduce_local(terms, sums, count, operation->type, operation->op);
    mep_block_read(mep_span_of(sums, count, operation->type), 0, right, bytes);
}

void mep_operation_for(struct mep_mpi_operation *operation, MPI_Op op, MPI_Datatype type)
{
    struct operand kind = kind_of(type);
    *operation =
        (struct mep_mpi_operation){.base = {.kernel = kernel_of(op, kind),
                                            .apply = apply,
                                            .element_bytes = MPIR_Datatype_get_basic_size(type),
                                            .commutes = true},
                                   .type = type,
                                   .op = op};
    if (!HANDLE_IS_BUILTIN(op)) {
        operation->base.commutes = MPIR_Op_is_commutative(op);
        operation->base.is_users = true;
    }
    if (!HANDLE_IS_BUILTIN(type)) {
        MPIR_Datatype *derived;
        MPIR_Datatype_get_ptr(type, derived);
        operation->base.element_bytes = derived->size;
        operation->layout = mep_span_of(NULL, 2, type).layout;
        operation->lower_bound = operation->layout ? 0 : derived->true_lb;
        operation->base.apply = operation->layout ? apply_to_packed : apply;
    }
}

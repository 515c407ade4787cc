/* MPI's predefined operations, as accumulates need them. */
#include "adapter/rma/window.h"

/* No pair's padding makes it more than twice as long. */
enum { STAGE_BYTES = 2048 };

static bool is_predefined(MPI_Datatype type)
{
    return HANDLE_IS_BUILTIN(type) ? HANDLE_GET_MPI_KIND(type) == MPIR_DATATYPE &&
                                         (type & 0xff) < MPIR_DATATYPE_N_BUILTIN
                                   : MPIR_DATATYPE_IS_PREDEFINED(type);
}

static size_t element_bytes(int32_t op, int32_t type)
{
    bool is_defined = op >= MPI_MAX && op <= MPI_NO_OP && is_predefined(type) &&
                      MPIR_OP_HDL_TO_DTYPE_FN(op)(type) == MPI_SUCCESS;
    return is_defined ? mep_type_bytes(1, type) : 0;
}

static void unpack(const struct mep_layout *pair, void *to, const void *from, size_t bytes)
{
    if (pair)
        mep_layout_unpack(pair, to, 0, from, bytes);
    else
        memcpy(to, from, bytes);
}

/* MPICH's functions want their elements aligned, and a pair with its padding. */
static __attribute__((noinline)) void apply_in_stages(MPI_Op op, MPI_Datatype type, const char *in,
                                                      char *inout, size_t bytes)
{
    alignas(MEP_LINE_BYTES) char terms[2 * STAGE_BYTES], sums[2 * STAGE_BYTES];
    struct mep_span element = mep_span_of(NULL, 1, type);
    for (size_t done = 0, part; done < bytes; done += part) {
        MPI_Aint count = (MPI_Aint)(mep_min(bytes - done, STAGE_BYTES) / element.bytes);
        part = (size_t)count * element.bytes;
        unpack(element.layout, terms, in + done, part);
        unpack(element.layout, sums, inout + done, part);
        MPIR_OP_HDL_TO_FN(op)(terms, sums, &count, &type);
        if (element.layout)
            mep_layout_pack(element.layout, sums, 0, inout + done, part);
        else
            memcpy(inout + done, sums, part);
    }
}

static void apply(int32_t op, int32_t type, const void *in, void *inout, size_t bytes)
{
    if (!HANDLE_IS_BUILTIN(type) ||
        !mep_hook_reduce(in, inout, (MPI_Aint)bytes / MPIR_Datatype_get_basic_size(type), type, op))
        apply_in_stages(op, type, in, inout, bytes);
}

const struct mep_arithmetic mep_mpi_arithmetic = {element_bytes, apply};

/* Where MPICH's own code would touch a buffer: packing, local copies and MPI_Reduce_local. */
#include "adapter/gpu/staging.h"

#include "memory/gpu/copy.h"
#include "mep_datatypes.h"
#include "mep_gpu.h"

/* Returns how many bytes there are from the offset on. */
static size_t find(struct mep_typed typed, struct mep_gpu_buffer *buffer)
{
    struct mep_span span = mep_span_of(typed.buffer, typed.count, typed.type);
    mep_gpu_find(span.start, span.bytes, span.layout, buffer);
    return span.bytes - (size_t)typed.offset;
}

bool mep_hook_gpu_copy(struct mep_typed to, struct mep_typed from, MPI_Aint *copied)
{
    struct mep_gpu_buffer destination, source;
    size_t bytes = mep_min(find(to, &destination), find(from, &source));
    if (!destination.context && !source.context)
        return false;
    mep_gpu_copy(&destination, (size_t)to.offset, &source, (size_t)from.offset, bytes);
    if (copied)
        *copied = (MPI_Aint)bytes;
    return true;
}

static struct mep_staging stage_operands(struct mep_typed to, struct mep_typed from)
{
    struct mep_staging staging = {
        .send = mep_shadow_new(from.buffer, mep_typed_blocks_of(1, from.count, from.type)),
        .receive = mep_shadow_new(to.buffer, mep_typed_blocks_of(1, to.count, to.type)),
        .reads_receive = true,
        .result_bytes = SIZE_MAX};
    mep_staging_load(&staging);
    return staging;
}

int mep_hook_gpu_reduce_local(const void *in, void *inout, MPI_Aint count, MPI_Datatype type,
                              MPI_Op op)
{
    if (!mep_gpu_suspected())
        return MPIR_Reduce_local(in, inout, count, type, op);
    struct mep_staging staging =
        stage_operands(MEP_TYPED(inout, count, type, 0), MEP_TYPED(in, count, type, 0));
    return mep_staging_after_blocking(
        staging, MPIR_Reduce_local(mep_shadow_address(staging.send, in),
                                   mep_shadow_address(staging.receive, inout), count, type, op));
}

static struct mep_typed external32(const void *buffer, MPI_Aint count, MPI_Datatype type)
{
    return MEP_BYTES(buffer, mep_external32_size(count, type));
}

static struct mep_staging stage_if_suspected(struct mep_typed to, struct mep_typed from)
{
    return mep_gpu_suspected() ? stage_operands(to, from) : (struct mep_staging){0};
}

/* These two take the place of MPICH's. */
int MPIR_Typerep_pack_external(const void *in, MPI_Aint count, MPI_Datatype type, void *out,
                               MPI_Aint *bytes)
{
    struct mep_staging staging =
        stage_if_suspected(external32(out, count, type), MEP_TYPED(in, count, type, 0));
    *bytes = mep_external32_pack(mep_shadow_address(staging.send, in), count, type,
                                 mep_shadow_address(staging.receive, out));
    return mep_staging_after_blocking(staging, MPI_SUCCESS);
}

int MPIR_Typerep_unpack_external(const void *in, void *out, MPI_Aint count, MPI_Datatype type,
                                 MPI_Aint *bytes)
{
    struct mep_typed packed = external32(in, count, type);
    struct mep_staging staging = stage_if_suspected(MEP_TYPED(out, count, type, 0), packed);
    *bytes = packed.count;
    mep_external32_unpack(mep_shadow_address(staging.send, in), packed.count,
                          mep_shadow_address(staging.receive, out), count, type);
    return mep_staging_after_blocking(staging, MPI_SUCCESS);
}

bool mep_hook_gpu_is_supported(void)
{
    return mep_gpu_is_supported();
}

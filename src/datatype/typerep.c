/* What MPICH asks of its datatype engine once a datatype is committed: copying, packing and
 * accumulating, here by layouts. Every copy is done when its call returns. */
#include "datatype/type.h"

#include "mep_gpu.h"
#include "p2p/runs.h"
#include "util/copy.h"

/* Some of these ignore what only MPICH's other engine needs. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

int MPIR_Typerep_copy(void *outbuf, const void *inbuf, MPI_Aint num_bytes)
{
    if (!mep_gpu_suspected() ||
        !mep_hook_gpu_copy(MEP_BYTES(outbuf, num_bytes), MEP_BYTES(inbuf, num_bytes), NULL))
        mep_copy(outbuf, inbuf, (size_t)num_bytes);
    return MPI_SUCCESS;
}

static void pack(struct mep_span span, size_t offset, void *to, size_t bytes)
{
    if (span.layout)
        mep_layout_pack(span.layout, span.start, offset, to, bytes);
    else
        mep_copy(to, span.start + offset, bytes);
}

static void unpack(struct mep_span span, size_t offset, const void *from, size_t bytes)
{
    if (span.layout)
        mep_layout_unpack(span.layout, span.start, offset, from, bytes);
    else
        mep_copy(span.start + offset, from, bytes);
}

int MPIR_Typerep_pack(const void *inbuf, MPI_Aint incount, MPI_Datatype datatype, MPI_Aint inoffset,
                      void *outbuf, MPI_Aint max_pack_bytes, MPI_Aint *actual_pack_bytes)
{
    struct mep_span span = mep_span_of(inbuf, incount, datatype);
    size_t bytes = mep_min(span.bytes - (size_t)inoffset, (size_t)max_pack_bytes);
    if (!mep_gpu_suspected() ||
        !mep_hook_gpu_copy(MEP_BYTES(outbuf, bytes), MEP_TYPED(inbuf, incount, datatype, inoffset),
                           NULL))
        pack(span, (size_t)inoffset, outbuf, bytes);
    *actual_pack_bytes = (MPI_Aint)bytes;
    return MPI_SUCCESS;
}

int MPIR_Typerep_unpack(const void *inbuf, MPI_Aint insize, void *outbuf, MPI_Aint outcount,
                        MPI_Datatype datatype, MPI_Aint outoffset, MPI_Aint *actual_unpack_bytes)
{
    struct mep_span span = mep_span_of(outbuf, outcount, datatype);
    size_t bytes = mep_min(span.bytes - (size_t)outoffset, (size_t)insize);
    if (!mep_gpu_suspected() || !mep_hook_gpu_copy(MEP_TYPED(outbuf, outcount, datatype, outoffset),
                                                   MEP_BYTES(inbuf, bytes), NULL))
        unpack(span, (size_t)outoffset, inbuf, bytes);
    *actual_unpack_bytes = (MPI_Aint)bytes;
    return MPI_SUCCESS;
}

int MPIR_Typerep_icopy(void *outbuf, const void *inbuf, MPI_Aint num_bytes,
                       MPIR_Typerep_req *typereq_req)
{
    return MPIR_Typerep_copy(outbuf, inbuf, num_bytes);
}

int MPIR_Typerep_ipack(const void *inbuf, MPI_Aint incount, MPI_Datatype datatype,
                       MPI_Aint inoffset, void *outbuf, MPI_Aint max_pack_bytes,
                       MPI_Aint *actual_pack_bytes, MPIR_Typerep_req *typereq_req)
{
    return MPIR_Typerep_pack(inbuf, incount, datatype, inoffset, outbuf, max_pack_bytes,
                             actual_pack_bytes);
}

int MPIR_Typerep_iunpack(const void *inbuf, MPI_Aint insize, void *outbuf, MPI_Aint outcount,
                         MPI_Datatype datatype, MPI_Aint outoffset, MPI_Aint *actual_unpack_bytes,
                         MPIR_Typerep_req *typereq_req)
{
    return MPIR_Typerep_unpack(inbuf, insize, outbuf, outcount, datatype, outoffset,
                               actual_unpack_bytes);
}

int MPIR_Typerep_wait(MPIR_Typerep_req typereq_req)
{
    return MPI_SUCCESS;
}

/* Data with gaps is changed in pieces that stay in the first-level cache. No pair's padding makes
 * it more than twice as long. */
enum { STAGE_BYTES = 4096, LONG_BLOCK_BYTES = 256 };

struct accumulate {
    struct mep_span source, target;
    MPI_Datatype element;
    size_t element_bytes;
    MPI_Op op;
};

static void apply(const struct accumulate *job, void *in, void *inout, size_t bytes)
{
    MPI_Aint count = (MPI_Aint)(bytes / job->element_bytes);
    MPI_Datatype element = job->element;
    if (!mep_hook_reduce(in, inout, count, element, job->op))
        MPIR_OP_HDL_TO_FN(job->op)(in, inout, &count, &element);
}

/* An operation wants a pair with its padding. */
static void accumulate_pairs(const struct accumulate *job, size_t offset, size_t bytes)
{
    alignas(max_align_t) char packed[STAGE_BYTES], in[2 * STAGE_BYTES], inout[2 * STAGE_BYTES];
    const struct mep_layout *pair = mep_span_of(NULL, 1, job->element).layout;
    pack(job->source, offset, packed, bytes);
    mep_layout_unpack(pair, in, 0, packed, bytes);
    pack(job->target, offset, packed, bytes);
    mep_layout_unpack(pair, inout, 0, packed, bytes);
    apply(job, in, inout, bytes);
    mep_layout_pack(pair, inout, 0, packed, bytes);
    unpack(job->target, offset, packed, bytes);
}

/* Does long blocks where they lie, or else up to `staged` bytes in a copy. Returns how many. */
static size_t accumulate_some(const struct accumulate *job, size_t offset, size_t left,
                              size_t staged)
{
    char *in = job->source.start + offset;
    struct mep_runs runs = mep_runs_of(job->target.layout, offset, left);
    struct mep_run run;
    mep_runs_next(&runs, &run);
    if (run.block_bytes % job->element_bytes == 0 &&
        run.block_bytes >= mep_min(left, LONG_BLOCK_BYTES)) {
        uintptr_t place = (uintptr_t)job->target.start + run.start;
        for (size_t i = 0; i < run.blocks; i++)
            apply(job, in + i * run.block_bytes, (void *)(place + i * run.stride), run.block_bytes);
        return run.blocks * run.block_bytes;
    }
    alignas(max_align_t) char inout[STAGE_BYTES];
    pack(job->target, offset, inout, staged);
    apply(job, in, inout, staged);
    unpack(job->target, offset, inout, staged);
    return staged;
}

/* The source's datatype is predefined, and is that of the target's elements. */
int MPIR_Typerep_op(void *source_buf, MPI_Aint source_count, MPI_Datatype source_dtp,
                    void *target_buf, MPI_Aint target_count, MPI_Datatype target_dtp, MPI_Op op,
                    bool source_is_packed, int mapped_device)
{
    int error = MPI_SUCCESS;
    if (op == MPI_NO_OP || (error = MPIR_OP_HDL_TO_DTYPE_FN(op)(source_dtp)) ||
        (mep_gpu_suspected() &&
         mep_hook_gpu_accumulate(MEP_TYPED(target_buf, target_count, target_dtp, 0),
                                 MEP_TYPED(source_buf, source_count, source_dtp, 0), op,
                                 source_is_packed, &error)))
        return error;
    struct accumulate job = {mep_span_of(source_buf, source_count, source_dtp),
                             mep_span_of(target_buf, target_count, target_dtp), source_dtp,
                             mep_type_bytes(1, source_dtp), op};
    bool is_padded = job.source.layout;
    if (source_is_packed)
        job.source.layout = NULL;
    size_t bytes = mep_min(job.source.bytes, job.target.bytes);
    for (size_t done = 0, step; done < bytes; done += step) {
        step = mep_min(bytes - done, STAGE_BYTES - STAGE_BYTES % job.element_bytes);
        if (is_padded)
            accumulate_pairs(&job, done, step);
        else
            step = accumulate_some(&job, done, bytes - done, step);
    }
    return MPI_SUCCESS;
}

/* What MPICH asks of its datatype engine once a datatype is committed: copying and packing,
 * here by layouts. Every copy is done when its call returns. */
#include "datatype/type.h"

#include "mep_gpu.h"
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

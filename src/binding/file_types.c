/* Datatypes, as MPI-IO sees them. */
#include "adapter/adapter.h"

#include "mep_files.h"

__typeof__(MPI_Type_get_envelope) mep_hook_envelope;

/* ROMIO uses only the combiner, which it must get for a large-count constructor too. */
int mep_hook_envelope(MPI_Datatype datatype, int *num_integers, int *num_addresses,
                      int *num_datatypes, int *combiner)
{
    MPI_Count unused;
    *num_integers = *num_addresses = *num_datatypes = 0;
    return PMPI_Type_get_envelope_c(datatype, &unused, &unused, &unused, &unused, combiner);
}

MPI_Count mep_hook_file_blocks(MPI_Datatype datatype, MPI_Offset starts[], MPI_Offset lengths[])
{
    struct mep_span span = mep_span_of(NULL, 1, datatype);
    struct mep_run whole = {.start = (ptrdiff_t)span.start, .block_bytes = span.bytes, .blocks = 1};
    const struct mep_run *run = span.layout ? span.layout->runs : &whole;
    const struct mep_run *stop = run + (span.layout ? span.layout->run_count : 1);
    MPI_Aint extent, next = run->start, end = 0;
    MPI_Count count = 0;
    MPIR_Datatype_get_extent_macro(datatype, extent);
    next += extent;
    for (; run < stop; run++) {
        /* A run may be endless. */
        size_t blocks = span.bytes ? mep_min(run->blocks, span.bytes / run->block_bytes) : 1;
        for (size_t block = 0; starts && block < blocks; block++) {
            starts[count + block] = run->start + (ptrdiff_t)block * run->stride;
            lengths[count + block] = (MPI_Offset)run->block_bytes;
        }
        count += (MPI_Count)blocks;
        end = run->start + (ptrdiff_t)(blocks - 1) * run->stride + (ptrdiff_t)run->block_bytes;
        span.bytes -= blocks * run->block_bytes;
    }
    /* ROMIO steps from the end of any block to the next without looking whether there is one. */
    if (starts && end < next) {
        starts[count] = next;
        lengths[count] = 0;
    }
    return count + (end < next);
}

#include "adapter/coll/describe.h"

const struct mep_span *mep_describe_spans(struct mep_workspace *workspace, const void *buffer,
                                          const struct mep_typed_blocks *blocks)
{
    struct mep_span *spans = mep_workspace_take(workspace, blocks->blocks * sizeof *spans);
    for (int i = 0; i < blocks->blocks; i++) {
        spans[i] = (struct mep_span){0};
        /* With a count of 0, MPICH has not checked the type. */
        if (!blocks->counts[i])
            continue;
        MPI_Aint unit = 1;
        if (!blocks->types)
            MPIR_Datatype_get_extent_macro(blocks->type, unit);
        spans[i] = mep_span_of(mep_shifted(buffer, blocks->displacements[i] * unit),
                               blocks->counts[i], blocks->types ? blocks->types[i] : blocks->type);
    }
    return spans;
}

const size_t *mep_describe_bounds(struct mep_workspace *workspace,
                                  const struct mep_typed_blocks *blocks, size_t element_bytes)
{
    size_t *bounds = mep_workspace_take(workspace, (blocks->blocks + 1) * sizeof *bounds);
    bounds[0] = 0;
    for (int i = 0; i < blocks->blocks; i++)
        bounds[i + 1] = bounds[i] + blocks->counts[i] * element_bytes;
    return bounds;
}

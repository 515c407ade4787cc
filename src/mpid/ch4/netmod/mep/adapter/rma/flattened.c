/* A datatype on its way to the target of a one-sided operation. */
#include "adapter/rma/window.h"

#include "datatype/describe.h"
#include "p2p/damage.h"
#include "p2p/flatten.h"
#include "p2p/typemap.h"
#include <errno.h>

/* The target works out the size and the bounds itself, and so need not trust them. */
struct flattened {
    int64_t extent;
    int32_t basic_type;
    uint32_t layout_bytes;
    char layout[];
};

_Static_assert(sizeof(struct flattened) == 16, "wire format");

/* Returns the length, and writes nothing if `flattened` is NULL. */
static size_t flatten(const MPIR_Datatype *type, struct flattened *flattened)
{
    struct mep_layout made = {0};
    const struct mep_layout *layout = mep_type_layout(type);
    if (!layout && mep_type_describe(type, &made))
        mep_die("out of memory for a datatype");
    size_t bytes =
        type->size ? mep_layout_flatten(layout ?: &made, flattened ? flattened->layout : NULL) : 0;
    if (flattened)
        *flattened = (struct flattened){type->extent, type->basic_type, (uint32_t)bytes};
    mep_layout_destroy(&made);
    return sizeof *flattened + bytes;
}

int MPIR_Typerep_flatten_size(MPIR_Datatype *datatype_ptr, int *flattened_type_size)
{
    size_t bytes = flatten(datatype_ptr, NULL);
    if (bytes > INT_MAX)
        mep_die("the target's datatype takes %zu bytes to describe, and a one-sided call can send "
                "at most %d",
                bytes, INT_MAX);
    *flattened_type_size = (int)bytes;
    return MPI_SUCCESS;
}

int MPIR_Typerep_flatten(MPIR_Datatype *datatype_ptr, void *flattened_type)
{
    flatten(datatype_ptr, flattened_type);
    return MPI_SUCCESS;
}

bool mep_type_is_known(MPI_Datatype type)
{
    return HANDLE_IS_BUILTIN(type) ? HANDLE_GET_MPI_KIND(type) == MPIR_DATATYPE &&
                                         (type & 0xff) < MPIR_DATATYPE_N_BUILTIN
                                   : MPIR_DATATYPE_IS_PREDEFINED(type);
}

/* Returns false if it is malformed. */
static bool unflatten(MPIR_Datatype *type, const struct flattened *flattened)
{
    struct mep_layout layout;
    struct mep_hull hull;
    int error = mep_layout_unflatten(flattened->layout, flattened->layout_bytes, flattened->extent,
                                     &layout, &hull);
    if (error == -EINVAL)
        return false;
    if (error || !type)
        mep_die("out of memory for a datatype");
    type->size = (MPI_Aint)layout.bytes;
    type->extent = flattened->extent;
    type->lb = type->true_lb = hull.start;
    type->ub = mep_step(hull.start, 1, flattened->extent);
    type->true_ub = hull.end;
    type->basic_type = flattened->basic_type;
    type->is_contig = !layout.elements.typemap &&
                      layout.elements.stride == (ptrdiff_t)layout.elements.block_bytes;
    type->is_committed = true;
    type->attributes = NULL;
    type->name[0] = 0;
    type->contents = NULL;
    type->flattened = NULL;
    type->typerep.handle = NULL;
    if (mep_type_adopt(type, &layout))
        mep_die("out of memory for a datatype");
    return true;
}

/* MPICH calls this for what mep_flattened_open has passed. */
int MPIR_Typerep_unflatten(MPIR_Datatype *datatype_ptr, void *flattened_type)
{
    if (!unflatten(datatype_ptr, flattened_type))
        mep_die("a peer changed its datatype while it was being read");
    return MPI_SUCCESS;
}

MPIR_Datatype *mep_flattened_open(struct mep_conn *conn, void *start, int bytes, uint64_t room)
{
    const struct flattened *flattened = start;
    mep_require(conn,
                bytes >= (int)sizeof *flattened && (uint64_t)bytes <= room &&
                    flattened->layout_bytes == bytes - sizeof *flattened,
                "its datatype is cut short");
    mep_require(conn, flattened->layout_bytes, "its datatype is empty");
    MPIR_Datatype *type = MPIR_Handle_obj_alloc(&MPIR_Datatype_mem);
    mep_require(conn, unflatten(type, flattened), "its datatype is malformed");
    MPIR_Object_set_ref(type, 1);
    return type;
}

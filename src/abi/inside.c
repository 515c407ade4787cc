#include "binding/call.h"

#include "abi/inside.h"
#include "mep_standard.h"

static int spawn_class = MPI_ERR_SPAWN;

int mep_abi_rank_in(MPI_Comm comm)
{
    const MPIR_Comm *object = mep_find_comm(comm);
    return object ? object->rank : MPI_UNDEFINED;
}

int mep_abi_peers(MPI_Comm comm)
{
    const MPIR_Comm *object = mep_find_comm(comm);
    return object ? object->remote_size : 0;
}

int mep_abi_neighbours(MPI_Comm comm, bool outgoing)
{
    MPIR_Comm *object = mep_find_comm(comm);
    int in = 0, out = 0, weighted;
    if (object && MPIR_Topology_get(object))
        MPIR_Topo_canon_nhb_count(object, &in, &out, &weighted);
    return outgoing ? out : in;
}

void mep_abi_set_spawn_class(int error_class)
{
    spawn_class = error_class;
}

int mep_hook_spawn_class(void)
{
    return spawn_class;
}

void *mep_abi_alloc(size_t count, size_t item_bytes)
{
    size_t bytes;
    return mep_alloc(__builtin_mul_overflow(count, item_bytes, &bytes) ? PTRDIFF_MAX : bytes);
}

int mep_abi_refuse(const char *function, const char *what, int limit)
{
    return mep_raise_in(function, MEP_NO_HANDLE,
                        mep_error_at(function, __LINE__, MPI_ERR_OTHER,
                                     "the standard ABI's library takes at most %d %s", limit,
                                     what));
}

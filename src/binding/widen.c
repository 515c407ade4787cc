#include "adapter/adapter.h"

#include "mep_widen.h"

MPI_Datatype mep_hook_widen(MPI_Count *count, MPI_Datatype *datatype)
{
    enum { PART = 1 << 30 };
    MPI_Aint start, extent;
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, *datatype}, whole = MPI_DATATYPE_NULL;
    if (*count < 0 || *count / PART > INT_MAX)
        *count = -1;
    if (*count <= INT_MAX || *datatype == MPI_DATATYPE_NULL ||
        PMPI_Type_get_extent(*datatype, &start, &extent) ||
        PMPI_Type_contiguous(PART, *datatype, &parts[0]))
        return MPI_DATATYPE_NULL;
    int lengths[] = {(int)(*count / PART), (int)(*count % PART)};
    MPI_Aint places[] = {0, (MPI_Aint)lengths[0] * PART * extent};
    if (!PMPI_Type_create_struct(2, lengths, places, parts, &whole))
        PMPI_Type_commit(&whole);
    PMPI_Type_free(&parts[0]);
    *count = 1;
    return *datatype = whole;
}

void mep_hook_widened(MPI_Datatype *datatype)
{
    if (*datatype != MPI_DATATYPE_NULL)
        PMPI_Type_free(datatype);
}

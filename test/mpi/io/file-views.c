/* A view or a buffer whose datatype comes from any large-count constructor selects the same items
 * as MPI_Pack does.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/check.h"

enum { ITEMS = 96, KINDS = 11, BYTES = sizeof(int) };

static MPI_Datatype make(int kind)
{
    const MPI_Count lengths[] = {2, 1, 3}, places[] = {1, 5, 9}, offsets[] = {4, 20, 36};
    const MPI_Count sizes[] = {4, 6}, parts[] = {2, 3}, starts[] = {1, 2};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT};
    MPI_Datatype type, spaced;
    MPI_Type_create_resized_c(MPI_INT, 0, 2L * BYTES, &spaced);
    switch (kind) {
        // clang-format off
    case 0: MPI_Type_dup(spaced, &type); break;
    case 1: MPI_Type_contiguous_c(5, spaced, &type); break;
    case 2: MPI_Type_vector_c(3, 2, 5, MPI_INT, &type); break;
    case 3: MPI_Type_create_hvector_c(3, 2, 28, spaced, &type); break;
    case 4: MPI_Type_indexed_c(3, lengths, places, MPI_INT, &type); break;
    case 5: MPI_Type_create_hindexed_c(3, lengths, offsets, MPI_INT, &type); break;
    case 6: MPI_Type_create_indexed_block_c(3, 2, places, MPI_INT, &type); break;
    case 7: MPI_Type_create_hindexed_block_c(3, 2, offsets, MPI_INT, &type); break;
    case 8: MPI_Type_create_struct_c(3, lengths, offsets, ints, &type); break;
    case 9: MPI_Type_create_subarray_c(2, sizes, parts, starts, MPI_ORDER_C, MPI_INT, &type); break;
        // clang-format on
    default:
        MPI_Type_create_darray_c(
            4, 1, 2, sizes, (int[]){MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC},
            (int[]){MPI_DISTRIBUTE_DFLT_DARG, 1}, (int[]){2, 2}, MPI_ORDER_C, MPI_INT, &type);
    }
    MPI_Type_free(&spaced);
    MPI_Type_commit(&type);
    return type;
}

int main(void)
{
    MPI_File file;
    start(MPI_THREAD_SINGLE);
    MPI_File_open(MPI_COMM_SELF, "file-views.data",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    for (int kind = 0; kind < KINDS; kind++) {
        MPI_Datatype type = make(kind);
        int packed[ITEMS], bytes = 0, *got = blank(sizeof packed);
        MPI_Pack(payload(0, kind), 2, type, packed, sizeof packed, &bytes, MPI_COMM_SELF);

        MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
        MPI_File_write_at(file, 0, payload(0, kind), 2, type, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, got, bytes / BYTES, MPI_INT, MPI_STATUS_IGNORE);
        expect_received(got, packed, bytes);

        MPI_File_write_at(file, 0, payload(0, kind), ITEMS, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL);
        memset(got, BLANK, bytes);
        MPI_File_read_at(file, 0, got, bytes / BYTES, MPI_INT, MPI_STATUS_IGNORE);
        expect_received(got, packed, bytes);
        free(got);
        MPI_Type_free(&type);
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}

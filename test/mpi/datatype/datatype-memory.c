/* A datatype costs memory as its description does, however many elements it has: when it is
 * committed, and in messages, collectives, one-sided calls, packing and files.
 * ranks: 2
 * configurations: shm ofi
 */
#include "../load/load.h"

enum { KINDS = 9, PACKED_BYTES = 7, SLACK_BYTES = 256 * KIB };

struct item {
    char kind;
    int id;
    short weight;
};

static MPI_Datatype item;

/* Each kind selects the first `side` items of `side` rows that are `side` + 2 long. */
static MPI_Datatype square(int kind, MPI_Count side)
{
    MPI_Count pitch = side + 2, half = side / 2, pitch_bytes = pitch * sizeof(struct item);
    MPI_Datatype bare, row, part, type;
    MPI_Type_contiguous_c(side, item, &bare);
    MPI_Type_create_resized_c(bare, 0, pitch_bytes, &row);
    MPI_Type_vector_c(half, side, pitch, item, &part);
    MPI_Count halves[] = {half, half}, rows[] = {0, half}, places[] = {0, half * pitch_bytes};
    int distributions[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
    // clang-format off
    switch (kind) {
    case 0: MPI_Type_contiguous_c(side, row, &type); break;
    case 1: MPI_Type_vector((int)side, (int)side, (int)pitch, item, &type); break;
    case 2: MPI_Type_create_hvector_c(2, 1, places[1], part, &type); break;
    case 3: MPI_Type_indexed_c(2, halves, rows, row, &type); break;
    case 4: MPI_Type_create_hindexed_block_c(2, half, places, row, &type); break;
    case 5:
        MPI_Type_create_struct_c(2, (MPI_Count[]){half, 1}, places, (MPI_Datatype[]){row, part},
                                 &type);
        break;
    case 6:
        MPI_Type_create_subarray(2, (int[]){(int)side, (int)pitch}, (int[]){(int)side, (int)side},
                                 (int[]){0, 0}, MPI_ORDER_C, item, &type);
        break;
    case 7:
        MPI_Type_create_subarray_c(3, (MPI_Count[]){pitch, half, 3}, (MPI_Count[]){side, half, 2},
                                   (MPI_Count[]){0, 0, 0}, MPI_ORDER_FORTRAN, item, &type);
        break;
    default:
        MPI_Type_create_darray_c(2, 0, 2, (MPI_Count[]){side, pitch}, distributions,
                                 (int[]){3, (int)side}, (int[]){1, 2}, MPI_ORDER_C, item, &type);
    }
    // clang-format on
    expect(MPI_Type_commit(&type), MPI_SUCCESS);
    MPI_Type_free(&bare);
    MPI_Type_free(&row);
    MPI_Type_free(&part);
    return type;
}

static void fill(struct item *items, int count)
{
    for (int i = 0; i < count; i++)
        items[i] = (struct item){(char)i, i, (short)~i};
}

/* And blanks them for the next use. */
static void expect_square(struct item *items, int side)
{
    int wrong = 0;
    for (int i = 0; i < side * (side + 2); i++) {
        wrong += i % (side + 2) < side
                     ? items[i].kind != (char)i || items[i].id != i || items[i].weight != (short)~i
                     : !is_blank(&items[i], sizeof *items);
    }
    expect(wrong, 0);
    memset(items, BLANK, side * (side + 2) * sizeof *items);
}

/* Of a million million items, a short message or access touches only the first. */
static void vast(int kind, MPI_File file)
{
    enum { FEW = 5 };
    struct item out[FEW], in[FEW] = {0};
    long before = peak_mib();
    MPI_Datatype type = square(kind, 1 << 20);
    fill(out, FEW);
    MPI_Sendrecv(out, FEW, item, 0, 0, in, 1, type, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    expect(in[FEW - 1].id, FEW - 1);
    for (int external = 0; external < 2; external++) {
        MPI_Offset place;
        expect(MPI_File_set_view(file, 0, item, type, external ? "external32" : "native",
                                 MPI_INFO_NULL),
               MPI_SUCCESS);
        MPI_File_write_at(file, 0, out, FEW, item, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 1, in, 1, item, MPI_STATUS_IGNORE);
        expect(in[0].weight, ~1);
        MPI_File_get_byte_offset(file, (1LL << 39) + 1, &place);
        expect(external || place == ((1LL << 39) + (1 << 20) + 1) * (long)sizeof *in, true);
    }
    /* A word for each row would take 8 MiB. */
    expect_below(peak_mib() - before, 6);
    MPI_Type_free(&type);
}

enum { SIDE = 300, ITEMS = SIDE * (SIDE + 2) };
static struct item out[ITEMS], in[ITEMS];
static char packed[ITEMS * PACKED_BYTES];

static void use(MPI_Datatype type, MPI_Win window)
{
    MPI_Aint external = 0;
    MPI_Sendrecv(out, 1, type, 1 - rank, 0, in, 1, type, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    expect_square(in, SIDE);
    MPI_Bcast(rank ? in : out, 1, type, 0, MPI_COMM_WORLD);
    if (rank)
        expect_square(in, SIDE);
    MPI_Pack(out, 1, type, packed, sizeof packed, &(int){0}, MPI_COMM_SELF);
    MPI_Unpack(packed, sizeof packed, &(int){0}, in, 1, type, MPI_COMM_SELF);
    expect_square(in, SIDE);
    MPI_Pack_external("external32", out, 1, type, packed, sizeof packed, &external);
    MPI_Unpack_external("external32", packed, external, &(MPI_Aint){0}, in, 1, type);
    expect_square(in, SIDE);
    MPI_Win_fence(0, window);
    MPI_Put(out, 1, type, 1 - rank, 0, 1, type, window);
    MPI_Win_fence(0, window);
    expect_square(in, SIDE);
}

/* One variable of five on a grid, at the target of an accumulate. */
static void accumulate(void)
{
    enum { EDGE = 128, CELLS = EDGE * EDGE * EDGE };
    unsigned char(*grid)[5] = allocate(CELLS, 5), *terms = allocate(CELLS, 1);
    MPI_Datatype variable;
    MPI_Win window;
    memset(grid, 1, CELLS * sizeof *grid);
    memcpy(terms, payload(0, 0), CELLS);
    MPI_Win_create(grid, CELLS * sizeof *grid, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    long before = peak_mib();
    MPI_Type_create_subarray(4, (int[]){EDGE, EDGE, EDGE, 5}, (int[]){EDGE, EDGE, EDGE, 1},
                             (int[]){0, 0, 0, 2}, MPI_ORDER_C, MPI_UNSIGNED_CHAR, &variable);
    MPI_Type_commit(&variable);
    MPI_Win_fence(0, window);
    MPI_Accumulate(terms, CELLS, MPI_UNSIGNED_CHAR, 1 - rank, 0, 1, variable, MPI_BXOR, window);
    MPI_Win_fence(0, window);
    /* A list of the blocks would take 32 MiB. */
    expect_below(peak_mib() - before, 16);
    int wrong = 0;
    for (int i = 0; i < CELLS; i++)
        wrong += grid[i][2] != (terms[i] ^ 1) || grid[i][1] != 1 || grid[i][3] != 1;
    expect(wrong, 0);
    MPI_Type_free(&variable);
    MPI_Win_free(&window);
    free(grid);
    free(terms);
}

int main(void)
{
    MPI_File file;
    MPI_Win window;
    char name[32];
    start(MPI_THREAD_SINGLE);
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){0, 4, 8},
                           (MPI_Datatype[]){MPI_CHAR, MPI_INT, MPI_SHORT}, &item);
    MPI_Type_commit(&item);
    snprintf(name, sizeof name, "items.%d", rank);
    expect(MPI_File_open(MPI_COMM_SELF, name,
                         MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                         &file),
           MPI_SUCCESS);
    for (int kind = 0; kind < KINDS; kind++)
        vast(kind, file);
    MPI_File_close(&file);
    accumulate();

    fill(out, ITEMS);
    memset(in, BLANK, sizeof in);
    MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int kind = 0; kind < KINDS; kind++) {
        MPI_Datatype type = square(kind, SIDE);
        use(type, window);
        /* What a datatype has come to hold shows when it is freed. */
        long before = heap_bytes();
        MPI_Type_free(&type);
        expect_below(before - heap_bytes(), SLACK_BYTES);
    }
    MPI_Win_free(&window);
    MPI_Type_free(&item);
    return MPI_Finalize();
}

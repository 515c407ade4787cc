/* MPI_Comm_split, MPI_Comm_split_type and MPI_Comm_create make a working intercommunicator of
 * every subset of another, although its processes have used different context ids before.
 * ranks: 5
 * configurations: shm mixed
 */
#include "../../support/check.h"

enum { RANKS = 5, LOW_SIDE = 0x03, HIGH_SIDE = 0x1c };

static void check_and_free(MPI_Comm part, int subset)
{
    int remote = subset & (1 << rank & LOW_SIDE ? HIGH_SIDE : LOW_SIDE), mine = 1 << rank, sum;
    expect(part != MPI_COMM_NULL, (subset & mine) && remote);
    if (part == MPI_COMM_NULL)
        return;
    MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, part);
    expect(sum, remote);

    MPI_Comm merged;
    MPI_Intercomm_merge(part, 0, &merged);
    MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, merged);
    expect(sum, subset);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&part);
}

static MPI_Comm create_part(MPI_Comm inter, int subset, int first_of_side)
{
    MPI_Group side, chosen;
    MPI_Comm part;
    int members, ranks[RANKS], count = 0;
    MPI_Comm_size(inter, &members);
    for (int i = 0; i < members; i++)
        if (subset & 1 << (first_of_side + i))
            ranks[count++] = i;
    MPI_Comm_group(inter, &side);
    MPI_Group_incl(side, count, ranks, &chosen);
    MPI_Comm_create(inter, chosen, &part);
    MPI_Group_free(&chosen);
    MPI_Group_free(&side);
    return part;
}

/* The part holds the chosen processes of the caller's node. */
static void check_split_by_node(MPI_Comm inter, int subset)
{
    MPI_Comm node, part;
    MPI_Info hints;
    int mine = 1 << rank, neighbours;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(&mine, &neighbours, 1, MPI_INT, MPI_SUM, node);
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "mpi_assert_no_any_tag", "true");
    int type = subset & mine ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED;
    MPI_Comm_split_type(inter, type, 0, hints, &part);
    check_and_free(part, subset & neighbours);
    MPI_Info_free(&hints);
    MPI_Comm_free(&node);
}

int main(void)
{
    MPI_Comm side, inter, part, own[RANKS];
    start(MPI_THREAD_MULTIPLE);
    expect(size, RANKS);
    bool low = 1 << rank & LOW_SIDE;
    MPI_Comm_split(MPI_COMM_WORLD, low, 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, low ? 2 : 0, 0, &inter);
    for (int i = 0; i < rank; i++)
        own[i] = duplicate(MPI_COMM_SELF);

    for (int subset = 0; subset < 1 << RANKS; subset++) {
        bool chosen = subset & 1 << rank;
        MPI_Comm_split(inter, chosen ? 0 : MPI_UNDEFINED, -rank, &part);
        check_and_free(part, subset);
        /* A colour that the other side lacks leaves a process out too. */
        MPI_Comm_split(inter, chosen ? 0 : 1 + low, 0, &part);
        check_and_free(part, subset);
        check_and_free(create_part(inter, subset, low ? 0 : 2), subset);
        check_split_by_node(inter, subset);
    }

    for (int i = 0; i < rank; i++)
        MPI_Comm_free(&own[i]);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&side);
    return MPI_Finalize();
}

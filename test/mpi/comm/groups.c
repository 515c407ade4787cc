/* Operations on random groups agree with plain lists, where the processes are of two jobs and so
 * share their ranks in MPI_COMM_WORLD.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/check.h"

enum { CHILDREN = 2, MEMBERS = 2 + CHILDREN, ROUNDS = 500, COMMUNICATORS = 8 };

/* Of ranks in `everyone`. */
struct list {
    int count, ranks[MEMBERS];
};

static MPI_Comm everyone;
static MPI_Group whole;
static int me;
static uint64_t seed = 14;

static int place_in(const struct list *list, int member)
{
    for (int i = 0; i < list->count; i++)
        if (list->ranks[i] == member)
            return i;
    return MPI_UNDEFINED;
}

static struct list random_list(void)
{
    struct list list = {0};
    for (int draws = (int)(next_random(&seed) % (2 * MEMBERS)); draws > 0; draws--) {
        int member = (int)(next_random(&seed) % MEMBERS);
        if (place_in(&list, member) == MPI_UNDEFINED)
            list.ranks[list.count++] = member;
    }
    return list;
}

/* `start`, and then the members of `from` that are in `other`, or those that are not. */
static struct list extend(struct list start, struct list from, struct list other, bool inside)
{
    for (int i = 0; i < from.count; i++)
        if ((place_in(&other, from.ranks[i]) != MPI_UNDEFINED) == inside)
            start.ranks[start.count++] = from.ranks[i];
    return start;
}

static MPI_Group group_of(struct list list)
{
    MPI_Group group;
    MPI_Group_incl(whole, list.count, list.ranks, &group);
    return group;
}

/* Frees the group. */
static void expect_group(MPI_Group group, struct list list)
{
    int number, relation;
    MPI_Group_size(group, &number);
    expect(number, list.count);
    MPI_Group_rank(group, &number);
    expect(number, place_in(&list, me));
    for (int member = 0; member < MEMBERS; member++) {
        MPI_Group_translate_ranks(whole, 1, &member, group, &number);
        expect(number, place_in(&list, member));
    }
    MPI_Group_translate_ranks(whole, 1, &(int){MPI_PROC_NULL}, group, &number);
    expect(number, MPI_PROC_NULL);

    MPI_Group expected = group_of(list);
    MPI_Group_compare(group, expected, &relation);
    expect(relation, MPI_IDENT);
    MPI_Group_free(&expected);
    MPI_Group_free(&group);
}

static void combine(struct list a, struct list b)
{
    MPI_Group first = group_of(a), second = group_of(b), result;
    MPI_Group_union(first, second, &result);
    expect_group(result, extend(a, b, a, false));
    MPI_Group_intersection(first, second, &result);
    expect_group(result, extend((struct list){0}, a, b, true));
    MPI_Group_difference(first, second, &result);
    expect_group(result, extend((struct list){0}, a, b, false));
    expect_group(first, a);
    expect_group(second, b);
}

static void communicate(struct list list, bool members_only)
{
    MPI_Group group = group_of(list);
    MPI_Comm comm;
    int gathered[MEMBERS];
    if (members_only)
        MPI_Comm_create_group(everyone, group, 0, &comm);
    else
        MPI_Comm_create(everyone, group, &comm);
    MPI_Group_free(&group);
    expect(comm == MPI_COMM_NULL, place_in(&list, me) == MPI_UNDEFINED);
    if (comm == MPI_COMM_NULL)
        return;
    MPI_Allgather(&me, 1, MPI_INT, gathered, 1, MPI_INT, comm);
    expect(memcmp(gathered, list.ranks, list.count * sizeof me), 0);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    bool child = argc > 1;
    MPI_Comm family;
    MPI_Group own_job;
    start(MPI_THREAD_SINGLE);
    if (child)
        MPI_Comm_get_parent(&family);
    else
        MPI_Comm_spawn(argv[0], (char *[]){"child", NULL}, CHILDREN, MPI_INFO_NULL, 0,
                       MPI_COMM_WORLD, &family, MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(family, child, &everyone);
    MPI_Comm_group(everyone, &whole);
    MPI_Comm_rank(everyone, &me);

    MPI_Comm_group(MPI_COMM_WORLD, &own_job);
    expect_group(own_job, (struct list){2, {2 * child, 2 * child + 1}});
    for (int round = 0; round < ROUNDS; round++) {
        struct list first = random_list();
        combine(first, random_list());
        if (round < COMMUNICATORS)
            communicate(first, round % 2);
    }
    MPI_Comm_free(&everyone);
    MPI_Comm_disconnect(&family);
    return MPI_Finalize();
}

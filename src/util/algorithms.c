#include "util/algorithms.h"

#include "util/parse.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { TAKES_ALL = MEP_TAKES_DEGREE | MEP_TAKES_SENDERS | MEP_TAKES_SEGMENT };

const struct mep_algorithm_row mep_algorithm_table[MEP_ALGORITHMS] = {
    [MEP_BY_DEFAULT] = {"auto", "what the tuning file or else MEP's own table says", 0},
    [MEP_SHM] = {"shm", "on a node: each rank reads the others' data from shared memory", 0},
    [MEP_SHM_TREE] = {"shm_tree", "on a node: along a tree of its caches and NUMA nodes", 0},
    [MEP_SHM_SPLIT] = {"shm_split", "on a node: each rank reduces a part", 0},
    [MEP_CMA] = {"cma", "on a node: straight between the ranks' buffers", 0},
    [MEP_ADAPTIVE] = {"adaptive", "on a node: CMA or shared memory, whichever proves faster", 0},
    [MEP_LEADER] = {"leader", "one rank of each node talks to the other nodes",
                    MEP_TAKES_DEGREE | MEP_TAKES_SEGMENT},
    [MEP_PIPELINE] = {"pipeline", "several ranks of each node do, and reduce while data travels",
                      MEP_TAKES_SENDERS | MEP_TAKES_SEGMENT},
    [MEP_FLAT] = {"flat", "the ranks of the root's node send to all other nodes",
                  MEP_TAKES_SENDERS | MEP_TAKES_SEGMENT},
    [MEP_KNOMIAL] = {"knomial", "the ranks of each node send to its children in a k-nomial tree",
                     TAKES_ALL},
    [MEP_KNARY] = {"knary", "the same in a tree where a node has k children", TAKES_ALL},
    [MEP_THYME] = {"thyme", "leader, flat, knomial or knary, from a table", 0},
    [MEP_RING] = {"ring", "each block goes round all ranks, node by node", 0},
    [MEP_BINOMIAL] = {"binomial", "along a binomial tree of all ranks", 0},
    [MEP_BRUCKS] = {"brucks", "Bruck's, among all ranks", 0},
    [MEP_PAIRWISE] = {"pairwise", "each block straight to its rank", MEP_TAKES_DEGREE},
    [MEP_RECURSIVE_DOUBLING] = {"recursive_doubling", "all ranks exchange whole vectors", 0},
    [MEP_RECURSIVE_HALVING] = {"recursive_halving",
                               "all ranks split the vector, and gather results", 0},
};

/* MPICH's names for what MEP does not have. They serve the collectives that have the nearest. */
static const struct {
    const char *name;
    enum mep_algorithm nearest;
} synonyms[] = {
    {"mpich", MEP_BY_DEFAULT},
    {"nb", MEP_BY_DEFAULT},
    {"smp", MEP_LEADER},
    {"dissemination", MEP_RECURSIVE_DOUBLING},
    {"linear", MEP_PAIRWISE},
    {"scattered", MEP_PAIRWISE},
    {"pairwise_sendrecv_replace", MEP_PAIRWISE},
    {"noncommutative", MEP_RECURSIVE_HALVING},
    {"recursive_doubling", MEP_BRUCKS},
    {"reduce_scatter_allgather", MEP_RECURSIVE_HALVING},
    {"reduce_scatter_gather", MEP_RECURSIVE_HALVING},
    {"scatter_recursive_doubling_allgather", MEP_KNARY},
    {"scatter_ring_allgather", MEP_KNARY},
};

#define ON_NODE MEP_SHM, MEP_CMA, MEP_ADAPTIVE

// clang-format off
const struct mep_collective_row mep_collective_table[MEP_COLLECTIVES] = {
    [MEP_BARRIER] = {"barrier", "MEP_ADJUST_BARRIER", false,
        {MEP_SHM, MEP_SHM_TREE, MEP_LEADER, MEP_RECURSIVE_DOUBLING},
        {MEP_RECURSIVE_DOUBLING, MEP_RECURSIVE_DOUBLING, MEP_LEADER, MEP_LEADER, MEP_RECURSIVE_DOUBLING,
         MEP_LEADER, MEP_SHM, MEP_SHM_TREE, MEP_SHM_TREE}, 11},
    [MEP_BCAST] = {"bcast", "MEP_ADJUST_BCAST", true,
        {ON_NODE, MEP_SHM_TREE, MEP_LEADER, MEP_FLAT, MEP_KNOMIAL, MEP_KNARY, MEP_THYME, MEP_BINOMIAL},
        {MEP_BINOMIAL, MEP_KNARY, MEP_KNARY, MEP_LEADER, MEP_LEADER, MEP_LEADER, MEP_KNARY,
         MEP_KNOMIAL, MEP_FLAT, MEP_KNOMIAL, MEP_KNARY, MEP_SHM_TREE, MEP_SHM_TREE, MEP_SHM_TREE}, 22},
    [MEP_GATHER] = {"gather", "MEP_ADJUST_GATHER", true,
        {ON_NODE, MEP_SHM_TREE, MEP_LEADER, MEP_BINOMIAL, MEP_PAIRWISE},
        {MEP_BINOMIAL, MEP_LEADER, MEP_ADAPTIVE, MEP_BINOMIAL}, 5},
    [MEP_GATHERV] = {"gatherv", "MEP_ADJUST_GATHERV", false,
        {ON_NODE, MEP_SHM_TREE, MEP_LEADER, MEP_PAIRWISE},
        {MEP_PAIRWISE, MEP_LEADER, MEP_PAIRWISE}, 4},
    [MEP_SCATTER] = {"scatter", "MEP_ADJUST_SCATTER", true,
        {ON_NODE, MEP_SHM_TREE, MEP_LEADER, MEP_BINOMIAL, MEP_PAIRWISE},
        {MEP_BINOMIAL, MEP_LEADER, MEP_ADAPTIVE}, 5},
    [MEP_SCATTERV] = {"scatterv", "MEP_ADJUST_SCATTERV", false,
        {ON_NODE, MEP_SHM_TREE, MEP_LEADER, MEP_PAIRWISE},
        {MEP_PAIRWISE, MEP_LEADER}, 4},
    [MEP_ALLGATHER] = {"allgather", "MEP_ADJUST_ALLGATHER", true,
        {ON_NODE, MEP_SHM_TREE, MEP_LEADER, MEP_RING, MEP_BRUCKS, MEP_PAIRWISE},
        {MEP_BRUCKS, MEP_BRUCKS, MEP_RING, MEP_LEADER, MEP_BRUCKS}, 6},
    [MEP_ALLGATHERV] = {"allgatherv", "MEP_ADJUST_ALLGATHERV", true,
        {ON_NODE, MEP_SHM_TREE, MEP_LEADER, MEP_RING, MEP_BRUCKS, MEP_PAIRWISE},
        {MEP_BRUCKS, MEP_BRUCKS, MEP_RING, MEP_LEADER}, 5},
    [MEP_ALLTOALL] = {"alltoall", "MEP_ADJUST_ALLTOALL", true,
        {ON_NODE, MEP_SHM_TREE, MEP_LEADER, MEP_BRUCKS, MEP_PAIRWISE},
        {MEP_BRUCKS, MEP_PAIRWISE, MEP_PAIRWISE, MEP_ADAPTIVE}, 18},
    [MEP_ALLTOALLV] = {"alltoallv", "MEP_ADJUST_ALLTOALLV", false,
        {ON_NODE, MEP_SHM_TREE, MEP_LEADER, MEP_PAIRWISE},
        {MEP_PAIRWISE, MEP_ADAPTIVE}, 9},
    [MEP_ALLTOALLW] = {"alltoallw", "MEP_ADJUST_ALLTOALLW", false,
        {ON_NODE, MEP_SHM_TREE, MEP_LEADER, MEP_PAIRWISE},
        {MEP_PAIRWISE}, 6},
    [MEP_REDUCE] = {"reduce", "MEP_ADJUST_REDUCE", true,
        {ON_NODE, MEP_SHM_TREE, MEP_SHM_SPLIT, MEP_LEADER, MEP_PIPELINE, MEP_BINOMIAL,
         MEP_RECURSIVE_HALVING},
        {MEP_LEADER, MEP_BINOMIAL, MEP_LEADER, MEP_LEADER, MEP_RECURSIVE_HALVING, MEP_PIPELINE,
         MEP_BINOMIAL, MEP_SHM, MEP_SHM_TREE, MEP_SHM_TREE, MEP_SHM_TREE}, 19},
    [MEP_ALLREDUCE] = {"allreduce", "MEP_ADJUST_ALLREDUCE", true,
        {ON_NODE, MEP_SHM_TREE, MEP_SHM_SPLIT, MEP_LEADER, MEP_PIPELINE, MEP_RECURSIVE_DOUBLING,
         MEP_RECURSIVE_HALVING},
        {MEP_RECURSIVE_DOUBLING, MEP_RECURSIVE_HALVING, MEP_LEADER, MEP_LEADER, MEP_LEADER,
         MEP_LEADER, MEP_PIPELINE, MEP_PIPELINE, MEP_RECURSIVE_DOUBLING, MEP_SHM, MEP_SHM_TREE,
         MEP_SHM_TREE}, 32},
    [MEP_REDUCE_SCATTER] = {"reduce_scatter", "MEP_ADJUST_REDUCE_SCATTER", true,
        {ON_NODE, MEP_LEADER, MEP_PIPELINE, MEP_PAIRWISE, MEP_RECURSIVE_DOUBLING, MEP_RECURSIVE_HALVING},
        {MEP_RECURSIVE_HALVING, MEP_PAIRWISE, MEP_RECURSIVE_DOUBLING, MEP_LEADER, MEP_SHM}, 6},
    [MEP_REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", "MEP_ADJUST_REDUCE_SCATTER_BLOCK", true,
        {ON_NODE, MEP_LEADER, MEP_PIPELINE, MEP_PAIRWISE, MEP_RECURSIVE_DOUBLING, MEP_RECURSIVE_HALVING},
        {MEP_BY_DEFAULT}, 4},
    [MEP_SCAN] = {"scan", "MEP_ADJUST_SCAN", true,
        {MEP_SHM, MEP_LEADER, MEP_RECURSIVE_DOUBLING},
        {MEP_RECURSIVE_DOUBLING, MEP_LEADER}, 3},
    [MEP_EXSCAN] = {"exscan", "MEP_ADJUST_EXSCAN", true,
        {MEP_SHM, MEP_LEADER, MEP_RECURSIVE_DOUBLING},
        {MEP_RECURSIVE_DOUBLING, MEP_LEADER}, 3},
};
// clang-format on

int mep_collective_find(const char *name)
{
    int collective = MEP_COLLECTIVES - 1;
    while (collective >= 0 && mep_parse_choice(name, mep_collective_table[collective].name) != 0)
        collective--;
    return collective;
}

static bool offers(const struct mep_collective_row *row, enum mep_algorithm algorithm)
{
    for (size_t i = 0; i < MEP_MOST_ALGORITHMS; i++) {
        if (row->algorithms[i] == algorithm)
            return true;
    }
    return false;
}

static int parse_algorithm(const struct mep_collective_row *row, const char *text,
                           enum mep_algorithm *algorithm, struct mep_problem *problem)
{
    int64_t number = mep_parse_count(text);
    *algorithm =
        number > 0 && number <= MEP_MOST_NUMBERS ? row->numbered[number - 1] : MEP_BY_DEFAULT;
    if ((number >= 0 && number <= row->last_number) || mep_parse_choice(text, "auto") == 0)
        return 0;

    char names[MEP_MESSAGE_BYTES] = "auto";
    for (size_t i = 0; i < MEP_MOST_ALGORITHMS && (*algorithm = row->algorithms[i]); i++) {
        const char *name = mep_algorithm_table[*algorithm].name;
        if (mep_parse_choice(text, name) == 0)
            return 0;
        snprintf(names + strlen(names), sizeof names - strlen(names), ", %s", name);
    }
    for (size_t i = 0; i < sizeof synonyms / sizeof synonyms[0]; i++) {
        *algorithm = synonyms[i].nearest;
        if (mep_parse_choice(text, synonyms[i].name) == 0 && offers(row, *algorithm))
            return 0;
    }
    return mep_problem_set(problem, -EINVAL,
                           "%s has no algorithm \"%.40s\"; use %s or a number up to %d", row->name,
                           text, names, row->last_number);
}

static int parse_parameter(char *text, struct mep_choice *choice, struct mep_problem *problem)
{
    static const struct {
        const char *name, *allowed;
        int64_t least, most;
    } parameters[] = {{"k", "a number from 2 to 1024", 2, 1024},
                      {"senders", "a number from 1 to 512", 1, 512},
                      {"segment", "a size from 64 to 64M", 64, 64 << 20}};
    uint32_t *fields[] = {&choice->degree, &choice->senders, &choice->segment_bytes};
    const struct mep_algorithm_row *row = &mep_algorithm_table[choice->algorithm];

    const char *name = strsep(&text, "=");
    int which = mep_parse_choice(name, "k,senders,segment");
    if (which < 0 || !(row->parameters >> which & 1))
        return mep_problem_set(problem, -EINVAL, "%s has no parameter \"%.40s\"", row->name, name);
    int64_t value = text ? mep_parse_bytes(text) : -1;
    if (value < parameters[which].least || value > parameters[which].most)
        return mep_problem_set(problem, -EINVAL, "%s must be %s", parameters[which].name,
                               parameters[which].allowed);
    *fields[which] = (uint32_t)value;
    return 0;
}

int mep_choice_parse(enum mep_collective collective, const char *text, struct mep_choice *choice,
                     struct mep_problem *problem)
{
    char copy[MEP_CHOICE_BYTES], *rest = copy;
    *choice = (struct mep_choice){0};
    if (!mep_parse_trim(text, copy, sizeof copy))
        return mep_problem_set(problem, -EINVAL, "\"%.40s...\" is too long for an algorithm", text);
    int error = parse_algorithm(&mep_collective_table[collective], strsep(&rest, "/"),
                                &choice->algorithm, problem);
    while (!error && rest)
        error = parse_parameter(strsep(&rest, "/"), choice, problem);
    return error;
}

static void append(char text[MEP_CHOICE_BYTES], const char *name, uint32_t value)
{
    if (value)
        snprintf(text + strlen(text), MEP_CHOICE_BYTES - strlen(text), "/%s=%u", name, value);
}

const char *mep_choice_text(const struct mep_choice *choice, char text[MEP_CHOICE_BYTES])
{
    snprintf(text, MEP_CHOICE_BYTES, "%s", mep_algorithm_table[choice->algorithm].name);
    append(text, "k", choice->degree);
    append(text, "senders", choice->senders);
    append(text, "segment", choice->segment_bytes);
    return text;
}

#include "tune.h"

#include "mep_tune.h"
#include "util/system.h"
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { FIRST_BYTES = 8, STEP = 4, MOST_LENGTHS = 16, MOST_CANDIDATES = 64 };

/* An algorithm must beat the one before it by this much, or noise would fill the file. */
#define MARGIN 1.05

struct search {
    const struct group *group;
    enum mep_collective collective;
    unsigned length_count, candidate_count;
    struct mep_choice candidates[MOST_CANDIDATES];
    /* INFINITY where the algorithm does not serve. */
    double seconds[MOST_LENGTHS][MOST_CANDIDATES];
    /* What MEP takes by itself. */
    double usual_s[MOST_LENGTHS];
    char usual[MOST_LENGTHS][MEP_CHOICE_BYTES];
};

static size_t length_at(unsigned index)
{
    size_t bytes = FIRST_BYTES;
    while (index--)
        bytes *= STEP;
    return bytes;
}

static void add(struct search *search, struct mep_choice choice)
{
    if (search->candidate_count < MOST_CANDIDATES)
        search->candidates[search->candidate_count++] = choice;
}

static void add_segments(struct search *search, struct mep_choice choice)
{
    add(search, choice);
    if (choice.algorithm != MEP_KNARY && choice.algorithm != MEP_PIPELINE)
        return;
    uint32_t least = choice.algorithm == MEP_KNARY ? 8 << 10 : 128 << 10;
    for (choice.segment_bytes = least; choice.segment_bytes <= 4 * least; choice.segment_bytes *= 4)
        add(search, choice);
}

/* With each degree and number of senders that can make a difference on these ranks. */
static void add_variants(struct search *search, enum mep_algorithm algorithm)
{
    struct mep_shape shape = search->group->shape;
    for (uint32_t window = 2; algorithm == MEP_PAIRWISE && window < mep_min(shape.ranks - 1, 32);
         window *= 4)
        add(search, (struct mep_choice){algorithm, window, 0, 0});
    unsigned takes = mep_algorithm_table[algorithm].parameters;
    bool has_degree = takes & MEP_TAKES_DEGREE && search->collective == MEP_BCAST;
    uint32_t most_degree = !has_degree ? 2 : algorithm == MEP_KNOMIAL ? 32 : 8;
    uint32_t most_senders = takes & MEP_TAKES_SENDERS ? shape.ranks_per_node : 0;
    for (uint32_t degree = 2; degree <= most_degree && degree < 2 * shape.nodes + 1; degree *= 2) {
        add_segments(search, (struct mep_choice){algorithm, has_degree ? degree : 0, 0, 0});
        for (uint32_t senders = algorithm == MEP_KNOMIAL ? 2 : 1;
             senders < most_senders && senders <= 16; senders *= 4)
            add(search, (struct mep_choice){algorithm, has_degree ? degree : 0, senders, 0});
    }
}

static void list_candidates(struct search *search)
{
    const enum mep_algorithm *algorithms = mep_collective_table[search->collective].algorithms;
    bool one_node = search->group->shape.nodes == 1;
    for (unsigned i = 0; i < MEP_MOST_ALGORITHMS && algorithms[i]; i++) {
        bool suits =
            algorithms[i] >= MEP_RING || mep_algorithm_is_on_node(algorithms[i]) == one_node;
        if (suits && algorithms[i] != MEP_THYME)
            add_variants(search, algorithms[i]);
    }
}

/* Sets `served` to the algorithm that did the calls. */
static double try_algorithm(const struct search *search, const char *algorithm, size_t bytes,
                            double budget_s, char served[MEP_CHOICE_BYTES])
{
    char key[MPI_MAX_INFO_KEY];
    int found;
    MPI_Info info;
    snprintf(key, sizeof key, "mep_adjust_%s", mep_collective_table[search->collective].name);
    MPI_Info_create(&info);
    MPI_Info_set(info, key, algorithm);
    MPI_Comm_set_info(search->group->comm, info);
    MPI_Info_free(&info);
    double seconds = time_collective(search->group, search->collective, bytes, budget_s);
    MPI_Comm_get_info(search->group->comm, &info);
    MPI_Info_get(info, "mep_algorithm", MEP_CHOICE_BYTES - 1, served, &found);
    MPI_Info_free(&info);
    return seconds;
}

static void measure_length(struct search *search, unsigned index, double budget_s)
{
    size_t bytes = length_at(index);
    search->usual_s[index] = try_algorithm(search, "auto", bytes, budget_s, search->usual[index]);
    for (unsigned i = 0; i < search->candidate_count; i++) {
        char name[MEP_CHOICE_BYTES], served[MEP_CHOICE_BYTES] = "";
        double seconds = try_algorithm(search, mep_choice_text(&search->candidates[i], name), bytes,
                                       budget_s, served);
        search->seconds[index][i] = strcmp(name, served) ? INFINITY : seconds;
        if (!strcmp(name, search->usual[index]))
            search->usual_s[index] = search->seconds[index][i] =
                fmin(seconds, search->usual_s[index]);
    }
}

/* Its time over the usual one, as a geometric mean over the lengths from `first` up to `end`. */
static double score(const struct search *search, unsigned candidate, unsigned first, unsigned end)
{
    double sum = 0;
    for (unsigned index = first; index < end; index++)
        sum += log(search->seconds[index][candidate] / search->usual_s[index]);
    return exp(sum / (end - first));
}

/* The name of the winner for those lengths. */
static const char *best_for(const struct search *search, unsigned first, unsigned end, bool thyme,
                            char name[MEP_CHOICE_BYTES], double *gain)
{
    double best = 1 / MARGIN;
    *gain = 1;
    snprintf(name, MEP_CHOICE_BYTES, "%s", search->usual[first]);
    for (unsigned i = 0; i < search->candidate_count; i++) {
        double ratio = score(search, i, first, end);
        if (ratio < best && (!thyme || search->candidates[i].algorithm < MEP_THYME)) {
            best = ratio;
            *gain = 1 / ratio;
            mep_choice_text(&search->candidates[i], name);
        }
    }
    return name;
}

static const char *range_text(struct mep_rule_range range, char text[48])
{
    if (range.most == UINT64_MAX)
        snprintf(text, 48, range.least ? "%" PRIu64 "-" : "*", range.least);
    else if (range.least == range.most)
        snprintf(text, 48, "%" PRIu64, range.least);
    else
        snprintf(text, 48, "%" PRIu64 "-%" PRIu64, range.least, range.most);
    return text;
}

/* A rule ends halfway to the next length, on a logarithmic scale. Lengths well beyond the last are
 * left to MEP's own table. */
static void write_rules(const struct search *search, bool thyme, FILE *file)
{
    const struct mep_collective_row *row = &mep_collective_table[search->collective];
    for (unsigned first = 0, end; first < search->length_count; first = end) {
        char name[MEP_CHOICE_BYTES], next[MEP_CHOICE_BYTES], ranges[3][48];
        double gain, most_gain;
        end = row->sized ? first + 1 : search->length_count;
        best_for(search, first, end, thyme, name, &most_gain);
        for (; end < search->length_count &&
               !strcmp(name, best_for(search, end, end + 1, thyme, next, &gain));
             end++)
            most_gain = fmax(most_gain, gain);
        struct mep_rule_range bytes = {first ? length_at(first) / 2 : 0, length_at(end) / 2 - 1};
        fprintf(file, "%-20s %-7s %-7s %-17s %s", thyme ? "thyme" : row->name,
                range_text(search->group->nodes, ranges[0]),
                range_text(search->group->ranks_per_node, ranges[1]),
                range_text(row->sized ? bytes : MEP_ANY_RANGE, ranges[2]), name);
        fprintf(file, most_gain > 1 ? "  # up to %.2f times as fast as MEP's choice\n" : "\n",
                most_gain);
    }
}

void search_algorithms(const struct group *group, enum mep_collective collective,
                       const struct options *options, FILE *file)
{
    struct search search = {.group = group, .collective = collective};
    list_candidates(&search);
    size_t most_bytes = collective == MEP_BARRIER ? FIRST_BYTES : options->most_bytes;
    while (length_at(search.length_count) <= most_bytes &&
           buffers_prepare(group, collective, length_at(search.length_count)))
        measure_length(&search, search.length_count++, options->cell_s);
    if (file)
        write_rules(&search, false, file);
    if (file && collective == MEP_BCAST && group->shape.nodes > 1)
        write_rules(&search, true, file);
}

/* The longest eager message. One length at which rendezvous wins may be noise; two are not. */
static uint64_t find_threshold(bool within_node, int peer, double budget_s)
{
    enum { LEAST = 1 << 10, MOST = 256 << 10 };
    size_t threshold = LEAST;
    for (size_t bytes = 2 * LEAST, losses = 0; bytes <= MOST && losses < 2; bytes *= 2) {
        mep_tune_set_threshold(within_node, bytes);
        double eager_s = time_message(peer, bytes, budget_s);
        mep_tune_set_threshold(within_node, bytes - 1);
        losses = eager_s > MARGIN * time_message(peer, bytes, budget_s) ? losses + 1 : 0;
        threshold = losses ? threshold : bytes;
    }
    return threshold;
}

void search_threshold(bool within_node, int peer, const struct options *options, FILE *file)
{
    int rank;
    uint64_t threshold = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 || rank == peer)
        threshold = find_threshold(within_node, rank ? 0 : peer, 3 * options->cell_s);
    MPI_Bcast(&threshold, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    /* The algorithms are timed under the threshold that they will run with. */
    mep_tune_set_threshold(within_node, threshold);
    if (file)
        fprintf(file, "set %s %" PRIu64 "K\n",
                within_node ? "MEP_SHM_EAGER_THRESHOLD" : "MEP_EAGER_THRESHOLD", threshold >> 10);
}

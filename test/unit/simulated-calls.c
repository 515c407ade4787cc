#include "simulated-calls.h"

#include <stdlib.h>

enum { WORD = sizeof(uint64_t) };

static uint64_t mix(uint64_t seed, uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t value =
        seed + a * 0x9e3779b97f4a7c15 + b * 0xbf58476d1ce4e5b9 + c * 0x94d049bb133111eb;
    value = (value ^ value >> 29) * 0xd6e8feb86659fd93;
    return value ^ value >> 32;
}

/* ---- Reductions ---- */

/* A word is the map x -> ax + b with an odd a, and such maps do not commute. */
static uint64_t combine(bool keeps_order, uint64_t left, uint64_t right)
{
    uint32_t a = (uint32_t)(left >> 32) | 1;
    if (!keeps_order)
        return left + right;
    return (uint64_t)(a * ((uint32_t)(right >> 32) | 1)) << 32 |
           (uint32_t)(a * (uint32_t)right + (uint32_t)left);
}

static void apply(const struct mep_operation *operation, const void *left, void *right,
                  size_t bytes)
{
    for (size_t i = 0; i < bytes / WORD; i++)
        ((uint64_t *)right)[i] =
            combine(!operation->commutes, ((const uint64_t *)left)[i], ((uint64_t *)right)[i]);
}

static uint64_t term_of(const struct trial *trial, unsigned rank, size_t index)
{
    return mix(trial->seed, rank, 0, index) | 1ULL << 32;
}

static bool is_reduction(const struct trial *trial)
{
    return trial->collective == MEP_BARRIER || trial->collective >= MEP_REDUCE;
}

static bool scatters_sums(const struct trial *trial)
{
    return trial->collective == MEP_REDUCE_SCATTER || trial->collective == MEP_REDUCE_SCATTER_BLOCK;
}

static size_t varied(const struct trial *trial, unsigned from, unsigned to)
{
    uint64_t draw = mix(trial->seed, from, to, UINT64_MAX);
    return draw % 4 ? draw / 4 % (trial->elements + 1) : 0;
}

static size_t part_of(const struct trial *trial, unsigned rank)
{
    if (trial->owner_stride && rank % trial->owner_stride)
        return 0;
    return trial->collective == MEP_REDUCE_SCATTER ? varied(trial, rank, 0) : trial->elements;
}

static size_t vector_of(const struct trial *trial, unsigned ranks)
{
    size_t words = scatters_sums(trial) || trial->collective == MEP_BARRIER ? 0 : trial->elements;
    for (unsigned rank = 0; scatters_sums(trial) && rank < ranks; rank++)
        words += part_of(trial, rank);
    return words;
}

static int target_of(const struct trial *trial)
{
    if (trial->collective >= MEP_SCAN)
        return trial->collective == MEP_SCAN ? MEP_INCLUSIVE : MEP_EXCLUSIVE;
    if (trial->collective == MEP_REDUCE)
        return (int)trial->root;
    return scatters_sums(trial) ? MEP_OWNERS : MEP_EVERYONE;
}

static struct mep_reduction make_reduction(struct simulated_call *call, const struct trial *trial,
                                           unsigned rank, unsigned ranks)
{
    static const struct mep_operation operations[] = {{NULL, apply, WORD, true, false},
                                                      {NULL, apply, WORD, false, .is_users = true}};
    size_t words = call->lender ? call->lender->bounds[ranks] / WORD : vector_of(trial, ranks);
    bool is_rooted = trial->collective == MEP_REDUCE, gets = !is_rooted || rank == trial->root;
    call->in =
        !gets
            ? NULL
            : mep_alloc((trial->in_place || !scatters_sums(trial) ? words : part_of(trial, rank)) *
                        WORD);
    uint64_t *terms = trial->in_place && gets ? call->in : (call->out = mep_alloc(words * WORD));
    for (size_t i = 0; i < words; i++)
        terms[i] = term_of(trial, rank, i);
    if (call->lender) {
        call->bounds = call->lender->bounds;
    } else if (trial->collective == MEP_REDUCE_SCATTER) {
        call->bounds = mep_alloc_lines((ranks + 1) * sizeof *call->bounds);
        for (unsigned owner = 0; owner < ranks; owner++)
            call->bounds[owner + 1] = call->bounds[owner] + part_of(trial, owner) * WORD;
    }
    return (struct mep_reduction){(char *)terms,          (char *)call->in,
                                  words * WORD,           &operations[trial->keeps_order],
                                  target_of(trial),       ranks,
                                  trial->elements * WORD, call->bounds};
}

static void sum_up_to(struct oracle *oracle, unsigned end)
{
    const struct trial *trial = oracle->trial;
    for (size_t words = oracle->summed < end ? vector_of(trial, oracle->ranks) : 0;
         oracle->summed < end; oracle->summed++) {
        for (size_t i = 0; i < words; i++) {
            uint64_t term = term_of(trial, oracle->summed, i);
            oracle->sums[i] =
                oracle->summed ? combine(trial->keeps_order, oracle->sums[i], term) : term;
        }
    }
}

static void check_reduction(const struct simulated_call *call, struct oracle *oracle, unsigned rank)
{
    const struct trial *trial = oracle->trial;
    enum mep_collective collective = trial->collective;
    sum_up_to(oracle, collective == MEP_SCAN     ? rank + 1
                      : collective == MEP_EXSCAN ? rank
                                                 : oracle->ranks);
    size_t first = call->bounds           ? call->bounds[rank] / WORD
                   : scatters_sums(trial) ? rank * trial->elements
                                          : 0;
    size_t words =
        call->in && oracle->summed && collective != MEP_BARRIER ? part_of(trial, rank) : 0;
    for (size_t i = 0; i < words; i++)
        CHECK_EQ(call->in[i], oracle->sums[first + i]);
}

/* ---- Moves ---- */

MEP_INLINE struct mep_move pattern_of(const struct trial *trial)
{
    enum mep_collective collective = trial->collective;
    bool scatters = collective == MEP_SCATTER || collective == MEP_SCATTERV;
    return (struct mep_move){
        .from = scatters || collective == MEP_BCAST ? (int)trial->root : MEP_EVERYONE,
        .to =
            collective == MEP_GATHER || collective == MEP_GATHERV ? (int)trial->root : MEP_EVERYONE,
        .personalised = scatters || collective >= MEP_ALLTOALL,
        .varies = !mep_collective_table[collective].sized};
}

static bool has_counts(const struct trial *trial)
{
    return pattern_of(trial).varies || trial->collective == MEP_ALLGATHERV;
}

static size_t width_of(const struct trial *trial)
{
    return trial->has_bytes ? 1 : WORD;
}

/* In place, two ranks swap blocks of one length. */
MEP_INLINE size_t words_between(const struct trial *trial, unsigned from, unsigned to)
{
    if (!has_counts(trial))
        return trial->elements;
    if (!pattern_of(trial).personalised)
        return varied(trial, from, 0);
    return trial->in_place && to < from ? varied(trial, to, from) : varied(trial, from, to);
}

MEP_INLINE uint64_t word_between(const struct trial *trial, unsigned from, unsigned to,
                                 size_t index)
{
    return mix(trial->seed, from, pattern_of(trial).personalised ? to : 0, index);
}

/* The blocks for `count` peers from `first` on. Where they vary, they lie backwards. */
static struct mep_blocks make_blocks(struct simulated_call *call, const struct trial *trial,
                                     bool sent, unsigned rank, unsigned first, unsigned count)
{
    size_t width = width_of(trial), words = has_counts(trial) ? 0 : count * trial->elements;
    for (unsigned peer = first; has_counts(trial) && peer < first + count; peer++)
        words += sent ? words_between(trial, rank, peer) : words_between(trial, peer, rank);
    bool borrows = call->lender && !sent;
    char *buffer = borrows ? (char *)call->lender->in : mep_alloc(words * width);
    if (!borrows)
        *(sent ? &call->out : &call->in) = (uint64_t *)(void *)buffer;
    if (count == 1 || !has_counts(trial))
        return (struct mep_blocks){{buffer, (count == 1 ? words : trial->elements) * width, NULL},
                                   count == 1 ? 0 : (ptrdiff_t)(trial->elements * width),
                                   NULL};
    struct mep_span *spans = call->spans[sent] = mep_alloc(count * sizeof *spans);
    for (unsigned peer = 0; peer < count; peer++) {
        size_t own = sent ? words_between(trial, rank, peer) : words_between(trial, peer, rank);
        words -= own;
        spans[peer] = mep_bytes_at(buffer, words * width, own * width);
    }
    return (struct mep_blocks){.spans = spans};
}

static struct mep_move make_move(struct simulated_call *call, const struct trial *trial,
                                 unsigned rank, unsigned ranks)
{
    struct mep_move move = pattern_of(trial);
    bool sends = move.from < 0 || move.from == (int)rank,
         gets = move.to < 0 || move.to == (int)rank;
    bool is_broadcast = mep_move_is_broadcast(&move);
    if (gets)
        move.in = make_blocks(call, trial, false, rank, move.from < 0 ? 0 : move.from,
                              move.from < 0 ? ranks : 1);
    move.in_place = is_broadcast || (trial->in_place && gets && move.from < 0);
    if (move.in_place)
        move.out = move.personalised || is_broadcast
                       ? move.in
                       : (struct mep_blocks){.unit = mep_block(&move.in, rank)};
    else if (sends)
        move.out = make_blocks(call, trial, true, rank, 0, move.personalised ? ranks : 1);
    for (unsigned peer = 0; sends && peer < (move.personalised ? ranks : 1); peer++) {
        struct mep_span block = mep_block(&move.out, peer);
        for (size_t i = 0; trial->has_bytes && i < block.bytes; i++)
            block.start[i] = (char)word_between(trial, rank, peer, i);
        for (size_t i = 0; !trial->has_bytes && i < block.bytes / WORD; i++)
            ((uint64_t *)(void *)block.start)[i] = word_between(trial, rank, peer, i);
    }
    return move;
}

static void check_move(const struct simulated_call *call, const struct oracle *oracle,
                       unsigned rank)
{
    const struct trial *trial = oracle->trial;
    int from = pattern_of(trial).from;
    for (unsigned i = 0; call->in && i < (from < 0 ? oracle->ranks : 1); i++) {
        unsigned peer = from < 0 ? i : (unsigned)from;
        if (oracle->is_present && !oracle->is_present(peer))
            continue;
        const void *block = call->spans[false]
                                ? call->spans[false][i].start
                                : (char *)call->in + i * trial->elements * width_of(trial);
        for (size_t k = 0, words = words_between(trial, peer, rank); k < words; k++) {
            uint64_t word = word_between(trial, peer, rank, k);
            if (trial->has_bytes)
                CHECK_EQ(((const uint8_t *)block)[k], (uint8_t)word);
            else
                CHECK_EQ(((const uint64_t *)block)[k], word);
        }
    }
}

/* ---- Both ---- */

struct mep_coll_call simulated_call_make(struct simulated_call *call, const struct trial *trial,
                                         unsigned rank, unsigned ranks)
{
    struct mep_coll_call made = {.collective = trial->collective, .reduces = is_reduction(trial)};
    if (made.reduces)
        made.reduction = make_reduction(call, trial, rank, ranks);
    else
        made.move = make_move(call, trial, rank, ranks);
    made.bytes = made.reduces       ? made.reduction.bytes
                 : made.move.varies ? 0
                                    : trial->elements * width_of(trial);
    return made;
}

void simulated_call_destroy(struct simulated_call *call)
{
    free(call->out);
    free(call->in);
    free(call->spans[0]);
    free(call->spans[1]);
    if (!call->lender)
        free(call->bounds);
}

struct oracle oracle_for(const struct trial *trial, unsigned ranks)
{
    return (struct oracle){
        trial, ranks, mep_alloc(is_reduction(trial) ? vector_of(trial, ranks) * WORD : 0), 0, NULL};
}

void oracle_destroy(struct oracle *oracle)
{
    free(oracle->sums);
}

void simulated_call_check(const struct simulated_call *call, struct oracle *oracle, unsigned rank)
{
    if (is_reduction(oracle->trial))
        check_reduction(call, oracle, rank);
    else
        check_move(call, oracle, rank);
}

/* One thread's count of its MPI calls. Only that thread writes it.
 *
 * Working out what a call is to be charged to, and reading the clock twice, would each cost more
 * than a short message. So a memo keeps the charge for the arguments that were last seen, with a
 * number of calls that may go untimed, and such a call only counts that number down. The timed
 * call that follows stands for them all. What makes a rare call long is not left to chance: the
 * core reports each stall, and it is charged at once. */
#ifndef MEP_PROFILE_TALLY_H
#define MEP_PROFILE_TALLY_H

#include "profile/caller.h"
#include "profile/record.h"
#include "util/settings.h"
#include "util/system.h"
#include <stdalign.h>
#include <stdatomic.h>

/* The functions with the lowest numbers have memos. Any other is always timed. */
enum { MEP_SAMPLED_FUNCTIONS = 128, MEP_MEMOS = 64 };
enum { MEP_NO_PEER = -1, MEP_NO_ENDPOINT = MEP_MAX_ENDPOINTS };

struct mep_charge {
    uint64_t bytes;
    int32_t peer; /* in MPI_COMM_WORLD */
    uint16_t endpoint;
    struct mep_tally_site *site; /* mep_tally_begin sets it */
};

/* The arguments that decide a charge. With an object of 0, they do not. */
struct mep_arguments {
    int object, count, type, rank;
    const void *caller; /* the return address */
};

struct mep_memo {
    alignas(MEP_LINE_BYTES) struct mep_charge charge;
    atomic_int object; /* any thread may clear it: see mep_tallies_forget */
    int count, type, rank;
    const void *caller;
    int left;    /* untimed calls; below 0 if one more was asked for */
    int granted; /* what `left` was when the calls were last added up */
};

/* The calls from one site with one class of size. */
struct mep_tally_cell {
    struct mep_amount amount;
    uint64_t unpriced; /* calls whose time is yet to be estimated */
    uint32_t sample_ns;
    uint16_t sample_endpoint;
    uint16_t to_time; /* this many more calls are all timed */
};

/* The calls of one function from one place in the program. */
struct mep_tally_site {
    struct mep_tally_site *next_in_bucket, *next_of_function;
    const void *caller;
    unsigned function;
    struct mep_tally_cell cells[MEP_SIZE_CLASSES];
};

struct mep_tally {
    struct mep_memo memos[MEP_SAMPLED_FUNCTIONS * MEP_MEMOS];
    const struct mep_charge *current; /* of the last call that could stall */
    uint64_t total_ns, stalled_until_ns, random;
    uint64_t least_lead_ns; /* from the entry of a call to its start; 0 if none is known */
    struct mep_charge timed;
    unsigned last_endpoint;
    struct mep_amount endpoints[MEP_NO_ENDPOINT + 1], *peers;
    struct mep_tally_site *_Atomic sites[MEP_MAX_FUNCTIONS], *buckets[MEP_ADDRESS_BUCKETS];
    struct mep_callers callers;

    /* tallies.c, under its lock */
    struct mep_tally *next;
    unsigned owners;
    bool vacant;
};

/* A call that needs more than mep_tally_quickly. */
struct mep_call {
    struct mep_memo *memo; /* NULL if the function has none */
    struct mep_charge charge, outer;
    uint64_t entered_ns; /* the caller sets it: see mep_tally_entered_ns */
    uint64_t start_ns;   /* 0 if it is not timed */
    uint64_t total_ns;   /* the tally's, at the start */
    unsigned polls;      /* its endpoint's, likewise */
};

/* A thread that has none of its own yet has one whose memos cover nothing. */
extern _Thread_local struct mep_tally *mep_tally;

MEP_INLINE struct mep_memo *mep_tally_memo(struct mep_tally *tally, unsigned function,
                                           struct mep_arguments arguments)
{
    /* Neighbours' ranks often differ by a power of two, so the lowest bits would not do. These
     * are where an offset among the memos has them, which saves two instructions. */
    unsigned mixed = (unsigned)arguments.count * 8 + arguments.rank + (unsigned)arguments.object +
                     (unsigned)(uintptr_t)arguments.caller;
    size_t offset = mixed * 2531 & (MEP_MEMOS - 1) * sizeof(struct mep_memo);
    return (struct mep_memo *)(void *)((char *)&tally->memos[function * MEP_MEMOS] + offset);
}

/* Counts a call, if a memo covers it. The arguments that a function lacks are constants. */
MEP_INLINE struct mep_memo *mep_tally_quickly(unsigned function, bool may_stall,
                                              struct mep_arguments arguments)
{
    struct mep_tally *tally = mep_tally;
    struct mep_memo *memo = mep_tally_memo(tally, 0, arguments);
    /* Or gcc works the address out twice, and moves the caller's arguments to make room. */
    __asm__("" : "+r"(memo) : "r"(arguments.type));
    memo += function * MEP_MEMOS;
    if (may_stall)
        tally->current = &memo->charge;
    if (MEP_UNLIKELY(atomic_load_explicit(&memo->object, memory_order_relaxed) !=
                         arguments.object ||
                     memo->caller != arguments.caller ||
                     (!__builtin_constant_p(arguments.count) && memo->count != arguments.count) ||
                     (!__builtin_constant_p(arguments.type) && memo->type != arguments.type) ||
                     (!__builtin_constant_p(arguments.rank) && memo->rank != arguments.rank) ||
                     --memo->left < 0))
        return NULL;
    return memo;
}

/* The first thing in any other call: the time if its memo has just run out, or else 0. */
MEP_INLINE uint64_t mep_tally_entered_ns(unsigned function, struct mep_arguments arguments)
{
    return mep_tally_memo(mep_tally, function, arguments)->left < 0 ? mep_now_ns() : 0;
}

/* Any other call stands between one of the next two and mep_tally_end. The first fails unless
 * a memo covers the call. The tally is the caller's own. */
MEP_INLINE bool mep_tally_begin_covered(struct mep_call *call, unsigned function,
                                        struct mep_arguments arguments)
{
    call->start_ns = 0;
    call->total_ns = mep_tally->total_ns;
    return (call->memo = mep_tally_quickly(function, true, arguments)) != NULL;
}

void mep_tally_begin(struct mep_tally *tally, struct mep_call *call, unsigned function,
                     struct mep_charge charge, struct mep_arguments arguments);
void mep_tally_end(struct mep_tally *tally, struct mep_call *call);

/* A receive has turned out to have another size: one that a memo has covered, which began when the
 * tally had `total_ns`, or one that is about to end. */
void mep_tally_resize_covered(struct mep_tally *tally, struct mep_memo *memo, uint64_t bytes,
                              uint64_t total_ns);
void mep_tally_resize(struct mep_tally *tally, struct mep_call *call, uint64_t bytes);

/* Counts a call without data that the caller has timed. */
void mep_tally_add(struct mep_tally *tally, unsigned function, const void *caller, uint64_t ns);
/* Counts a message that is not the only one of its call. */
void mep_tally_add_message(struct mep_tally *tally, struct mep_charge message);
void mep_tally_stall(struct mep_tally *tally, uint64_t from_ns, uint64_t to_ns);

/* Adds what the memos and samples still hold. The owner is in no call. */
void mep_tally_settle(struct mep_tally *tally);

/* How often an endpoint has been polled. The number may wrap. */
typedef unsigned mep_polls_fn(unsigned endpoint);

/* Before any of the above. No thread can have been in MPI before `start_ns`. */
void mep_tally_setup(uint64_t start_ns, mep_polls_fn *polls_of);

#endif

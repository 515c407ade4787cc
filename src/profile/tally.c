#include "profile/tally.h"

#include "util/stall.h"

enum {
    FIRST_TIMED_CALLS = 100,
    /* A run of untimed calls has a random length, so that it keeps step with no loop. */
    MIN_UNTIMED_CALLS = 256,
    UNTIMED_CALL_CHOICES = 512,
    /* After a long call, one more is timed for each part of it, which adds a few percent. */
    LONG_NS = 10000,
    NS_PER_TIMED_CALL = 2000,
    MAX_TIMED_CALLS = 200,
    /* A sample that lost its CPU must not stand for hundreds of calls that did not. */
    MAX_SAMPLE_NS = 50000,
};

static uint64_t first_ns;
static uint64_t clock_ns; /* what reading the clock adds to a sample */
static mep_polls_fn *endpoint_polls;

void mep_tally_setup(uint64_t start_ns, mep_polls_fn *polls_of)
{
    endpoint_polls = polls_of;
    first_ns = start_ns;
    /* A batch, because some clocks are coarser than the time that they take. */
    enum { BATCHES = 8, READS = 16 };
    clock_ns = UINT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t before = mep_now_ns(), after = 0;
        for (int i = 0; i < READS; i++)
            after = mep_now_ns();
        clock_ns = mep_min(clock_ns, (after - before) / READS);
    }
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static __attribute__((noinline)) struct mep_tally_site *
add_site(struct mep_tally *tally, unsigned function, const void *caller)
{
    /* Not from the heap, where LeakSanitizer would miss that a tally points to it. */
    struct mep_tally_site *site = mep_alloc_pages(sizeof *site);
    struct mep_tally_site **bucket = &tally->buckets[mep_address_bucket(caller)];
    site->next_in_bucket = *bucket;
    site->next_of_function = atomic_load_explicit(&tally->sites[function], memory_order_relaxed);
    site->caller = caller;
    site->function = function;
    for (int i = 0; i < MEP_SIZE_CLASSES; i++)
        site->cells[i].to_time = FIRST_TIMED_CALLS;
    atomic_store_explicit(&tally->sites[function], site, memory_order_relaxed);
    return *bucket = site;
}

MEP_INLINE struct mep_tally_site *site_of(struct mep_tally *tally, unsigned function,
                                          const void *caller)
{
    struct mep_tally_site *site = tally->buckets[mep_address_bucket(caller)];
    while (site && (site->caller != caller || site->function != function))
        site = site->next_in_bucket;
    return site ? site : add_site(tally, function, caller);
}

MEP_INLINE struct mep_tally_cell *cell_of(struct mep_charge charge)
{
    return &charge.site->cells[mep_size_class(charge.bytes)];
}

MEP_INLINE void add_time(struct mep_tally *tally, struct mep_tally_cell *cell, unsigned endpoint,
                         uint64_t ns)
{
    cell->amount.ns += ns;
    tally->endpoints[endpoint].ns += ns;
    tally->total_ns += ns;
}

MEP_INLINE void add_calls(struct mep_tally *tally, struct mep_tally_cell *cell,
                          struct mep_charge charge, uint64_t calls)
{
    struct mep_amount amount = {calls, calls * charge.bytes, 0};
    mep_amount_add(&cell->amount, amount);
    mep_amount_add(&tally->endpoints[charge.endpoint], amount);
    if (charge.peer != MEP_NO_PEER)
        mep_amount_add(&tally->peers[charge.peer], amount);
}

void mep_tally_add(struct mep_tally *tally, unsigned function, const void *caller, uint64_t ns)
{
    struct mep_charge charge = {0, MEP_NO_PEER, MEP_NO_ENDPOINT, site_of(tally, function, caller)};
    struct mep_tally_cell *cell = cell_of(charge);
    tally->timed = charge;
    tally->current = &tally->timed;
    add_calls(tally, cell, charge, 1);
    add_time(tally, cell, charge.endpoint, ns);
}

void mep_tally_add_message(struct mep_tally *tally, struct mep_charge message)
{
    if (message.peer != MEP_NO_PEER)
        mep_amount_add(&tally->peers[message.peer], (struct mep_amount){1, message.bytes, 0});
}

void mep_tally_stall(struct mep_tally *tally, uint64_t from_ns, uint64_t to_ns)
{
    /* A copy within a wait has been reported already. */
    uint64_t ns =
        excess(to_ns, from_ns > tally->stalled_until_ns ? from_ns : tally->stalled_until_ns);
    tally->stalled_until_ns = to_ns;
    if (tally->current->site)
        add_time(tally, cell_of(*tally->current), tally->current->endpoint, ns);
}

MEP_INLINE void settle_memo(struct mep_tally *tally, struct mep_memo *memo)
{
    memo->left = memo->left < 0 ? 0 : memo->left;
    uint64_t calls = memo->granted - memo->left;
    memo->granted = memo->left;
    if (calls) {
        struct mep_tally_cell *cell = cell_of(memo->charge);
        add_calls(tally, cell, memo->charge, calls);
        cell->unpriced += calls;
    }
}

/* Estimates never add up to more time than has passed. */
static void price(struct mep_tally *tally, struct mep_tally_cell *cell, uint64_t now)
{
    add_time(tally, cell, cell->sample_endpoint,
             mep_min(cell->unpriced * cell->sample_ns, excess(now - first_ns, tally->total_ns)));
    cell->unpriced = 0;
}

MEP_INLINE bool must_time(const struct mep_tally_cell *cell, struct mep_charge charge)
{
    return cell->to_time || charge.bytes >= MEP_STALL_BYTES;
}

MEP_INLINE void remember(struct mep_memo *memo, struct mep_charge charge,
                         struct mep_arguments arguments)
{
    memo->charge = charge;
    atomic_store_explicit(&memo->object, arguments.object, memory_order_relaxed);
    memo->count = arguments.count;
    memo->type = arguments.type;
    memo->rank = arguments.rank;
    memo->caller = arguments.caller;
}

static unsigned polls_for(struct mep_charge charge)
{
    return charge.endpoint == MEP_NO_ENDPOINT ? 0 : endpoint_polls(charge.endpoint);
}

void mep_tally_begin(struct mep_tally *tally, struct mep_call *call, unsigned function,
                     struct mep_charge charge, struct mep_arguments arguments)
{
    charge.site = site_of(tally, function, arguments.caller);
    struct mep_memo *memo = call->memo =
        function < MEP_SAMPLED_FUNCTIONS ? mep_tally_memo(tally, function, arguments) : NULL;
    call->total_ns = tally->total_ns;
    if (charge.endpoint != MEP_NO_ENDPOINT)
        tally->last_endpoint = charge.endpoint;
    if (memo) {
        /* Calls that push each other out of a memo share what it has left. */
        settle_memo(tally, memo);
        remember(memo, charge, arguments);
        if (memo->left && !must_time(cell_of(charge), charge)) {
            memo->left--;
            tally->current = &memo->charge;
            call->start_ns = 0;
            return;
        }
        memo->left = memo->granted = 0;
        call->polls = polls_for(charge);
    }
    call->outer = tally->timed;
    tally->timed = call->charge = charge;
    tally->current = &tally->timed;
    call->start_ns = mep_now_ns();
}

static int untimed_calls(struct mep_tally *tally)
{
    tally->random = tally->random * 6364136223846793005 + 1442695040888963407;
    return MIN_UNTIMED_CALLS + (int)((tally->random >> 32) % UNTIMED_CALL_CHOICES);
}

/* How long a call would have taken if it had not been timed. The clock makes work look longer. But
 * a wait looks shorter, since it began late and ended no later; and whatever held the lead up, such
 * as the last send's cache miss, would have held up the call. */
static uint64_t untimed_ns(struct mep_tally *tally, const struct mep_call *call, uint64_t own_ns)
{
    uint64_t lead_ns = call->entered_ns ? call->start_ns - call->entered_ns : 0;
    if (lead_ns && (!tally->least_lead_ns || lead_ns < tally->least_lead_ns))
        tally->least_lead_ns = lead_ns;
    bool waited = polls_for(call->charge) - call->polls > 1;
    return waited ? own_ns + lead_ns
                  : excess(own_ns + excess(lead_ns, tally->least_lead_ns), clock_ns);
}

void mep_tally_end(struct mep_tally *tally, struct mep_call *call)
{
    if (!call->start_ns)
        return;
    uint64_t now = mep_now_ns(), elapsed_ns = now - call->start_ns;
    /* Its stalls are charged already, and so are any calls that the user's callbacks made. */
    uint64_t own_ns = excess(elapsed_ns, tally->total_ns - call->total_ns);
    struct mep_tally_cell *cell = cell_of(call->charge);
    add_calls(tally, cell, call->charge, 1);
    add_time(tally, cell, call->charge.endpoint, own_ns);
    tally->timed = call->outer;
    tally->current = &tally->timed;
    if (!call->memo)
        return;

    cell->sample_ns = mep_min(untimed_ns(tally, call, own_ns), MAX_SAMPLE_NS);
    cell->sample_endpoint = call->charge.endpoint;
    price(tally, cell, now);
    cell->to_time -= cell->to_time > 0;
    if (elapsed_ns > LONG_NS)
        cell->to_time = mep_min(cell->to_time + elapsed_ns / NS_PER_TIMED_CALL, MAX_TIMED_CALLS);
    /* A callback may have used the memo meanwhile. */
    if (!must_time(cell, call->charge) && !call->memo->granted)
        call->memo->left = call->memo->granted = untimed_calls(tally);
}

/* Moves the time since `total_ns` along with the call. */
static void resize(struct mep_tally *tally, struct mep_charge *charge, uint64_t bytes,
                   uint64_t total_ns)
{
    struct mep_tally_cell *before = cell_of(*charge);
    uint64_t ns = mep_min(tally->total_ns - total_ns, before->amount.ns);
    before->amount.ns -= ns;
    charge->bytes = bytes;
    cell_of(*charge)->amount.ns += ns;
}

void mep_tally_resize_covered(struct mep_tally *tally, struct mep_memo *memo, uint64_t bytes,
                              uint64_t total_ns)
{
    /* A callback has used the memo meanwhile, and so has added this call up as it was. */
    if (memo->granted <= memo->left || memo->left < 0)
        return;
    memo->granted--;
    settle_memo(tally, memo);
    resize(tally, &memo->charge, bytes, total_ns);
    if (must_time(cell_of(memo->charge), memo->charge))
        memo->left = 0;
    memo->granted = memo->left + 1;
}

void mep_tally_resize(struct mep_tally *tally, struct mep_call *call, uint64_t bytes)
{
    if (!call->start_ns) {
        if (bytes != call->memo->charge.bytes)
            mep_tally_resize_covered(tally, call->memo, bytes, call->total_ns);
        return;
    }
    resize(tally, &call->charge, bytes, call->total_ns);
    if (call->memo && !call->memo->granted)
        call->memo->charge.bytes = bytes;
}

void mep_tally_settle(struct mep_tally *tally)
{
    uint64_t now = mep_now_ns();
    for (int function = 0; function < MEP_SAMPLED_FUNCTIONS; function++) {
        struct mep_tally_site *site =
            atomic_load_explicit(&tally->sites[function], memory_order_relaxed);
        for (int i = 0; site && i < MEP_MEMOS; i++)
            settle_memo(tally, &tally->memos[function * MEP_MEMOS + i]);
        for (; site; site = site->next_of_function) {
            for (int i = 0; i < MEP_SIZE_CLASSES; i++)
                price(tally, &site->cells[i], now);
        }
    }
}

#include "engine/background.h"

#include "engine/ticks.h"
#include "util/thread.h"

enum {
    /* A thread that is summoned takes the CPU of its caller, who should have left MPI by then. */
    SUMMONS_DELAY_NS = 150000,
    /* How long a user must have stayed away: in general, and if we would take its CPU. */
    ABSENCE_NS = MEP_FAST_TICK_NS * 3 / 4,
    BUSY_ABSENCE_NS = MEP_SLOW_TICK_NS * 3 / 4,
    /* And if nothing is retained. */
    LONG_ABSENCE_NS = MEP_LONGEST_TICK_NS * 3 / 4,
    /* Work that no doorbell announces is polled after this fraction of the time that it has been
     * stuck. */
    NAP_DIVISOR = 4,
    MIN_NAP_NS = 20000,
    MAX_NAP_NS = 8000000,
};

_Thread_local bool mep_is_background_thread;

/* What the thread knows of one endpoint. */
struct ward {
    unsigned visits;
    bool armed;
    uint64_t visited_ns; /* when `visits` was seen to change */
    uint64_t called_ns;  /* of the last ring or summons */
    uint64_t recheck_ns; /* for what others were writing at the last look: see doorbell.h */
    uint64_t served_ns;  /* when a poll of ours last did something */
    uint64_t asked_ns;   /* when one did so for a peer on the network, with nothing retained */
};

/* One look at all endpoints, and what it asks of the next. */
struct round {
    struct mep_ticks *ticks;
    uint64_t now, next_ns;
    bool hurried;
};

void mep_background_summon_anew(struct mep_endpoint *endpoint, enum mep_pace pace)
{
    /* Both sequentially consistent, as in `rest`: it sees the summons, or we see its pace. */
    atomic_store(&endpoint->summons, pace);
    struct mep_job *job = endpoint->job;
    if (mep_background_is_running(job) && atomic_load(&job->background.pace) < pace &&
        !(endpoint->has_network && mep_relay_wake_background(job, SUMMONS_DELAY_NS)))
        mep_doorbell_wake_background(job->doorbell);
}

void mep_endpoint_expose(struct mep_endpoint *endpoint, int change)
{
    /* Endpoint 0 watches the port that others borrow. */
    struct mep_endpoint *watchers[] = {endpoint, endpoint->job->endpoints[0]};
    for (size_t i = 0; i < sizeof watchers / sizeof(void *); i++) {
        atomic_fetch_add_explicit(&watchers[i]->exposures, (unsigned)change, memory_order_relaxed);
        mep_background_summon(watchers[i], MEP_PACE_SLOW);
    }
}

void mep_endpoint_poll_before_leaving(struct mep_endpoint *endpoint)
{
    bool exchanges = endpoint->rendezvous_sends &&
                     mep_count_of(&endpoint->retained) > endpoint->rendezvous_sends;
    if (!exchanges ||
        atomic_load_explicit(&endpoint->job->background.has_cpu, memory_order_relaxed))
        return;
    endpoint->is_leaving = true;
    mep_endpoint_poll(endpoint, true);
    endpoint->is_leaving = false;
}

static void look_again(struct round *round, uint64_t when_ns)
{
    round->next_ns = when_ns < round->next_ns ? when_ns : round->next_ns;
}

static bool is_busy(const struct mep_endpoint *endpoint)
{
    return mep_count_of(&endpoint->retained) || mep_count_of(&endpoint->task_count) ||
           mep_count_of(&endpoint->exposures);
}

/* A network's descriptor cannot tell a short message from one that needs us. */
static enum mep_work peek(struct mep_endpoint *endpoint, bool arm)
{
    return mep_endpoint_peek_links(endpoint, is_busy(endpoint), arm);
}

static enum mep_work arm(struct mep_endpoint *endpoint, struct ward *ward, struct round *round)
{
    if (!mep_doorbell_arm(endpoint->job->doorbell, endpoint->index, MEP_BELL_BACKGROUND))
        look_again(round, ward->recheck_ns = round->now + round->ticks->fast_ns);
    ward->armed = true;
    return peek(endpoint, true);
}

static void leave_to_user(struct mep_endpoint *endpoint, struct ward *ward, struct round *round)
{
    if (round->now - ward->called_ns > MEP_LINGER_NS && !is_busy(endpoint) &&
        arm(endpoint, ward, round) == MEP_WORK_NONE)
        return;
    mep_doorbell_disarm(endpoint->job->doorbell, endpoint->index, MEP_BELL_BACKGROUND);
    ward->armed = false;
    look_again(round, round->now + round->ticks->tick_ns);
    /* An origin that has lately needed us will again, as soon as the user has left. */
    if (mep_count_of(&endpoint->exposures) && round->now - ward->served_ns < MEP_LINGER_NS)
        look_again(round, round->now + MEP_FAST_TICK_NS);
}

static void serve(struct mep_endpoint *endpoint, struct ward *ward, struct round *round)
{
    bool due = mep_count_of(&endpoint->task_count) ||
               (is_busy(endpoint) && mep_endpoint_deadline(endpoint) < round->now);
    if (due || peek(endpoint, false) != MEP_WORK_NONE) {
        /* No claim, since the endpoint is still its user's. */
        if (!mep_lock_try(&endpoint->lock)) {
            leave_to_user(endpoint, ward, round);
            return;
        }
        int events = mep_endpoint_poll(endpoint, true);
        mep_endpoint_leave(endpoint);
        if (events) {
            ward->served_ns = round->now;
            mep_ticks_note_service(round->ticks, round->now);
            look_again(round, round->now);
            return;
        }
    }

    enum mep_work work = arm(endpoint, ward, round);
    uint64_t since = ward->served_ns > ward->visited_ns ? ward->served_ns : ward->visited_ns;
    if (work == MEP_WORK_WAITING)
        look_again(round, round->now);
    else if (work == MEP_WORK_UNKNOWN || mep_count_of(&endpoint->task_count))
        look_again(round, round->now + MIN_NAP_NS +
                              mep_min((round->now - since) / NAP_DIVISOR, MAX_NAP_NS));
    if (is_busy(endpoint))
        look_again(round, mep_endpoint_deadline(endpoint));
}

static void note_visits(const struct mep_endpoint *endpoint, struct ward *ward, uint64_t now)
{
    unsigned visits = mep_count_of(&endpoint->visits);
    if (visits != ward->visits) {
        ward->visits = visits;
        ward->visited_ns = now;
    }
}

/* With nothing retained, what comes from the network is mostly short messages that can wait. So we
 * look seldom, and arm it only once the user is long gone or a peer has shown that it needs us. */
static void watch_network(struct mep_endpoint *endpoint, struct ward *ward, struct round *round)
{
    note_visits(endpoint, ward, round->now);
    uint64_t away_ns = round->now - ward->visited_ns;
    bool arms = ward->armed && (ward->asked_ns > ward->visited_ns || away_ns > MEP_LINGER_NS);
    if (!arms)
        look_again(round, round->now + MEP_LONGEST_TICK_NS);
    if (away_ns < LONG_ABSENCE_NS ||
        mep_endpoint_peek_links(endpoint, true, arms) != MEP_WORK_WAITING)
        return;
    bool served = false;
    if (mep_lock_try(&endpoint->lock)) {
        served = mep_endpoint_poll(endpoint, true);
        mep_endpoint_leave(endpoint);
    }
    if (served)
        ward->asked_ns = round->now;
    look_again(round, served ? round->now : round->now + MEP_FAST_TICK_NS);
}

static void look_after(struct mep_endpoint *endpoint, struct ward *ward, struct round *round)
{
    enum mep_pace summons = atomic_load(&endpoint->summons);
    if (summons) {
        summons = atomic_exchange(&endpoint->summons, MEP_PACE_ASLEEP);
        round->hurried |= summons == MEP_PACE_FAST;
        ward->recheck_ns = round->now + round->ticks->tick_ns;
    }
    if (round->now < ward->recheck_ns)
        look_again(round, ward->recheck_ns);
    bool silent = ward->armed && mep_doorbell_is_armed(endpoint->armed, MEP_BELL_BACKGROUND);
    if (summons || (ward->armed && !silent))
        ward->called_ns = round->now;
    else if (silent && !is_busy(endpoint) && peek(endpoint, false) == MEP_WORK_NONE)
        return;

    note_visits(endpoint, ward, round->now);
    bool is_pressing = ward->served_ns > ward->visited_ns || mep_count_of(&endpoint->task_count);
    if (round->now - ward->visited_ns <
        (round->ticks->cpus_are_busy && !is_pressing ? BUSY_ABSENCE_NS : ABSENCE_NS))
        leave_to_user(endpoint, ward, round);
    else
        serve(endpoint, ward, round);
}

/* Returns whether it was woken. */
static bool rest(struct mep_job *job, uint32_t rings, const struct round *round)
{
    uint64_t ns = round->next_ns - round->now;
    enum mep_pace pace = ns <= round->ticks->fast_ns                             ? MEP_PACE_FAST
                         : ns <= MEP_SLOW_TICK_NS || ns <= round->ticks->tick_ns ? MEP_PACE_SLOW
                                                                                 : MEP_PACE_ASLEEP;
    atomic_store(&job->background.pace, pace);
    bool woken = false;
    for (unsigned i = 0; i < job->endpoint_count; i++)
        woken |= atomic_load(&job->endpoints[i]->summons) > pace;
    woken = woken || mep_doorbell_sleep(job->doorbell, rings, 0, round->next_ns);
    atomic_store(&job->background.pace, MEP_PACE_FAST);
    return woken;
}

static void *run(void *argument)
{
    struct mep_job *job = argument;
    struct ward wards[MEP_MAX_ENDPOINTS] = {0};
    pthread_setname_np(pthread_self(), "mep-progress");
    mep_thread_hurry();
    mep_is_background_thread = true;
    struct mep_ticks ticks = {0};
    for (bool called = true;;) {
        uint32_t rings = mep_doorbell_rings(job->doorbell);
        if (!atomic_load(&job->background.running))
            return NULL;
        struct round round = {.ticks = &ticks, .now = mep_now_ns(), .next_ns = MEP_NEVER};
        mep_ticks_advance(&ticks, round.now, called);
        if (job->background.has_cpu == ticks.cpus_are_busy)
            job->background.has_cpu = !ticks.cpus_are_busy;
        for (unsigned i = 0; i < job->endpoint_count; i++) {
            struct mep_endpoint *endpoint = job->endpoints[i];
            look_after(endpoint, &wards[i], &round);
            if (endpoint->has_network && !is_busy(endpoint))
                watch_network(endpoint, &wards[i], &round);
        }
        if (round.hurried)
            look_again(&round, round.now + ticks.fast_ns);
        called = round.next_ns <= round.now || rest(job, rings, &round);
    }
}

int mep_background_start(struct mep_job *job)
{
    atomic_store(&job->background.pace, MEP_PACE_FAST);
    atomic_store(&job->background.running, true);
    int error = mep_thread_start(&job->background.thread, run, job);
    if (error)
        atomic_store(&job->background.running, false);
    else if (job->endpoints[0]->has_network)
        mep_relay_start(job);
    return error;
}

void mep_background_stop(struct mep_job *job)
{
    if (!atomic_exchange(&job->background.running, false))
        return;
    mep_doorbell_wake_background(job->doorbell);
    pthread_join(job->background.thread, NULL);
    job->background.has_cpu = false;
    for (unsigned i = 0; i < job->endpoint_count; i++)
        mep_doorbell_disarm(job->doorbell, i, MEP_BELL_BACKGROUND);
}

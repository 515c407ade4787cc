#include "adapter/meeting.h"

#include "adapter/pmi.h"
#include "binding/session.h"
#include "engine/wait.h"
#include "mep_groups.h"
#include "mep_restart.h"
#include "util/pmi.h"
#include "util/pmix.h"
#include <poll.h>
#include <sys/mman.h>

/* Ranks that are launched together nearly always come within this time. */
enum { PATIENCE_MS = 1000 };
/* Between a waiting rank's questions to mpirun, which answers those of the whole job. */
enum { LEAST_PAUSE_NS = 1000000, MOST_PAUSE_NS = 500000000 };

static bool is_apart, parent_is_outward;
/* By rank. One answer of mpirun's tells of many. */
static atomic_bool *was_ready;

/* The caller frees it. */
static char *request_for(const char *step, uint32_t about, const void *data, size_t bytes)
{
    enum { HEAD_BYTES = 128 };
    char *line = mep_alloc(HEAD_BYTES + 2 * bytes), *end = line;
    end += sprintf(end, MEP_MEET " step=%s rank=%u about=%u%s", step, mep_job.rank, about,
                   bytes ? " value=" : "");
    for (size_t i = 0; i < bytes; i++)
        end += sprintf(end, "%02x", ((const unsigned char *)data)[i]);
    memcpy(end, "\n", sizeof "\n");
    return line;
}

/* The caller frees the reply. */
static char *ask(const char *step, uint32_t about, const void *data, size_t bytes)
{
    char *request = request_for(step, about, data, bytes);
    char *reply = mep_launcher_ask(mep_launcher_connection(), request);
    free(request);
    mep_exchange_check(!reply);
    return reply;
}

static void tell(const char *step, const void *data, size_t bytes)
{
    char *request = request_for(step, mep_job.rank, data, bytes);
    mep_exchange_check(!mep_pmi_send(mep_launcher_connection(), request));
    free(request);
}

static bool bytes_in(const char *reply, const char *key, void *data, size_t room)
{
    char *text = mep_alloc(2 * room + 1);
    bool found = mep_pmi_value(reply, key, text, 2 * room + 1);
    for (size_t i = 0, bytes = found ? strlen(text) / 2 : 0; i < bytes; i++)
        ((char *)data)[i] = (char)strtol((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    free(text);
    return found;
}

/* Returns -1 if the reply has none. */
static int number_in(const char *reply, const char *key)
{
    char text[sizeof "2147483647"];
    return mep_pmi_value(reply, key, text, sizeof text) ? (int)strtol(text, NULL, 10) : -1;
}

static bool answer_comes_within(uint64_t ms)
{
    struct pollfd launcher = {.fd = mep_launcher_connection(), .events = POLLIN};
    for (uint64_t began_ns = mep_now_ns(); (mep_now_ns() - began_ns) / 1000000 < ms;) {
        if (poll(&launcher, 1, PATIENCE_MS) > 0)
            return true;
    }
    return false;
}

/* Returns false if it has lasted `limit_s`, unless that is negative. */
static bool pass_barrier(int64_t limit_s)
{
    if (mep_pmix_job())
        return mep_pmix_fence(limit_s);
    mep_exchange_check(!mep_pmi_send(mep_launcher_connection(), "cmd=barrier_in\n"));
    if (limit_s >= 0 && !answer_comes_within(limit_s * 1000))
        return false;
    char *reply = mep_pmi_receive(mep_launcher_connection());
    mep_exchange_check(!reply || number_in(reply, "rc") > 0);
    free(reply);
    return true;
}

/* Other launchers show a rank what another has put only after a barrier of all. */
static void attend_foreign(bool is_session)
{
    int64_t limit_s = mep_settings.connect_timeout;
    if (!pass_barrier(is_session && limit_s != MEP_AUTO ? limit_s : -1))
        mep_die("under this launcher MPI_Session_init needs all ranks of the job, and some have "
                "not started MPI in %d s; use MEP's mpirun, or raise MEP_CONNECT_TIMEOUT",
                (int)limit_s);
    if (mep_launcher_joins_by_pmix())
        mep_launcher_watch_by_pmix();
}

bool mep_meeting_attend(struct mep_first_terms *terms)
{
    is_apart = parent_is_outward = false;
    if (mep_launcher_connection() < 0 && !mep_launcher_joins_by_pmix())
        return true;
    bool is_session = mep_sessions_are_open();
    if (mep_launcher_is_foreign() || mep_launcher_joins_by_pmix()) {
        attend_foreign(is_session);
        return true;
    }
    /* The parents of a spawned job wait for all its ranks. */
    bool needs_all = !is_session || (MPIR_Process.has_parent && !mep_hook_restarted());
    tell(needs_all ? "init" : "session", NULL, 0);
    if (!needs_all && !answer_comes_within(PATIENCE_MS))
        tell("part", terms, sizeof *terms);
    char *reply = mep_pmi_receive(mep_launcher_connection());
    mep_exchange_check(!reply);
    is_apart = bytes_in(reply, "terms", terms, sizeof *terms);
    parent_is_outward = number_in(reply, "outward") == 1;
    free(reply);
    return !is_apart;
}

bool mep_meeting_is_apart(void)
{
    return is_apart;
}

bool mep_meeting_parent_is_outward(void)
{
    return parent_is_outward;
}

void mep_meeting_claim(void *data, size_t bytes)
{
    char *reply = ask("claim", mep_bootstrap.node, data, bytes);
    mep_exchange_check(!bytes_in(reply, "value", data, bytes));
    free(reply);
}

void mep_meeting_ready(const void *card, size_t bytes)
{
    was_ready = mep_alloc_pages(mep_job.size * sizeof *was_ready);
    free(ask("ready", mep_job.rank, card, bytes));
}

void mep_meeting_card(uint32_t rank, void *card, size_t room)
{
    char *reply = ask("card", rank, NULL, 0);
    if (!bytes_in(reply, "value", card, room))
        mep_die("rank %u is needed, but has finished with MPI", rank);
    free(reply);
}

/* The longer a wait has lasted, the later it asks again. */
static void pause_after(uint64_t began_ns, struct mep_wait *wait, bool is_leaving)
{
    uint64_t now_ns = mep_now_ns();
    uint64_t end_ns = now_ns + mep_min(LEAST_PAUSE_NS + (now_ns - began_ns) / 8, MOST_PAUSE_NS);
    while (mep_now_ns() < end_ns) {
        if (is_leaving)
            mep_wait_drain(&mep_job, wait);
        else
            mep_progress_round(wait, mep_endpoint_bit(0));
    }
}

enum outcome { IS_READY, HAS_LEFT, HAS_ENDED };

static enum outcome await(uint32_t rank)
{
    struct mep_wait wait = {0};
    for (uint64_t began_ns = mep_now_ns(); !was_ready[rank];) {
        char *reply = ask("find", rank, NULL, 0);
        int left = number_in(reply, "left"), ended = number_in(reply, "ended");
        int next = left >= 0 ? left : ended >= 0 ? ended : number_in(reply, "due");
        free(reply);
        mep_exchange_check(next < 0 || (uint32_t)next > mep_job.size);
        for (uint32_t other = rank; other < (uint32_t)next; other++)
            was_ready[other] = true;
        if ((uint32_t)next > rank)
            break;
        if (left >= 0 || ended >= 0)
            return left >= 0 ? HAS_LEFT : HAS_ENDED;
        pause_after(began_ns, &wait, false);
    }
    return IS_READY;
}

int mep_meeting_await(uint32_t rank)
{
    enum outcome outcome = is_apart ? await(rank) : IS_READY;
    if (outcome == IS_READY)
        return MPI_SUCCESS;
    return mep_error(MPI_ERR_GROUP, "rank %u of the job is in the group, but has %s", rank,
                     outcome == HAS_LEFT ? "finished with MPI" : "ended without starting MPI");
}

int mep_meeting_await_all(void)
{
    for (uint32_t rank = 0; is_apart && rank < mep_job.size; rank++) {
        if (await(rank) == HAS_ENDED)
            return (int)rank;
    }
    return -1;
}

int mep_hook_group_await(const MPIR_Group *group)
{
    int error = MPI_SUCCESS;
    for (int i = 0; is_apart && group->rank != MPI_UNDEFINED && i < group->size && !error; i++) {
        if (group->lrank_to_lpid[i].lpid < mep_job.size)
            error = mep_meeting_await((uint32_t)group->lrank_to_lpid[i].lpid);
    }
    return error;
}

void mep_hook_world_await(void)
{
    int absent = mep_meeting_await_all();
    if (absent >= 0)
        mep_die("MPI_Init needs all ranks, but rank %d has ended without starting MPI", absent);
}

void mep_meeting_leave(void)
{
    struct mep_wait wait = {0};
    for (uint64_t began_ns = mep_now_ns();; pause_after(began_ns, &wait, true)) {
        char *reply = ask("leave", mep_job.rank, NULL, 0);
        int over = number_in(reply, "over");
        free(reply);
        if (over)
            break;
    }
    munmap(was_ready, mep_job.size * sizeof *was_ready);
    was_ready = NULL;
}

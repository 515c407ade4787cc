#include "transport/net/sockets/liveness.h"

#include "transport/net/sockets/probe.h"
#include "util/system.h"
#include <errno.h>
#include <unistd.h>

/* A longer time between two steps is our own absence, and not the peer's silence. */
#define MAX_STEP_NS (4 * MEP_SECOND_NS)

static void end_probe(struct mep_liveness *check, int error)
{
    if (check->probe)
        close(check->probe - 1);
    check->probe = 0;
    check->error = error;
}

void mep_liveness_reset(struct mep_liveness *check)
{
    end_probe(check, 0);
    *check = (struct mep_liveness){0};
}

void mep_liveness_count_silence(struct mep_liveness *check, uint64_t now)
{
    if (check->stepped_ns)
        check->silent_ns += mep_min(now - check->stepped_ns, MAX_STEP_NS);
    check->stepped_ns = now;
}

/* Our own shortage says nothing about the peer, so it gets the benefit of the doubt. */
static bool is_answer(int error, bool listens)
{
    if (listens)
        return !error || error == -EMFILE || error == -ENFILE || error == -EADDRINUSE;
    return error != -ETIMEDOUT && error != -EHOSTUNREACH && error != -ENETUNREACH &&
           error != -EHOSTDOWN && error != -ENETDOWN;
}

static void read_probe(struct mep_liveness *check)
{
    int result = check->probe ? mep_probe_result(check->probe - 1, 0) : -EINPROGRESS;
    if (result != -EINPROGRESS)
        end_probe(check, result);
}

static void begin_probe(struct mep_liveness *check, const union mep_ip *from,
                        const union mep_ip *to, uint64_t now)
{
    /* An error stands until there is an answer, since the next may take seconds. */
    end_probe(check, check->probed_ns ? check->error : -ETIMEDOUT);
    check->probed_ns = now;
    int begun = mep_probe_begin(from, to);
    if (begun < 0)
        check->error = begun;
    else
        check->probe = begun + 1;
    read_probe(check);
}

int mep_liveness_step(struct mep_liveness *check, const union mep_ip *from, const union mep_ip *to,
                      bool listens, uint64_t now)
{
    mep_liveness_count_silence(check, now);
    read_probe(check);
    /* A new one each second, since the kernel would repeat its own ever more slowly. */
    if (!check->probed_ns ||
        (!is_answer(check->error, listens) && now - check->probed_ns >= MEP_SECOND_NS))
        begin_probe(check, from, to, now);
    if (is_answer(check->error, listens))
        mep_liveness_reset(check);
    return check->error;
}

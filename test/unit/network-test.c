/* The network's doorbell, and the check that a peer lives. */
#include "mock-network.h"
#include "transport/net/sockets/probe.h"
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

static const unsigned SLEEPERS = MEP_BELL_WAITER | MEP_BELL_BACKGROUND;

static void start_with_descriptor(void)
{
    mock.descriptor = eventfd(0, 0);
    mock_start();
    CHECK(mock_poll(true));
}

static enum mep_work peek(unsigned endpoint, bool arm)
{
    if (arm)
        mep_doorbell_arm(process_job.doorbell, endpoint, SLEEPERS);
    return mep_endpoint_peek_links(process_job.endpoints[endpoint], true, arm);
}

static bool is_armed(unsigned endpoint)
{
    return mep_doorbell_is_armed(process_job.endpoints[endpoint]->armed, SLEEPERS);
}

static void await_ring(unsigned endpoint)
{
    while (is_armed(endpoint))
        usleep(1000);
}

static void no_wait_object_is_unknown(void)
{
    mock_start();
    CHECK_EQ(peek(0, false), MEP_WORK_UNKNOWN);
    CHECK_EQ(peek(0, true), MEP_WORK_UNKNOWN);
    CHECK_EQ(peek(1, false), MEP_WORK_NONE);
    mock_stop();
}

static void descriptor_rings(void)
{
    start_with_descriptor();
    CHECK_EQ(peek(0, true), MEP_WORK_NONE);
    CHECK_EQ(peek(0, false), MEP_WORK_NONE);
    CHECK(mock_poll(false) && is_armed(0));
    eventfd_write(mock.descriptor, 1);
    CHECK_EQ(peek(0, false), MEP_WORK_WAITING);
    await_ring(0);
    mock_stop();
}

static void use_of_an_armed_port_rings(void)
{
    start_with_descriptor();
    CHECK_EQ(peek(0, true), MEP_WORK_NONE);
    mep_send(process_job.endpoints[0], 1, new_op(MOCK_MESSAGE_BYTES, false));
    CHECK(!is_armed(0));
    mock_stop();
}

static void unused_endpoint_watches_first_port(void)
{
    start_with_descriptor();
    CHECK_EQ(peek(1, true), MEP_WORK_NONE);
    eventfd_write(mock.descriptor, 1);
    await_ring(1);
    CHECK_EQ(peek(1, true), MEP_WORK_WAITING);
    mock_stop();
}

static void forwarded_frame_rings(void)
{
    start_with_descriptor();
    struct mep_net_transfer *posted = pop_transfer(&mock.first->posted);
    posted->bytes = sizeof(struct mep_frame) + sizeof(struct mep_header);
    posted->frame[0] =
        (struct mep_frame){.key = MOCK_KEY, .sender = 1, .bytes = posted->bytes, .endpoint = 1};
    push_transfer(&mock.first->ended, posted);
    mep_doorbell_arm(process_job.doorbell, 1, SLEEPERS);
    CHECK_EQ(mep_endpoint_poll(process_job.endpoints[0], true), 1);
    CHECK(!is_armed(1));
    CHECK_EQ(peek(1, false), MEP_WORK_WAITING);
    mock_stop();
}

static void futile_descriptor_is_not_believed(void)
{
    start_with_descriptor();
    eventfd_write(mock.descriptor, 1);
    CHECK_EQ(peek(0, false), MEP_WORK_WAITING);
    while (peek(0, false) == MEP_WORK_WAITING)
        usleep(10000);
    CHECK_EQ(peek(0, true), MEP_WORK_UNKNOWN);
    eventfd_read(mock.descriptor, &(eventfd_t){0});
    CHECK_EQ(peek(0, true), MEP_WORK_NONE);
    mock_stop();
}

static int settled_step(struct mep_liveness *check, const union mep_ip *to, bool listens,
                        uint64_t now)
{
    int error;
    while ((error = mep_liveness_step(check, to, to, listens, now)) == -ETIMEDOUT)
        usleep(1000);
    return error;
}

static void refusal_is_an_answer_only_from_a_closed_port(void)
{
    union mep_ip closed = {.v4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}}}, open = closed;
    CHECK(mep_probe_reserve(&closed) >= 0 && mep_probe_listen(&open) >= 0);
    struct mep_liveness check = {0};
    CHECK_EQ(settled_step(&check, &closed, false, MEP_SECOND_NS), 0);
    CHECK_EQ(settled_step(&check, &closed, true, MEP_SECOND_NS), -ECONNREFUSED);
    CHECK_EQ(settled_step(&check, &closed, true, 3 * MEP_SECOND_NS), -ECONNREFUSED);
    CHECK_EQ(check.silent_ns, 2 * MEP_SECOND_NS);
    /* Our own absence counts for little. */
    CHECK_EQ(settled_step(&check, &closed, true, 1000 * MEP_SECOND_NS), -ECONNREFUSED);
    CHECK_EQ(check.silent_ns, 6 * MEP_SECOND_NS);
    while (mep_liveness_step(&check, &open, &open, true, 1001 * MEP_SECOND_NS))
        usleep(1000);
    CHECK_EQ(check.silent_ns, 0);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(no_wait_object_is_unknown),
        CASE(descriptor_rings),
        CASE(use_of_an_armed_port_rings),
        CASE(unused_endpoint_watches_first_port),
        CASE(forwarded_frame_rings),
        CASE(futile_descriptor_is_not_believed),
        CASE(refusal_is_an_answer_only_from_a_closed_port),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}

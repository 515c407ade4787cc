#include "engine/relay.h"

#include "engine/job.h"
#include "util/thread.h"
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void *run(void *argument)
{
    struct mep_job *job = argument;
    pthread_setname_np(pthread_self(), "mep-relay");
    mep_thread_hurry();
    for (;;) {
        struct epoll_event event;
        int found = epoll_wait(job->relay.epoll, &event, 1, -1);
        if (found < 0 && errno == EINTR)
            continue;
        if (found < 0 || !event.data.u64)
            return NULL;
        for (uint64_t set = event.data.u64; set; set &= set - 1)
            mep_doorbell_wake(job->doorbell, __builtin_ctzll(set),
                              MEP_BELL_WAITER | MEP_BELL_BACKGROUND);
    }
}

static void close_descriptors(const struct mep_relay *relay)
{
    close(relay->epoll);
    close(relay->stop);
}

static bool start(struct mep_job *job)
{
    struct mep_relay *relay = &job->relay;
    relay->epoll = epoll_create1(EPOLL_CLOEXEC);
    relay->stop = eventfd(0, EFD_CLOEXEC);
    if (!epoll_ctl(relay->epoll, EPOLL_CTL_ADD, relay->stop,
                   &(struct epoll_event){.events = EPOLLIN}) &&
        !mep_thread_start(&relay->thread, run, job))
        return true;
    close_descriptors(relay);
    return false;
}

bool mep_relay_watch(struct mep_job *job, int descriptor, uint64_t endpoints)
{
    struct mep_relay *relay = &job->relay;
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.u64 = endpoints}};
    pthread_mutex_lock(&relay->mutex);
    if (relay->state == MEP_RELAY_ABSENT)
        relay->state = start(job) ? MEP_RELAY_RUNNING : MEP_RELAY_REFUSED;
    bool watched = relay->state == MEP_RELAY_RUNNING &&
                   (!epoll_ctl(relay->epoll, EPOLL_CTL_MOD, descriptor, &event) ||
                    !epoll_ctl(relay->epoll, EPOLL_CTL_ADD, descriptor, &event));
    pthread_mutex_unlock(&relay->mutex);
    return watched;
}

void mep_relay_stop(struct mep_job *job)
{
    struct mep_relay *relay = &job->relay;
    if (relay->state != MEP_RELAY_RUNNING)
        return;
    eventfd_write(relay->stop, 1);
    pthread_join(relay->thread, NULL);
    close_descriptors(relay);
    relay->state = MEP_RELAY_ABSENT;
}

#include "engine/relay.h"

#include "engine/job.h"
#include "util/thread.h"
#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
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
        if (found < 0 || atomic_load(&job->relay.state) == MEP_RELAY_ENDING)
            return NULL;
        if (!event.data.u64)
            mep_doorbell_wake_background(job->doorbell);
        for (uint64_t set = event.data.u64; set; set &= set - 1)
            mep_doorbell_wake(job->doorbell, __builtin_ctzll(set),
                              MEP_BELL_WAITER | MEP_BELL_BACKGROUND);
    }
}

static void close_descriptors(const struct mep_relay *relay)
{
    close(relay->epoll);
    close(relay->timer);
}

static bool start(struct mep_job *job)
{
    struct mep_relay *relay = &job->relay;
    relay->epoll = epoll_create1(EPOLL_CLOEXEC);
    relay->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (!epoll_ctl(relay->epoll, EPOLL_CTL_ADD, relay->timer,
                   &(struct epoll_event){.events = EPOLLIN | EPOLLET}) &&
        !mep_thread_start(&relay->thread, run, job))
        return true;
    close_descriptors(relay);
    return false;
}

bool mep_relay_start(struct mep_job *job)
{
    struct mep_relay *relay = &job->relay;
    pthread_mutex_lock(&relay->mutex);
    if (relay->state == MEP_RELAY_ABSENT)
        relay->state = start(job) ? MEP_RELAY_RUNNING : MEP_RELAY_REFUSED;
    pthread_mutex_unlock(&relay->mutex);
    return relay->state == MEP_RELAY_RUNNING;
}

bool mep_relay_watch(struct mep_job *job, int descriptor, uint64_t endpoints)
{
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.u64 = endpoints}};
    return mep_relay_start(job) &&
           (!epoll_ctl(job->relay.epoll, EPOLL_CTL_MOD, descriptor, &event) ||
            !epoll_ctl(job->relay.epoll, EPOLL_CTL_ADD, descriptor, &event));
}

bool mep_relay_wake_background(struct mep_job *job, long delay_ns)
{
    struct itimerspec once = {.it_value.tv_nsec = delay_ns};
    return mep_relay_start(job) && !timerfd_settime(job->relay.timer, 0, &once, NULL);
}

void mep_relay_stop(struct mep_job *job)
{
    struct mep_relay *relay = &job->relay;
    if (relay->state != MEP_RELAY_RUNNING)
        return;
    relay->state = MEP_RELAY_ENDING;
    timerfd_settime(relay->timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    pthread_join(relay->thread, NULL);
    close_descriptors(relay);
    relay->state = MEP_RELAY_ABSENT;
}

/* A driver in front of the real one, for a job under a checker. */
#include "transport/net/driver.h"

#include "util/checker.h"
#include <pthread.h>

/* A process has ports of only one driver at a time. */
static const struct mep_driver *real;
static struct mep_driver checked;

static void *open_device(const struct mep_network *network, unsigned nic, void *frames,
                         size_t bytes, struct mep_address *address, struct mep_problem *problem)
{
    mep_checker_mute();
    void *device = real->open(network, nic, frames, bytes, address, problem);
    mep_checker_define(address, sizeof *address);
    mep_checker_unmute();
    return device;
}

static void close_device(void *device)
{
    mep_checker_mute();
    real->close(device);
    mep_checker_unmute();
}

static int unmuted(int result)
{
    mep_checker_unmute();
    mep_checker_define(&result, sizeof result);
    return result;
}

static int insert(void *device, const struct mep_address *address, mep_route *route)
{
    mep_checker_mute();
    return unmuted(real->insert(device, address, route));
}

static int send_frame(void *device, struct mep_net_transfer *frame, mep_route to)
{
    mep_checker_mute();
    return unmuted(real->send(device, frame, to));
}

static int post(void *device, struct mep_net_transfer *transfer, mep_route to)
{
    mep_checker_mute();
    return unmuted(real->post(device, transfer, to));
}

static int arm(void *device)
{
    mep_checker_mute();
    return unmuted(real->arm(device));
}

/* A preposted frame is read from a socket, which the checker sees. */
static void define_arrival(const struct mep_net_transfer *transfer)
{
    enum mep_net_transfer_kind kind = transfer->kind;
    if (kind == MEP_POSTED_FRAME)
        mep_checker_define(transfer->data ? (const void *)transfer->data : transfer->frame,
                           transfer->bytes);
    else if (kind == MEP_BULK_RECEIVE || kind == MEP_BULK_READ)
        mep_checker_define(transfer->data, transfer->bytes);
    else if (kind >= MEP_ATOMIC_READ && kind <= MEP_ATOMIC_SWAP)
        mep_checker_define(transfer->data, sizeof(struct mep_net_atomic));
}

static int collect(void *device, struct mep_net_transfer *ended[], int room)
{
    mep_checker_mute();
    int count = unmuted(real->collect(device, ended, room));
    /* Completions too may have come from a NIC. */
    for (int i = 0; i < count; i++) {
        mep_checker_define(&ended[i], sizeof(void *));
        mep_checker_define(ended[i], sizeof *ended[i]);
        if (!ended[i]->error)
            define_arrival(ended[i]);
    }
    return count;
}

static int register_memory(void *device, void *start, size_t bytes, unsigned access,
                           struct mep_registration *memory)
{
    if (access & MEP_MR_REMOTE_WRITE)
        mep_checker_define(start, bytes);
    mep_checker_mute();
    return unmuted(real->register_memory(device, start, bytes, access, memory));
}

const struct mep_driver *mep_driver_checked(const struct mep_driver *driver)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (!mep_checker_is_on())
        return driver;
    pthread_mutex_lock(&mutex);
    if (real != driver) {
        checked = *(real = driver);
        checked.open = open_device;
        checked.close = close_device;
        checked.insert = insert;
        checked.send = send_frame;
        checked.post = post;
        checked.arm = driver->arm ? arm : NULL;
        checked.collect = collect;
        checked.register_memory = register_memory;
    }
    pthread_mutex_unlock(&mutex);
    return &checked;
}

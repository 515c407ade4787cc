#include "loop.h"

#include "engine/background.h"
#include "harness.h"
#include "job.h"
#include "transport/net/conn.h"
#include "transport/net/net.h"
#include "transport/net/pool.h"
#include "transport/net/routes.h"
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { LARGEST_TRANSFER_BYTES = 100000, REFUSE_ONE_IN = 16 };

/* The stacks are linked by the transfers' `next`. */
struct loop_device {
    /* Only the port's lock guards these, which every call so puts to the test. */
    struct random random;
    struct mep_net_transfer *posted;

    pthread_mutex_t mutex; /* for what other devices reach */
    struct mep_net_transfer *arrived, *expecting, *ended;
    int descriptor;
};

static atomic_uint devices_left;

static void push(struct mep_net_transfer **stack, struct mep_net_transfer *transfer)
{
    transfer->next = *stack;
    *stack = transfer;
}

static struct mep_net_transfer *pop(struct mep_net_transfer **stack)
{
    struct mep_net_transfer *transfer = *stack;
    *stack = transfer->next;
    return transfer;
}

static void hand_to(struct loop_device *device, struct mep_net_transfer **stack,
                    struct mep_net_transfer *transfer)
{
    transfer->error = 0;
    pthread_mutex_lock(&device->mutex);
    push(stack, transfer);
    eventfd_write(device->descriptor, 1);
    pthread_mutex_unlock(&device->mutex);
}

static int start(struct mep_network *network, const char *name, struct mep_problem *problem)
{
    (void)name, (void)problem;
    network->uses_sockets = true;
    network->frame_bytes = MEP_FRAME_BYTES;
    network->largest_transfer = LARGEST_TRANSFER_BYTES;
    mep_network_add_nic(network, "loop");
    return 0;
}

static void stop(struct mep_network *network)
{
    (void)network;
}

static void *open_device(const struct mep_network *network, unsigned nic, void *frames,
                         size_t bytes, struct mep_address *address, struct mep_problem *problem)
{
    (void)network, (void)nic, (void)frames, (void)bytes;
    if (!devices_left) {
        mep_problem_set(problem, 0, "no device is left");
        return NULL;
    }
    struct loop_device *device = mep_alloc(sizeof *device);
    mep_route route = (uintptr_t)device;
    *device = (struct loop_device){.random = random_stream(devices_left--),
                                   .mutex = PTHREAD_MUTEX_INITIALIZER,
                                   .descriptor = eventfd(0, EFD_NONBLOCK)};
    memcpy(address->name, &route, address->bytes = sizeof route);
    return device;
}

static void close_device(void *handle)
{
    struct loop_device *device = handle;
    CHECK(!device->expecting);
    while (device->arrived)
        free(pop(&device->arrived));
    close(device->descriptor);
    free(device);
}

static int insert(void *handle, const struct mep_address *address, mep_route *route)
{
    (void)handle;
    memcpy(route, address->name, sizeof *route);
    return 0;
}

static int send_frame(void *handle, struct mep_net_transfer *frame, mep_route to)
{
    struct loop_device *device = handle;
    struct loop_device *peer = (struct loop_device *)(uintptr_t)to;
    size_t bytes = sizeof *frame + frame->bytes;
    if (!random_below(&device->random, REFUSE_ONE_IN))
        return -EAGAIN;
    hand_to(peer, &peer->arrived, memcpy(mep_alloc(bytes), frame, bytes));
    if (random_below(&device->random, 2))
        return 0;
    hand_to(device, &device->ended, frame);
    return MEP_FRAME_KEPT;
}

static void send_bulk(const struct mep_net_transfer *bulk, struct loop_device *peer)
{
    pthread_mutex_lock(&peer->mutex);
    struct mep_net_transfer **place = &peer->expecting;
    while (*place && (*place)->tag != bulk->tag)
        place = &(*place)->next;
    CHECK(*place && (*place)->bytes == bulk->bytes);
    memcpy((*place)->data, bulk->data, bulk->bytes);
    push(&peer->ended, pop(place));
    eventfd_write(peer->descriptor, 1);
    pthread_mutex_unlock(&peer->mutex);
}

static int post(void *handle, struct mep_net_transfer *transfer, mep_route to)
{
    struct loop_device *device = handle;
    if (!random_below(&device->random, REFUSE_ONE_IN))
        return -EAGAIN;
    if (transfer->kind == MEP_POSTED_FRAME) {
        push(&device->posted, transfer);
        return 0;
    }
    if (transfer->kind == MEP_BULK_SEND)
        send_bulk(transfer, (struct loop_device *)(uintptr_t)to);
    else if (transfer->kind == MEP_BULK_READ)
        memcpy(transfer->data, (void *)(uintptr_t)transfer->remote_address, transfer->bytes);
    hand_to(device, transfer->kind == MEP_BULK_RECEIVE ? &device->expecting : &device->ended,
            transfer);
    return 0;
}

static int collect(void *handle, struct mep_net_transfer *ended[], int room)
{
    struct loop_device *device = handle;
    int count = 0;
    pthread_mutex_lock(&device->mutex);
    while (count < room && device->ended)
        ended[count++] = pop(&device->ended);
    while (count < room && device->arrived && device->posted) {
        struct mep_net_transfer *copy = pop(&device->arrived), *frame = pop(&device->posted);
        memcpy(frame->frame, copy->frame, frame->bytes = copy->bytes);
        frame->error = 0;
        ended[count++] = frame;
        free(copy);
    }
    pthread_mutex_unlock(&device->mutex);
    return count;
}

static int arm(void *handle)
{
    struct loop_device *device = handle;
    pthread_mutex_lock(&device->mutex);
    eventfd_read(device->descriptor, &(eventfd_t){0});
    bool has_work = device->ended || device->arrived;
    pthread_mutex_unlock(&device->mutex);
    return has_work ? -EAGAIN : device->descriptor;
}

static int register_remote(void *handle, void *start, size_t bytes, unsigned access,
                           struct mep_registration *memory)
{
    (void)handle, (void)bytes, (void)access;
    *memory = (struct mep_registration){.address = (uintptr_t)start};
    return 0;
}

static void deregister_remote(void *handle, struct mep_registration *memory)
{
    (void)handle, (void)memory;
}

static void own_address(const struct mep_network *network, uint32_t peer,
                        struct mep_address *address)
{
    (void)peer;
    *address = *mep_port_address(network->first_port);
}

void loop_run(unsigned devices, bool rma, void (*body)(uint32_t rank))
{
    static const struct mep_driver driver = {.start = start,
                                             .stop = stop,
                                             .open = open_device,
                                             .close = close_device,
                                             .insert = insert,
                                             .send = send_frame,
                                             .post = post,
                                             .collect = collect,
                                             .arm = arm,
                                             .register_memory = register_remote,
                                             .deregister_memory = deregister_remote};
    struct mep_problem problem;
    devices_left = devices;
    CHECK(!mep_settings_read(&mep_settings, &problem));
    mep_lock_setup();
    process_job = (struct mep_job){.size = 1,
                                   .endpoint_count = job_endpoint_count,
                                   .transport_count = 1,
                                   .transports = {&mep_net_transport}};
    struct mep_network *network = mep_net_load(&process_job, &driver, "", &problem);
    CHECK(network);
    process_job.network = network;
    network->rma_for_messages = rma;
    mep_pool_start(network, 1);
    CHECK(!mep_pool_open_first(network, &problem));
    mep_routes_start(network, own_address);
    mep_job_start(&process_job);
    CHECK_EQ(mep_background_start(&process_job), 0);
    body(0);
    mep_job_stop(&process_job);
}

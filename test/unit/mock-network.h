/* Rank 0 of a job of three, on a driver that delivers whatever a test gives it. It has receives
 * posted, RTSs sent and a window, in buffers that end where the sanitizer watches. */
#ifndef TEST_MOCK_NETWORK_H
#define TEST_MOCK_NETWORK_H

#include "harness.h"
#include "job.h"
#include "p2p/receive.h"
#include "p2p/rendezvous.h"
#include "p2p/send.h"
#include "rma/window.h"
#include "transport/net/conn.h"
#include "transport/net/net.h"
#include "transport/net/pool.h"
#include "transport/net/routes.h"
#include <errno.h>
#include <sanitizer/asan_interface.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef MOCK_RANKS
#define MOCK_RANKS 3
#endif
enum { MOCK_ENDPOINTS = 2, MOCK_ADDRESS_BYTES = 8, MOCK_MESSAGE_BYTES = 200 };
/* The handles of the sends. All but the last go to rank 1. */
enum { PLAIN_SEND = 1, GAPPED_SEND, OTHERS_SEND };
/* The tags of the receives, whose context is 0. The last has half the room. */
enum { PLAIN_TAG = 1, GAPPED_TAG, SHORT_TAG };
enum { MOCK_OP = 1, MOCK_TYPE };
#define MOCK_KEY UINT64_C(0x1234567890abcdef)

struct mock_op {
    struct mep_op op;
    struct mep_list link;
};

struct mock_device {
    void *frames;
    size_t bytes;
    struct mep_net_transfer *posted, *moving, *ended;
};

static struct {
    struct mock_device *first;
    struct mep_list ops;
    struct mep_layout gaps;
    struct mep_window window;
    unsigned completions, frames_sent;
    struct mep_control last_sent;                /* or as much of one as the packet had */
    int (*send)(struct mep_net_transfer *frame); /* if set, it does the driver's part */
    bool settling;
    int descriptor; /* the wait object of all devices, or 0 */
    jmp_buf reported;
} mock;

static void push_transfer(struct mep_net_transfer **stack, struct mep_net_transfer *transfer)
{
    transfer->next = *stack;
    *stack = transfer;
}

static struct mep_net_transfer *pop_transfer(struct mep_net_transfer **stack)
{
    struct mep_net_transfer *transfer = *stack;
    *stack = transfer->next;
    return transfer;
}

static void read_all(const void *data, size_t bytes)
{
    CHECK(!__asan_region_is_poisoned((void *)data, bytes));
}

static int mock_load(struct mep_network *network, const char *name, struct mep_problem *problem)
{
    (void)name, (void)problem;
    network->frame_bytes = MEP_MIN_FRAME_BYTES;
    network->largest_transfer = 1 << 20;
    mep_network_add_nic(network, "mock");
    return 0;
}

static void mock_unload(struct mep_network *network)
{
    (void)network;
}

static void *mock_open(const struct mep_network *network, unsigned nic, void *frames, size_t bytes,
                       struct mep_address *address, struct mep_problem *problem)
{
    (void)network, (void)nic, (void)problem;
    struct mock_device *device = mep_alloc(sizeof *device);
    *device = (struct mock_device){.frames = frames, .bytes = bytes};
    address->bytes = MOCK_ADDRESS_BYTES;
    mock.first = mock.first ? mock.first : device;
    return device;
}

static void mock_close(void *handle)
{
    struct mock_device *device = handle;
    while (device->moving)
        free(pop_transfer(&device->moving));
    ASAN_UNPOISON_MEMORY_REGION(device->frames, device->bytes);
    free(device);
}

static int mock_insert(void *handle, const struct mep_address *address, mep_route *route)
{
    (void)handle;
    read_all(address->name, address->bytes);
    *route = 1;
    return 0;
}

static int mock_send(void *handle, struct mep_net_transfer *frame, mep_route to)
{
    (void)handle;
    CHECK(to == 1 && frame->bytes <= MEP_MIN_FRAME_BYTES);
    if (mock.send)
        return mock.send(frame);
    mock.frames_sent++;
    memcpy(&mock.last_sent, frame->frame + 1,
           mep_min(frame->bytes - sizeof(struct mep_frame), sizeof mock.last_sent));
    return 0;
}

static int mock_post(void *handle, struct mep_net_transfer *transfer, mep_route to)
{
    struct mock_device *device = handle;
    bool is_frame = transfer->kind == MEP_POSTED_FRAME;
    CHECK(is_frame || transfer->kind == MEP_BULK_RECEIVE || to == 1);
    transfer->error = 0;
    push_transfer(is_frame ? &device->posted : &device->moving, transfer);
    return 0;
}

/* Bulk data moves late, so that a buffer that was given back too soon is noticed. */
static int mock_collect(void *handle, struct mep_net_transfer *ended[], int room)
{
    struct mock_device *device = handle;
    if (!room || !(device->ended || (mock.settling && device->moving)))
        return 0;
    ended[0] = pop_transfer(device->ended ? &device->ended : &device->moving);
    if (ended[0]->kind > MEP_SENT_FRAME)
        read_all(ended[0]->data, ended[0]->bytes);
    return 1;
}

static int mock_arm(void *handle)
{
    const struct mock_device *device = handle;
    return !mock.descriptor ? -ENOTSUP : device->ended ? -EAGAIN : mock.descriptor;
}

static void mock_done(struct mep_op *op)
{
    struct mock_op *whole = MEP_CONTAINER(op, struct mock_op, op);
    mock.completions++;
    mep_list_remove(&whole->link);
    free(op->data);
    free(whole);
}

static struct mep_op *new_op(size_t bytes, bool gapped)
{
    struct mock_op *whole = mep_alloc(sizeof *whole);
    size_t room = gapped ? 2 * bytes : bytes;
    whole->op = (struct mep_op){.data = memset(mep_alloc(room), 0, room),
                                .bytes = bytes,
                                .layout = gapped ? &mock.gaps : NULL,
                                .done = mock_done,
                                .synchronous = true};
    mep_list_append(&mock.ops, &whole->link);
    return &whole->op;
}

/* The one operation is the exclusive or, and the one type has four bytes. */
static size_t mock_element_bytes(int32_t op, int32_t type)
{
    return op == MOCK_OP && type == MOCK_TYPE ? 4 : 0;
}

static void mock_apply(int32_t op, int32_t type, const void *in, void *inout, size_t bytes)
{
    CHECK(bytes % mock_element_bytes(op, type) == 0);
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)inout)[i] ^= ((const unsigned char *)in)[i];
}

static struct mep_whereabouts mock_locate(const struct mep_window *window, int rank)
{
    (void)window;
    return (struct mep_whereabouts){rank, rank ? MEP_NO_SEAT : 0};
}

static void mock_open_window(struct mep_window *window, uint32_t id, int size)
{
    *window =
        (struct mep_window){.endpoint = process_job.endpoints[0],
                            .id = id,
                            .size = size,
                            .locate = mock_locate,
                            .base = calloc(1, MOCK_MESSAGE_BYTES),
                            .bytes = MOCK_MESSAGE_BYTES,
                            .unit = 1,
                            .seat_count = 1,
                            .seats = aligned_alloc(MEP_APART_BYTES, mep_window_shared_bytes(1))};
    memset(window->seats, 0, mep_window_shared_bytes(1));
    mep_lock_release(&window->endpoint->lock);
    mep_window_open(window);
    mep_lock_acquire(&window->endpoint->lock);
}

static void mock_close_window(struct mep_window *window)
{
    window->endpoint->polling = false;
    mep_lock_release(&window->endpoint->lock);
    mep_window_close(window);
    mep_lock_acquire(&window->endpoint->lock);
    free(window->base);
    free(window->seats);
}

static void mock_chunk(struct mep_op *op, const struct mep_control *request)
{
    if (request->header.kind == MEP_PACKET_CHUNK)
        read_all(op->data + request->offset, request->length);
}

static void mock_fetch_chunks(struct mep_op *op)
{
    mep_rendezvous_cts(op);
}

static void mock_reported(void)
{
    longjmp(mock.reported, 1);
}

static void mock_receive(int source, int tag, size_t room, bool gapped)
{
    mep_receive(process_job.endpoints[0], new_op(room, gapped), (struct mep_key){0, source, tag});
}

static void mock_address(const struct mep_network *network, uint32_t peer,
                         struct mep_address *address)
{
    (void)network, (void)peer;
    *address = (struct mep_address){0};
}

static void mock_start(void)
{
    static struct mep_driver driver = {.start = mock_load,
                                       .stop = mock_unload,
                                       .open = mock_open,
                                       .close = mock_close,
                                       .insert = mock_insert,
                                       .send = mock_send,
                                       .post = mock_post,
                                       .collect = mock_collect,
                                       .arm = mock_arm};
    static const struct mep_arithmetic arithmetic = {mock_element_bytes, mock_apply};
    struct mep_problem problem = {{0}};
    if (!mock.gaps.bytes) {
        CHECK(!mep_settings_read(&mep_settings, &problem));
        mep_lock_setup();
        mep_layout_add(&mock.gaps, 0, 5, 2, 10);
        mep_layout_seal(&mock.gaps, 20);
    }
    mock.first = NULL;
    mock.completions = 0;
    mep_list_init(&mock.ops);
    mep_die_setup(0, mock_reported);
    process_job = (struct mep_job){.size = MOCK_RANKS,
                                   .key = MOCK_KEY,
                                   .endpoint_count = MOCK_ENDPOINTS,
                                   .serve_window = mep_window_packet_arrived,
                                   .arithmetic = &arithmetic,
                                   .fetch_chunks = mock_fetch_chunks,
                                   .serve_chunk = mock_chunk,
                                   .transport_count = 2,
                                   .transports = {&mep_self_transport, &mep_net_transport}};
    struct mep_network *network = mep_net_load(&process_job, &driver, "", &problem);
    CHECK(network);
    process_job.network = network;
    mep_pool_start(network, MOCK_RANKS - 1);
    CHECK(!mep_pool_open_first(network, &problem));
    mep_routes_start(network, mock_address);
    mep_job_start(&process_job);
    /* For good, since a report may come in the middle of a poll. */
    for (unsigned i = 0; i < MOCK_ENDPOINTS; i++)
        mep_lock_acquire(&process_job.endpoints[i]->lock);

    mock_open_window(&mock.window, 0, MOCK_RANKS);
    mep_send(process_job.endpoints[0], 1, new_op(MOCK_MESSAGE_BYTES, false));
    mep_send(process_job.endpoints[0], 1, new_op(MOCK_MESSAGE_BYTES, true));
    mep_send(process_job.endpoints[0], 2, new_op(MOCK_MESSAGE_BYTES, false));
    mock_receive(1, PLAIN_TAG, MOCK_MESSAGE_BYTES, false);
    mock_receive(MEP_ANY_SOURCE, GAPPED_TAG, MOCK_MESSAGE_BYTES, true);
    mock_receive(1, SHORT_TAG, MOCK_MESSAGE_BYTES / 2, false);
}

static void mock_stop(void)
{
    mock_close_window(&mock.window);
    mep_job_stop(&process_job);
    for (struct mep_list *node = mock.ops.next, *next; node != &mock.ops; node = next) {
        next = node->next;
        mock_done(&MEP_CONTAINER(node, struct mock_op, link)->op);
    }
}

/* Returns false if damage was reported. Only mock_stop may follow then. */
static bool mock_poll(bool settling)
{
    mock.settling = settling;
    if (setjmp(mock.reported))
        return false;
    for (int events = 1; events;) {
        events = 0;
        for (unsigned i = 0; i < MOCK_ENDPOINTS; i++)
            events += mep_endpoint_poll(process_job.endpoints[i], true);
    }
    return true;
}

/* These two return as mock_poll does. */
static bool mock_frame(const void *frame, size_t bytes)
{
    struct mep_net_transfer *posted = pop_transfer(&mock.first->posted);
    ASAN_UNPOISON_MEMORY_REGION(posted->frame, MEP_MIN_FRAME_BYTES);
    memcpy(posted->frame, frame, posted->bytes = bytes);
    ASAN_POISON_MEMORY_REGION((char *)posted->frame + bytes, MEP_MIN_FRAME_BYTES - bytes);
    push_transfer(&mock.first->ended, posted);
    return mock_poll(false);
}

/* From rank 1 to endpoint 0, in a frame that is right. */
static inline bool mock_packet(const void *packet, size_t bytes)
{
    struct {
        struct mep_frame frame;
        char packet[MEP_MIN_FRAME_BYTES - sizeof(struct mep_frame)];
    } whole;
    whole.frame = (struct mep_frame){
        .key = MOCK_KEY,
        .sender = 1,
        .bytes = sizeof whole.frame + bytes,
        .sequence = mep_net_conn_of(process_job.endpoints[0]->conns[1])->next_expected};
    memcpy(whole.packet, packet, bytes);
    return mock_frame(&whole, sizeof whole.frame + bytes);
}

/* A report ends a job wherever it stands, so what it leaves behind is no leak. A length that no
 * memory can hold is a report too. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's name
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=64";
}

#endif

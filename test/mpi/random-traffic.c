/* All ranks send to all, themselves included, with random sizes, modes, communicators and timing.
 * Every rank draws the same plan from the seed, so each receiver knows what must come.
 * ranks: 4
 */
#include "check.h"

enum { SEED = 20240611, ROUNDS = 12, MESSAGES = 240, COMMS = 3, TAGS = 3 };

struct message {
    int from, to, comm, tag, bytes;
    bool synchronous, any_tag;
};

static MPI_Comm comms[COMMS];
static struct message plan[MESSAGES];
static MPI_Request sends[MESSAGES], receives[MESSAGES];
static void *buffers[MESSAGES];

static void draw_plan(uint64_t *random)
{
    for (int m = 0; m < MESSAGES; m++) {
        plan[m].from = next_random(random) % size;
        plan[m].to = next_random(random) % size;
        plan[m].comm = next_random(random) % COMMS;
        plan[m].tag = next_random(random) % TAGS;
        int magnitude = next_random(random) % 21;
        plan[m].bytes = next_random(random) % (1U << magnitude);
        plan[m].synchronous = next_random(random) % 5 == 0;
        plan[m].any_tag = next_random(random) % 3 == 0;
    }
}

static void post_send(int m)
{
    const struct message *message = &plan[m];
    sends[m] = MPI_REQUEST_NULL;
    if (message->from == rank)
        (message->synchronous ? MPI_Issend : MPI_Isend)(payload(rank, m), message->bytes, MPI_BYTE,
                                                        message->to, message->tag,
                                                        comms[message->comm], &sends[m]);
}

static void post_receive(int m)
{
    const struct message *message = &plan[m];
    receives[m] = MPI_REQUEST_NULL;
    if (message->to != rank)
        return;
    buffers[m] = blank(message->bytes);
    MPI_Irecv(buffers[m], message->bytes, MPI_BYTE, message->from,
              message->any_tag ? MPI_ANY_TAG : message->tag, comms[message->comm], &receives[m]);
}

static void check_receive(int m, const MPI_Status *status)
{
    expect_status(status, plan[m].from, plan[m].tag, plan[m].bytes);
    expect_received(buffers[m], payload(plan[m].from, m), plan[m].bytes);
    free(buffers[m]);
}

/* Sends and receives each go in the plan's order, but how they interleave is the rank's choice. */
static void play(uint64_t *random)
{
    MPI_Status status;
    int sent = 0, posted = 0, m, done;
    uint32_t send_percent = 10 + next_random(random) % 80;
    while (sent < MESSAGES || posted < MESSAGES) {
        if (posted == MESSAGES || (sent < MESSAGES && next_random(random) % 100 < send_percent))
            post_send(sent++);
        else
            post_receive(posted++);
        if (next_random(random) % 16 == 0) {
            MPI_Testany(posted, receives, &m, &done, &status);
            if (done && m != MPI_UNDEFINED)
                check_receive(m, &status);
        }
    }
    for (;;) {
        MPI_Waitany(MESSAGES, receives, &m, &status);
        if (m == MPI_UNDEFINED)
            break;
        check_receive(m, &status);
    }
    MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    uint64_t common = SEED, own = SEED + 1 + rank;
    for (int c = 0; c < COMMS; c++)
        comms[c] = duplicate(MPI_COMM_WORLD);
    for (int round = 0; round < ROUNDS; round++) {
        draw_plan(&common);
        play(&own);
    }
    for (int c = 0; c < COMMS; c++)
        MPI_Comm_free(&comms[c]);
    return MPI_Finalize();
}

/* Seconds per message when DEPTH receives, or DEPTH messages, wait and are matched last one first.
 *
 *   match SECONDS posted:DEPTH|unexpected:DEPTH...
 *
 * A library that searches a list would take minutes, so a slow pass is cut short, and the rest is
 * matched in order, untimed. */
#include "common.h"

/* A pass is slow if, for several chunks in a row, the rest would take over CAP_S at their pace. One
 * slow chunk proves nothing: the library may be building an index, or have lost its CPU. */
enum { CHUNK = 64, SLOW_CHUNKS = 4 };
static const double CAP_S = 0.3;

/* Rank 0 receives. A message carries its own tag. */
struct pass {
    int depth;
    int *tags, *received;
    MPI_Request *requests;
    MPI_Comm data, control;
    double seconds; /* of the timed part */
    int timed;      /* messages */
    int slow_chunks;
};

static int chunk_below(int left)
{
    return left > CHUNK ? left - CHUNK : 0;
}

static void note_chunk(struct pass *pass, double seconds, int left)
{
    bool slow = (seconds - pass->seconds) / CHUNK * left > CAP_S;
    pass->slow_chunks = slow ? pass->slow_chunks + 1 : 0;
    pass->seconds = seconds;
}

static void send_to_posted(struct pass *pass)
{
    int left = pass->depth, go = true;
    while (left && go) {
        MPI_Recv(&go, 1, MPI_INT, 0, 0, pass->control, MPI_STATUS_IGNORE);
        for (int end = chunk_below(left); go && left > end; left--)
            MPI_Send(&pass->tags[left - 1], 1, MPI_INT, 0, left - 1, pass->data);
    }
    for (int tag = 0; tag < left; tag++)
        MPI_Send(&pass->tags[tag], 1, MPI_INT, 0, tag, pass->data);
}

static void receive_posted(struct pass *pass)
{
    for (int tag = 0; tag < pass->depth; tag++)
        MPI_Irecv(&pass->received[tag], 1, MPI_INT, 1, tag, pass->data, &pass->requests[tag]);
    int left = pass->depth, go = true;
    double start = now_s();
    while (left && go) {
        go = pass->slow_chunks < SLOW_CHUNKS;
        MPI_Send(&go, 1, MPI_INT, 1, 0, pass->control);
        if (go) {
            int end = chunk_below(left);
            MPI_Waitall(left - end, pass->requests + end, MPI_STATUSES_IGNORE);
            left = end;
            note_chunk(pass, now_s() - start, left);
        }
    }
    pass->timed = pass->depth - left;
    MPI_Waitall(left, pass->requests, MPI_STATUSES_IGNORE);
}

static void send_unexpected(struct pass *pass)
{
    /* Chunks, because some libraries slow down with the number of sends that are pending. */
    for (int first = 0; first < pass->depth; first += CHUNK) {
        int count = pass->depth - first < CHUNK ? pass->depth - first : CHUNK;
        for (int tag = first; tag < first + count; tag++)
            MPI_Isend(&pass->tags[tag], 1, MPI_INT, 0, tag, pass->data, &pass->requests[tag]);
        MPI_Waitall(count, pass->requests + first, MPI_STATUSES_IGNORE);
    }
    MPI_Send(NULL, 0, MPI_INT, 0, pass->depth, pass->data);
}

static void receive_unexpected(struct pass *pass)
{
    MPI_Recv(NULL, 0, MPI_INT, 1, pass->depth, pass->data, MPI_STATUS_IGNORE);
    int left = pass->depth;
    double start = now_s();
    while (left && pass->slow_chunks < SLOW_CHUNKS) {
        for (int end = chunk_below(left); left > end; left--)
            MPI_Recv(&pass->received[left - 1], 1, MPI_INT, 1, left - 1, pass->data,
                     MPI_STATUS_IGNORE);
        note_chunk(pass, now_s() - start, left);
    }
    pass->timed = pass->depth - left;
    for (int tag = 0; tag < left; tag++)
        MPI_Recv(&pass->received[tag], 1, MPI_INT, 1, tag, pass->data, MPI_STATUS_IGNORE);
}

static void run_pass(struct pass *pass, bool posted)
{
    size_t bytes = pass->depth * sizeof(int);
    if (world_rank() != 0) {
        (posted ? send_to_posted : send_unexpected)(pass);
        return;
    }
    pass->seconds = 0;
    pass->slow_chunks = 0;
    memset(pass->received, 0xff, bytes);
    (posted ? receive_posted : receive_unexpected)(pass);
    check_data(memcmp(pass->received, pass->tags, bytes) == 0);
}

static void measure(const char *point, double budget_s)
{
    bool posted = point_is(point, "posted");
    int depth = point_size(point), *tag_limit, found;
    require(posted || point_is(point, "unexpected"), "no such case");
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &tag_limit, &found);
    require(depth > 0 && depth <= *tag_limit, "the library has too few tags for this depth");

    struct pass pass = {.depth = depth,
                        .tags = allocate(depth * sizeof(int)),
                        .received = allocate(depth * sizeof(int)),
                        .requests = allocate(depth * sizeof(MPI_Request))};
    MPI_Comm_dup(MPI_COMM_WORLD, &pass.data);
    MPI_Comm_dup(MPI_COMM_WORLD, &pass.control);
    for (int tag = 0; tag < depth; tag++)
        pass.tags[tag] = tag;

    /* The first pass grows the library's pools, and counts only if it is too slow to repeat. */
    double seconds = 0, messages = 0, start = now_s();
    for (int n = 0, again = true; again; n++) {
        run_pass(&pass, posted);
        bool cut = pass.timed < depth;
        if (n > 0 || cut) {
            seconds += pass.seconds;
            messages += pass.timed;
        }
        again = !cut && (n == 0 || now_s() - start < budget_s);
        MPI_Bcast(&again, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    report(point, messages ? seconds / messages : 0, pass.timed < depth);

    MPI_Comm_free(&pass.data);
    MPI_Comm_free(&pass.control);
    free(pass.tags);
    free(pass.received);
    free(pass.requests);
}

int main(int argc, char **argv)
{
    require(argc > 2, "usage: match SECONDS CASE:DEPTH...");
    MPI_Init(&argc, &argv);
    require(world_size() == 2, "this program needs two ranks");
    for (int i = 2; i < argc; i++)
        measure(argv[i], strtod(argv[1], NULL));
    return MPI_Finalize();
}

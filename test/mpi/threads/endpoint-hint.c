/* The info key thread_id chooses the endpoint. A hint that cannot be honoured is ignored on all
 * ranks, and messages still arrive.
 * ranks: 3
 * env: MEP_ENDPOINTS=4
 * configurations: shm ofi mixed split
 */
#include "../../support/endpoint.h"

/* Only one communicator is alive at a time, so one without a hint gets endpoint 1. */
enum { POOL = 4, UNHINTED = 1 };
enum route { DUP_WITH_INFO, IDUP_WITH_INFO, SET_INFO, ROUTES };

static void set_hint(MPI_Comm comm, const char *value)
{
    MPI_Info info = info_with("thread_id", value);
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
}

/* With NULL for a value, this rank gives no hint. */
static int endpoint_for(enum route route, const char *value)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Info info = value ? info_with("thread_id", value) : info_with("unknown_key", "2");
    if (route == DUP_WITH_INFO) {
        MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    } else if (route == IDUP_WITH_INFO) {
        MPI_Comm_idup_with_info(MPI_COMM_WORLD, info, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        comm = duplicate(MPI_COMM_WORLD);
        MPI_Comm_set_info(comm, info);
    }
    MPI_Info_free(&info);

    /* At once: a message may reach a rank that has not yet returned from the call above. */
    expect_working(comm);
    MPI_Barrier(comm);
    int endpoint = agreed_endpoint(comm);
    MPI_Comm_free(&comm);
    return endpoint;
}

static void hints(enum route route)
{
    expect(endpoint_for(route, "0"), 0);
    expect(endpoint_for(route, "3"), 3);
    expect(endpoint_for(route, "6"), 6 % POOL);
    expect(endpoint_for(route, "1003"), 1003 % POOL);

    expect(endpoint_for(route, rank == 1 ? "2" : "3"), UNHINTED);
    expect(endpoint_for(route, rank == 1 ? "2" : NULL), UNHINTED);
    expect(endpoint_for(route, rank == 1 ? "two" : "2"), UNHINTED);
    expect(endpoint_for(route, "two"), UNHINTED);
    expect(endpoint_for(route, "2x"), UNHINTED);
}

/* Only two of the ranks have used the communicator, and their message is still on its way. */
static void hint_after_use(void)
{
    struct ring ring = ring_of(duplicate(MPI_COMM_WORLD));
    MPI_Request request = rank == 0 ? start_send(ring, 8, 5) : MPI_REQUEST_NULL;
    if (rank == 1)
        MPI_Probe(0, 5, ring.comm, MPI_STATUS_IGNORE);
    set_hint(ring.comm, "3");
    expect(agreed_endpoint(ring.comm), UNHINTED);
    if (rank == 1)
        receive(ring, 8, 5);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_working(ring.comm);
    MPI_Comm_free(&ring.comm);
}

static void hint_after_a_posted_receive(void)
{
    struct ring ring = ring_of(duplicate(MPI_COMM_WORLD));
    MPI_Request request = MPI_REQUEST_NULL;
    int value = -1;
    if (rank == 1)
        MPI_Irecv(&value, 1, MPI_INT, 0, 5, ring.comm, &request);
    set_hint(ring.comm, "3");
    expect(agreed_endpoint(ring.comm), UNHINTED);
    if (rank == 0)
        MPI_Send(&size, 1, MPI_INT, 1, 5, ring.comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(value, rank == 1 ? size : -1);
    MPI_Comm_free(&ring.comm);
}

static void hinted_communicators_count_as_load(void)
{
    MPI_Comm moved = duplicate(MPI_COMM_WORLD);
    set_hint(moved, "2");
    MPI_Comm hinted = duplicate_with("thread_id", "1"), plain = duplicate(MPI_COMM_WORLD);
    expect(agreed_endpoint(plain), 3);
    MPI_Comm_free(&moved);
    MPI_Comm_free(&hinted);
    MPI_Comm_free(&plain);
    expect(endpoint_for(DUP_WITH_INFO, NULL), UNHINTED);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    for (int route = 0; route < ROUTES; route++)
        hints(route);
    hint_after_use();
    hint_after_a_posted_receive();
    hinted_communicators_count_as_load();
    return MPI_Finalize();
}

/* By how much a job grows when rank 0 sends 400 MB in small messages to a rank that first waits for
 * a message that follows them. The result is the sum of what the two ranks add to their peaks.
 *
 *   flood send:BYTES     blocking sends; the receiver gives up after two seconds
 *   flood isend:BYTES    nonblocking sends */
#include "common.h"

#include <sys/resource.h>

enum { FLOOD_BYTES = 400000000, DATA_TAG = 0, LAST_TAG = 1 };

static double peak_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return 1024.0 * (double)usage.ru_maxrss;
}

/* Message n is the part of `numbers` that starts at n. `requests` is NULL for blocking sends. */
static void send_all(const int *numbers, int count, int length, MPI_Request *requests)
{
    for (int n = 0; n < count; n++) {
        if (requests)
            MPI_Isend(numbers + n, length, MPI_INT, 1, DATA_TAG, MPI_COMM_WORLD, &requests[n]);
        else
            MPI_Send(numbers + n, length, MPI_INT, 1, DATA_TAG, MPI_COMM_WORLD);
    }
    MPI_Send(NULL, 0, MPI_INT, 1, LAST_TAG, MPI_COMM_WORLD);
    if (requests)
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void receive_all(int *data, int count, int length, bool blocking)
{
    MPI_Request last;
    int over = false;
    MPI_Irecv(NULL, 0, MPI_INT, 0, LAST_TAG, MPI_COMM_WORLD, &last);
    /* A blocking sender that is held back would never get to its last message. */
    for (double until = now_s() + 2; !over && (!blocking || now_s() < until);)
        MPI_Test(&last, &over, MPI_STATUS_IGNORE);
    for (int n = 0; n < count; n++) {
        MPI_Recv(data, length, MPI_INT, 0, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        check_data(data[0] == n && data[length - 1] == n + length - 1);
    }
    MPI_Wait(&last, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage: flood send:BYTES|isend:BYTES");
    MPI_Init(&argc, &argv);
    require(world_size() == 2, "this program needs two ranks");
    bool blocking = point_is(argv[1], "send");
    int length = point_size(argv[1]) / (int)sizeof(int);
    require(length > 0, "a message needs at least 4 bytes");
    int count = FLOOD_BYTES / point_size(argv[1]);
    int *numbers = allocate((count + length) * sizeof(int));
    MPI_Request *requests = allocate(count * sizeof(MPI_Request));
    for (int i = 0; i < count + length; i++)
        numbers[i] = i;

    MPI_Barrier(MPI_COMM_WORLD);
    double before = peak_bytes();
    if (world_rank() == 0)
        send_all(numbers, count, length, blocking ? NULL : requests);
    else
        receive_all(numbers, count, length, blocking);
    double growth = peak_bytes() - before;
    MPI_Allreduce(MPI_IN_PLACE, &growth, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    report(argv[1], growth, false);
    free(numbers);
    free(requests);
    return MPI_Finalize();
}

/* A thread may free a communicator on which another waits in a receive or a probe.
 * ranks: 2
 * configurations: shm ofi
 */
#define _GNU_SOURCE /* NOLINT */
#include "../../support/check.h"
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum call { RECEIVE, TRUNCATED_RECEIVE, PROBE, MATCHED_PROBE, CALLS };

static MPI_Comm comm;
static enum call call;
static atomic_int deletions, waiter_id;

static int count_deletion(MPI_Comm deleted, int key, void *value, void *state)
{
    (void)deleted;
    (void)key;
    (void)value;
    (void)state;
    deletions++;
    return MPI_SUCCESS;
}

static void *wait_for_message(void *unused)
{
    MPI_Comm own = comm;
    MPI_Status status;
    MPI_Message message;
    int got[2] = {0};
    waiter_id = (pid_t)syscall(SYS_gettid);
    if (call == TRUNCATED_RECEIVE) {
        expect(class_of(MPI_Recv(got, 1, MPI_INT, 1, 0, own, &status)), MPI_ERR_TRUNCATE);
        return unused;
    }
    if (call == RECEIVE) {
        MPI_Recv(got, 2, MPI_INT, 1, 0, own, &status);
    } else if (call == PROBE) {
        MPI_Probe(1, 0, own, &status);
    } else {
        MPI_Mprobe(1, 0, own, &message, &status);
        MPI_Mrecv(got, 2, MPI_INT, &message, &status);
    }
    expect_status(&status, 1, 0, sizeof got);
    expect(got[1], call == PROBE ? 0 : 7);
    return unused;
}

/* Once it has named itself, it can sleep or spin only inside its call. */
static bool is_waiting(pthread_t waiter)
{
    clockid_t clock;
    struct timespec used;
    expect(pthread_getcpuclockid(waiter, &clock) || clock_gettime(clock, &used), 0);
    char path[64], text[512] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", waiter_id);
    FILE *file = fopen(path, "r");
    bool sleeps = file && fgets(text, sizeof text, file) && strstr(text, ") S ");
    if (file)
        fclose(file);
    return sleeps || used.tv_sec || used.tv_nsec > 50000000;
}

int main(void)
{
    int keyval;
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_deletion, &keyval, NULL);
    for (call = 0; call < CALLS; call++) {
        pthread_t waiter;
        comm = duplicate(MPI_COMM_WORLD);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        MPI_Comm_set_attr(comm, keyval, NULL);
        if (rank == 0) {
            waiter_id = 0;
            expect(pthread_create(&waiter, NULL, wait_for_message, NULL), 0);
            while (!is_waiting(waiter))
                usleep(100);
            MPI_Comm_free(&comm);
        }
        /* This one would take the place of a communicator that was destroyed too early. */
        MPI_Comm successor = duplicate(MPI_COMM_WORLD);
        if (rank == 0) {
            pthread_join(waiter, NULL);
        } else {
            MPI_Send((int[]){6, 7}, 2, MPI_INT, 0, 0, comm);
            MPI_Comm_free(&comm);
        }
        expect(deletions, call + 1);
        MPI_Comm_free(&successor);
    }
    MPI_Comm_free_keyval(&keyval);
    return MPI_Finalize();
}

/* What MPI_Init and MPI_Finalize cost a rank: see bench/start. It counts the lines that go to the
 * launcher by standing in front of the two functions that write them. */
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int launcher = -1;
static struct calls {
    int puts, gets, barriers;
} calls;

static int begins(const void *line, size_t bytes, const char *start)
{
    return bytes >= strlen(start) && !memcmp(line, start, strlen(start));
}

static void count(int descriptor, const void *line, size_t bytes)
{
    if (descriptor != launcher)
        return;
    calls.puts += begins(line, bytes, "cmd=put ");
    calls.gets += begins(line, bytes, "cmd=get ");
    calls.barriers += begins(line, bytes, "cmd=barrier_in");
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t write(int descriptor, const void *data, size_t bytes)
{
    count(descriptor, data, bytes);
    return syscall(SYS_write, descriptor, data, bytes);
}

ssize_t send(int descriptor, const void *data, size_t bytes, int flags)
{
    count(descriptor, data, bytes);
    return sendto(descriptor, data, bytes, flags, NULL, 0);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static long private_kib(void)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) {
        if (begins(line, strlen(line), "RssAnon:"))
            kib = strtol(line + strlen("RssAnon:"), NULL, 10);
    }
    if (status)
        fclose(status);
    return kib;
}

int main(int argc, char **argv)
{
    const char *descriptor = getenv("PMI_FD");
    launcher = descriptor ? (int)strtol(descriptor, NULL, 10) : -1;
    MPI_Init(&argc, &argv);
    struct calls init = calls;
    struct mallinfo2 heap = mallinfo2();
    long kib = private_kib();
    calls = (struct calls){0};
    MPI_Finalize();
    char line[256];
    snprintf(line, sizeof line, "counts %d %d %d %d %d %d %zu %ld\n", init.puts, init.gets,
             init.barriers, calls.puts, calls.gets, calls.barriers, heap.uordblks + heap.hblkhd,
             kib);
    return fputs(line, stdout) < 0;
}

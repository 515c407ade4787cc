/* What MEP's objects cost in memory and descriptors. One launch measures one kind of object.
 *
 *   memory communicator-bytes:N communicator-descriptors:N   each of N that are never used
 *   memory endpoint-bytes:N endpoint-descriptors:N           each of N that have carried messages
 *   memory shared-bytes:RANKS                                the node's, after all-to-all traffic
 */
#include "common.h"

#include <dirent.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALL_BYTES = 1 << 10, LARGE_BYTES = 256 << 10, SMALL_MESSAGES = 256, MAX_FILES = 64 };

struct cost {
    double bytes, descriptors;
};

struct file {
    uint64_t device, inode, bytes;
};

static unsigned char *out, *in;

/* Returns the number of open descriptors, and lists those that are shared memory. */
static int scan_descriptors(struct file shared[MAX_FILES])
{
    DIR *directory = opendir("/proc/self/fd");
    require(directory != NULL, "cannot read /proc/self/fd");
    int count = 0, files = 0;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        char target[256] = "";
        struct stat status;
        if (readlinkat(dirfd(directory), entry->d_name, target, sizeof target - 1) < 0)
            continue;
        count++;
        if ((strstr(target, "/dev/shm/") == target || strstr(target, "/memfd:") == target) &&
            fstatat(dirfd(directory), entry->d_name, &status, 0) == 0) {
            require(files < MAX_FILES, "too many files of shared memory");
            shared[files++] = (struct file){status.st_dev, status.st_ino, status.st_blocks * 512};
        }
    }
    closedir(directory);
    return count;
}

static struct cost in_use(void)
{
    struct file shared[MAX_FILES];
    char line[128];
    long kib = 0;
    /* Unlike statm and status, this file is exact. */
    FILE *rollup = fopen("/proc/self/smaps_rollup", "r");
    require(rollup != NULL, "cannot read /proc/self/smaps_rollup");
    while (fgets(line, sizeof line, rollup)) {
        if (point_is(line, "Rss"))
            kib = point_size(line);
    }
    fclose(rollup);
    require(kib > 0, "cannot find the resident size");
    return (struct cost){1024.0 * (double)kib, scan_descriptors(shared)};
}

static struct cost each_since(struct cost before, int count)
{
    struct cost after = in_use();
    return (struct cost){(after.bytes - before.bytes) / count,
                         (after.descriptors - before.descriptors) / count};
}

/* Every rank sends to every other a burst of small messages, and then a large one. */
static void all_to_all(MPI_Comm comm)
{
    int rank = world_rank(), size = world_size();
    for (int shift = 1; shift < size; shift++) {
        int to = (rank + shift) % size, from = (rank + size - shift) % size;
        MPI_Request requests[2 * SMALL_MESSAGES];
        memset(out, rank, LARGE_BYTES);
        for (int i = 0; i < SMALL_MESSAGES; i++) {
            MPI_Irecv(in + i * SMALL_BYTES, SMALL_BYTES, MPI_BYTE, from, 0, comm, &requests[2 * i]);
            MPI_Isend(out, SMALL_BYTES, MPI_BYTE, to, 0, comm, &requests[2 * i + 1]);
        }
        MPI_Waitall(2 * SMALL_MESSAGES, requests, MPI_STATUSES_IGNORE);
        check_data(in[0] == (unsigned char)from && memcmp(in, in + 1, LARGE_BYTES - 1) == 0);
        memset(in, ~from, LARGE_BYTES);
        MPI_Sendrecv(out, LARGE_BYTES, MPI_BYTE, to, 0, in, LARGE_BYTES, MPI_BYTE, from, 0, comm,
                     MPI_STATUS_IGNORE);
        check_data(in[0] == (unsigned char)from && memcmp(in, in + 1, LARGE_BYTES - 1) == 0);
    }
}

static uint64_t endpoint_bit(MPI_Comm comm)
{
    MPI_Info info;
    char text[16];
    int found;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get(info, "mep_endpoint", sizeof text - 1, text, &found);
    MPI_Info_free(&info);
    require(found, "the library does not name its endpoints");
    return (uint64_t)1 << strtol(text, NULL, 10);
}

static struct cost of_communicators(int count, bool used)
{
    MPI_Comm *comms = allocate(count * sizeof(MPI_Comm));
    /* What the first use of a transport costs belongs to no communicator. */
    all_to_all(MPI_COMM_WORLD);
    uint64_t endpoints = endpoint_bit(MPI_COMM_WORLD);
    struct cost before = in_use();
    for (int i = 0; i < count; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; used && i < count; i++) {
        require(!(endpoints & endpoint_bit(comms[i])), "two communicators share an endpoint");
        endpoints |= endpoint_bit(comms[i]);
        all_to_all(comms[i]);
    }
    struct cost cost = each_since(before, count);
    for (int i = 0; i < count; i++)
        MPI_Comm_free(&comms[i]);
    free(comms);
    return cost;
}

/* The blocks of the files count, not the resident pages: a page may be reserved and untouched. */
static struct cost of_node(void)
{
    struct file mine[MAX_FILES] = {{0}};
    int count = world_size() * MAX_FILES;
    struct file *all = allocate(count * sizeof *all);
    all_to_all(MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    scan_descriptors(mine);
    MPI_Gather(mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, 0, MPI_COMM_WORLD);

    struct cost cost = {0};
    for (int i = 0; i < count; i++) {
        bool seen = !all[i].bytes;
        for (int j = 0; j < i && !seen; j++)
            seen = all[j].device == all[i].device && all[j].inode == all[i].inode;
        cost.bytes += seen ? 0 : (double)all[i].bytes;
    }
    free(all);
    require(world_rank() != 0 || cost.bytes > 0, "no rank has shared memory open");
    return cost;
}

int main(int argc, char **argv)
{
    int provided;
    require(argc > 1, "usage: memory CASE:COUNT...");
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    out = allocate(LARGE_BYTES);
    in = allocate(LARGE_BYTES);
    struct cost cost = point_is(argv[1], "shared-bytes")
                           ? of_node()
                           : of_communicators(point_size(argv[1]), strstr(argv[1], "endpoint"));
    for (int i = 1; i < argc; i++)
        report(argv[i], strstr(argv[i], "descriptors") ? cost.descriptors : cost.bytes, false);
    return MPI_Finalize();
}

/* An endpoint opens its own network resources when it is first used, and not before.
 * ranks: 2
 * configurations: ofi ofi-tcp ofi-net
 * not on: psm3 strict; they have one context, which all endpoints share
 */
#include "../../support/endpoint.h"
#include <dirent.h>

enum { COMMS = 6 };

static int open_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;
    expect(directory != NULL, true);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

int main(void)
{
    MPI_Comm comms[COMMS];
    start(MPI_THREAD_MULTIPLE);
    /* Let MPI_COMM_WORLD's connection settle, since the constructors use it. */
    for (int round = 0; round < 10; round++)
        expect_working(MPI_COMM_WORLD);
    expect(reported(MPI_COMM_WORLD, "mep_fabric_endpoint"), 0);

    int before = open_descriptors();
    for (int c = 0; c < COMMS; c++) {
        comms[c] = duplicate(MPI_COMM_WORLD);
        expect(reported(comms[c], "mep_fabric_endpoint"), ABSENT);
    }
    expect(open_descriptors() <= before, true);

    for (int c = 0; c < COMMS; c++) {
        before = open_descriptors();
        expect(agreed_endpoint(comms[c]), c + 1); /* and no rank sends before all have counted */
        expect_working(comms[c]);
        expect(reported(comms[c], "mep_fabric_endpoint"), c + 1);
        expect(open_descriptors() > before, true);
    }
    for (int c = 0; c < COMMS; c++)
        MPI_Comm_free(&comms[c]);
    return MPI_Finalize();
}

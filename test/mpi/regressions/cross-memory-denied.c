/* Large messages arrive when process_vm_readv and process_vm_writev are denied, as they are in
 * many containers.
 * ranks: 2
 */
#include "../../support/deny.h"
#include "case.h"

enum { COUNT = 1 << 20 };
static int out[COUNT], in[COUNT];

int main(void)
{
    int error = deny_cross_memory();
    start(MPI_THREAD_SINGLE);
    expect(error, 0);
    for (int count = 1 << 12; count <= COUNT; count *= 16) {
        fill(out, count, count + rank);
        MPI_Sendrecv(out, count, MPI_INT, 1 - rank, 0, in, count, MPI_INT, 1 - rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect_filled(in, count, count + 1 - rank);
    }
    return MPI_Finalize();
}

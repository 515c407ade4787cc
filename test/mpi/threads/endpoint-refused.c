/* When descriptors run out, endpoints borrow another's network resources and keep working.
 * ranks: 2
 * env: MEP_ENDPOINTS=17
 * configurations: ofi ofi-tcp ofi-net
 */
#include "../../support/endpoint.h"
#include <omp.h>
#include <sys/resource.h>

enum { COMMS = 16, DESCRIPTORS = 64, THREADS = 4 };

int main(void)
{
    MPI_Comm comms[COMMS];
    int borrowers = 0;
    start(MPI_THREAD_MULTIPLE);
    /* A limit that is known at start would lower the number of endpoints instead. */
    expect(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}), 0);
    for (int c = 0; c < COMMS; c++) {
        comms[c] = duplicate(MPI_COMM_WORLD);
        expect_working(comms[c]);
    }

    /* Borrowers and lenders are in use at the same time. By round 1, threads have been seen. */
    for (int round = 0; round < 2; round++) {
#pragma omp parallel for num_threads(THREADS) schedule(static, 1)
        for (int c = 0; c < COMMS; c++)
            expect_working(comms[c]);
    }

    for (int c = 0; c < COMMS; c++) {
        int lender = reported(comms[c], "mep_fabric_endpoint");
        expect(agreed_endpoint(comms[c]), c + 1);
        expect(lender >= 0 && lender <= COMMS, true);
        borrowers += lender != c + 1;
        MPI_Comm_free(&comms[c]);
    }
    expect(borrowers > 0, true);
    return MPI_Finalize();
}

/* Between nodes, and without CMA, the target's background thread grants locks and serves all
 * operations. The target waits by watching its own memory.
 * ranks: 2
 * configurations: shm-pipeline ofi ofi-rma ucx-rma
 */
#include "absent-target.h"

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    visit_all_kinds();
    return MPI_Finalize();
}

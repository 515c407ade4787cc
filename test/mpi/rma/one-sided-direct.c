/* On a node, locks and all operations need nothing of the target, on any kind of window. It waits
 * here by watching its own memory, and has no background thread.
 * ranks: 2
 * configurations: shm split
 * env: MEP_PROGRESS=off
 */
#include "absent-target.h"

int main(void)
{
    start(MPI_THREAD_SINGLE);
    visit_all_kinds();
    return MPI_Finalize();
}

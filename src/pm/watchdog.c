/* Ends a step of srun when a rank dies, which Slurm does only with --kill-on-bad-exit, and never
 * after a status of 0. Standard input is a socket to which the rank writes in MPI_Finalize, and
 * standard output is the rank's connection to Slurm. With an argument, it connects by PMIx instead.
 */
#include "util/descriptor.h"
#include "util/pmi.h"
#include "util/pmix.h"
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static int watch_by_pmix(void)
{
    struct mep_problem problem;
    /* A second client of one rank in the shared store of libpmix 4 hides that rank's values. */
    setenv("PMIX_GDS_MODULE", "hash", 1);
    if (mep_pmix_start(&problem))
        return 1;
    if (!mep_pmi_send(STDIN_FILENO, "\n") || read(STDIN_FILENO, &(char){0}, 1) != 1)
        mep_pmix_abort(1, "a rank has ended without calling MPI_Finalize");
    mep_pmix_stop();
    return 0;
}

int main(int argc, char **argv)
{
    (void)argv;
    /* Slurm passes signals to all processes of a step. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    /* libpmix writes its errors to descriptor 2, whatever that is. */
    mep_descriptors_close_from(argc > 1 ? STDERR_FILENO + 1 : STDOUT_FILENO + 1);
    /* The rank may wait for all its children. */
    pid_t child = fork();
    if (child)
        return child < 0;
    if (argc > 1)
        return watch_by_pmix();
    if (read(STDIN_FILENO, &(char){0}, 1) == 0)
        mep_pmi_send(STDOUT_FILENO, "cmd=abort exitcode=1\n");
    return 0;
}

/* Ends a step of srun when a rank dies, which Slurm does only with --kill-on-bad-exit, and never
 * after a status of 0. Standard input is a socket to which the rank writes in MPI_Finalize, and
 * standard output is the rank's connection to Slurm. */
#include "util/pmi.h"
#include <signal.h>
#include <unistd.h>

int main(void)
{
    /* Slurm passes signals to all processes of a step. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    closefrom(STDOUT_FILENO + 1);
    /* The rank may wait for all its children. */
    pid_t child = fork();
    if (child)
        return child < 0;
    if (read(STDIN_FILENO, &(char){0}, 1) == 0)
        mep_pmi_send(STDOUT_FILENO, "cmd=abort exitcode=1\n");
    return 0;
}

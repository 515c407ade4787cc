/* What the shim is told. mpirun puts its request before the program in Hydra's command, and the
 * wrapper of Hydra's proxy hands it the machine. All three come from one installation. */
#ifndef MEP_PM_REQUEST_H
#define MEP_PM_REQUEST_H

#include "pm/cli/words.h"
#include "util/pinning.h"

/* Names a descriptor from which the start of a struct mep_machine can be read. */
#define MEP_MACHINE_VARIABLE "HYDI_MEP_MACHINE_FD"
/* "WRITER,READER": a pipe that each shim holds until it becomes its program. */
#define MEP_EXEC_PIPE_VARIABLE "HYDI_MEP_EXEC_PIPE"

enum { MEP_PIN_REQUEST_WORDS = 5 };

struct mep_pin_request {
    struct mep_pinning pinning;
    bool gives_way; /* to other jobs that have taken the CPUs */
    bool reports;
    int most_threads, own_threads;
    int ranks, busiest;
    int umask;                     /* or -1 */
    const char *within, *excluded; /* lists of CPUs, or "" */
    /* For hosts with several proxies: "RANK:INDEX:COUNT," gives the seat of each one's
     * first rank. */
    const char *seats;
};

void mep_pin_request_write(const struct mep_pin_request *request, struct mep_words *words);
bool mep_pin_request_read(struct mep_pin_request *request,
                          char *const words[MEP_PIN_REQUEST_WORDS]);

#endif

/* Which CPUs each rank of a host gets. No I/O: the shim and the preview come to the same result. */
#ifndef MEP_DOMAIN_H
#define MEP_DOMAIN_H

#include "pm/pinning/machine.h"

/* A rank, among those of its host. */
struct mep_seat {
    int index, count;
    int threads; /* the most that any rank of the job asks of OpenMP, or 0 */
};

/* How many parts of that level have a CPU in the machine. */
int mep_machine_parts(const struct mep_machine *machine, enum mep_level level);

/* Takes out the CPUs in a valid `list`, which the machine need not have. Returns 0, or -EINVAL if
 * none is left. */
int mep_machine_exclude(struct mep_machine *machine, const char *list, struct mep_problem *problem);

/* These two return 0, or -EINVAL if a list names a CPU that the job may not use. */

/* Leaves only the CPUs in a valid `list`. */
int mep_machine_restrict(struct mep_machine *machine, const char *list,
                         struct mep_problem *problem);
int mep_domain_find(const struct mep_machine *machine, const struct mep_pinning *pinning,
                    struct mep_seat seat, struct mep_mask *domain, struct mep_problem *problem);

/* Whether the host's ranks, with `threads` each, have more threads than CPUs. If so, `warning` says
 * it. */
bool mep_domains_are_crowded(const struct mep_machine *machine, const struct mep_pinning *pinning,
                             struct mep_seat seat, int threads, struct mep_problem *warning);

int mep_mask_count(const struct mep_mask *cpus);
/* "0-3,8" */
const char *mep_mask_text(const struct mep_mask *cpus);

#endif

/* Cross-memory attach: the kernel copies between two processes. Any thread may call these. */
#ifndef MEP_SHM_CMA_H
#define MEP_SHM_CMA_H

#include "transport/shm/layout.h"

/* Lets the other ranks of the node reach this process, and tells them how. */
void mep_cma_publish(void);
/* Takes that leave back. */
void mep_cma_withdraw(void);
/* Whether this process has published, and so has the member. */
bool mep_cma_is_wanted(const struct mep_member *member);

/* Whether it is wanted, and this process may reach that one. Call it before the next two. */
bool mep_cma_probe(const struct mep_member *member);
/* The same, but a refusal leads to no notice. */
bool mep_cma_probe_quietly(const struct mep_member *member);

/* What lies in the member's arena, these copy themselves. They return 0 or a negative errno. */
int mep_cma_read(const struct mep_member *member, void *to, uint64_t from, size_t bytes);
int mep_cma_write(const struct mep_member *member, uint64_t to, const void *from, size_t bytes);

#endif

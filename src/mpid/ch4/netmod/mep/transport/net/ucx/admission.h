/* UCX's TCP transport writes to any address that a connection names, whatever features its context
 * has. So a connection to one of our workers must begin with the process's password, which is a
 * part of the worker's address. Other users of UCX in the process are left alone. */
#ifndef MEP_UCX_ADMISSION_H
#define MEP_UCX_ADMISSION_H

#include "util/message.h"
#include <stdint.h>
#include <ucp/api/ucp.h>

/* Opens UCX's library as dlopen does, with our functions in front of its sockets. */
void *mep_admission_load(const char *library);
void mep_admission_stop(void);

/* Creates a worker. Its password is 0 if it has no TCP socket that we guard. */
ucs_status_t mep_admission_create_worker(ucp_context_h context, const ucp_worker_params_t *params,
                                         ucp_worker_h *worker, uint64_t *password);
/* Refuses a new worker that has this password if it would be open to anyone. */
int mep_admission_check(uint64_t password, struct mep_problem *problem);
/* Connects to a worker that has this password. */
ucs_status_t mep_admission_create_ep(ucp_worker_h worker, const ucp_ep_params_t *params,
                                     uint64_t password, ucp_ep_h *ep);

#endif

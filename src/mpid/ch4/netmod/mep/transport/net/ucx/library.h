/* UCX itself, which is loaded only when a job chooses it. Between start and stop mep_ucp does
 * not change, and any thread may read it. */
#ifndef MEP_UCX_LIBRARY_H
#define MEP_UCX_LIBRARY_H

#include "transport/net/driver.h"
#include <ucp/api/ucp.h>

/* The functions of UCX's that MEP calls, without their prefix. */
/* clang-format off */
#define MEP_UCP_FUNCTIONS(each) \
    each(atomic_op_nbx) each(cleanup) each(config_modify) each(config_read) each(config_release) \
    each(context_query) each(ep_close_nbx) each(ep_create) \
    each(ep_flush_nbx) each(ep_rkey_unpack) each(get_nbx) each(get_version_string) \
    each(init_version) each(mem_map) each(mem_unmap) each(put_nbx) each(request_cancel) \
    each(request_check_status) each(request_free) each(rkey_buffer_release) each(rkey_destroy) \
    each(rkey_pack) each(tag_recv_nbx) each(tag_send_nbx) each(worker_arm) \
    each(worker_create) each(worker_destroy) each(worker_get_efd) each(worker_progress) \
    each(worker_query) each(worker_release_address)
/* clang-format on */

#define MEP_UCP_POINTER(name) __typeof__(ucp_##name) *(name);

struct mep_ucp {
    MEP_UCP_FUNCTIONS(MEP_UCP_POINTER)
    void (*vm_munmap)(void *start, size_t bytes); /* ucm's: clears a range from UCX's caches */
    bool spares_fork_init;                        /* MEP has turned ibv_fork_init off */
    bool has_nic;                                 /* if not, it can only reach this host */
    uint32_t job;                                 /* on RDMA, a digest of the job's name; else 0 */
};

extern struct mep_ucp mep_ucp;

/* These are the driver's. */
int mep_ucp_start(struct mep_network *network, const char *name, struct mep_problem *problem);
void mep_ucp_stop(struct mep_network *network);
const char *mep_ucp_strerror(int error);

/* The context that has this NIC alone. It is opened at the first call, which one thread at a time
 * may make. */
int mep_ucp_open(const struct mep_network *network, unsigned nic, ucp_context_h *context);

/* Whether the user's settings leave UCX a transport on this NIC. */
bool mep_ucp_can_use(const struct mep_network *network, const char *nic);
/* nics.c: fills in the network with those of the best kind, or of the kind that the user names. */
void mep_ucp_list_nics(struct mep_network *network);

/* memory.c. The first comes before any context is opened. The second states how UCX treats memory,
 * once the NICs are known. */
void mep_ucp_prepare_memory(void);
void mep_ucp_describe_memory(struct mep_network *network);

/* Turns a status into a driver's result. */
int mep_ucp_result(ucs_status_t status);

/* log.c: has the job end when UCX logs that a resource has run out. */
void mep_ucp_heed_log(void *library);
/* Names the network whose peers' departures are no errors, or NULL. */
void mep_ucp_log_for(const struct mep_network *network);
/* Drops or passes the errors and warnings of this thread's calls. */
void mep_ucp_mute_log(bool mute);
/* Before it is loaded: under ulimit -v, the same for the failures at which it aborts. */
void mep_ucp_heed_aborts(void);

#endif

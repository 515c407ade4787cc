/* A libfabric.so.1 that poses as the providers for hardware. It moves data with the real library's
 * TCP provider on loopback, and ends the process when a rule of the posed provider is broken. It
 * also refuses one operation in sixteen, and shuffles completions.
 *
 *   STRICT_PROVIDERS   the providers to offer, with commas between them
 *   STRICT_NICS        their NICs, likewise; a "-" before a name means down, "~" slow, and
 *                      "!" that it leads nowhere. After it, "@" means RoCE, with an IP address or
 *                      none, and "#" leads the name of its fabric
 *   STRICT_REFUSES     a provider that opens no domain
 *   STRICT_EMULATES    efa has no RDMA, and a read is not wanted
 *   STRICT_UUIDS       a file that gets the UUID of each domain of Omni-Path
 *   STRICT_HMEM        offers FI_HMEM, for the stand-in CUDA driver; "refuse" registers none
 *   STRICT_LOCKS       has what is registered count against ulimit -l
 *   STRICT_FULL        refuses so many in 100 of the registrations that follow a domain's first
 *   STRICT_TRAFFIC     a file that gets "RANK PROVIDER NIC BYTES" for each endpoint that was used,
 *                      in the order in which they are closed */
#ifndef TEST_STRICT_H
#define TEST_STRICT_H

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <stdatomic.h>
#include <stdbool.h>

struct rules {
    const char *name;
    uint64_t mode;
    int mr_mode;
    size_t inject_bytes, largest_bytes, key_bytes;
    unsigned tag_bits, contexts, address_bytes;
};

enum { MAX_HELD = 64, MAX_MULTI_BUFFERS = 16 };

/* Multi-receive buffers, which are filled in turn. The real provider has a plain receive for the
 * rest of the first. */
struct multi_receive {
    size_t least_bytes; /* FI_OPT_MIN_MULTI_RECV */
    struct {
        void *context;
        struct iovec rest;
    } buffers[MAX_MULTI_BUFFERS];
    unsigned first, count;
    bool is_posted;
};

struct region {
    struct fid_mr fid;
    struct fid_mr *real;
    struct domain *domain;
    const char *start;
    size_t bytes;
    uint64_t access, key;
    bool bound, enabled;
    char *view; /* of device memory, for the real provider */
};

/* It has one completion queue and one endpoint. */
struct domain {
    struct fid_domain fid, *real;
    struct fid_cq cq, *real_cq;
    struct fid_wait *real_wait; /* NULL unless the queue has a wait object */
    struct fid_ep ep, *real_ep;
    const struct rules *rules;
    char nic[64];
    bool takes_gpus, leads_nowhere, is_used;
    atomic_bool entered;
    unsigned regions, bound_regions;
    unsigned seed;
    size_t bytes_moved;
    unsigned held_count;
    struct fi_cq_data_entry held[MAX_HELD];
    struct multi_receive multi;
};

#define DOMAIN_OF(pointer, member)                                                                 \
    ((struct domain *)(void *)((char *)(pointer)-offsetof(struct domain, member)))

_Noreturn void broken(const char *rule);

static inline void require(bool condition, const char *rule)
{
    if (!condition)
        broken(rule);
}

/* strict-setup.c. The first takes from the domain's name what follows the NIC's. */
void place_offer(struct fi_info *offer);
void answer_hints(struct fi_info *offer, const struct fi_info *hints, uint32_t version);
/* Returns the result of fi_domain. */
int check_setup(const struct fi_info *offer);
int get_option(struct fid *fid, int level, int option, void *value, size_t *bytes);

/* FI_THREAD_DOMAIN: one thread at a time. */
void enter(struct domain *domain);
void leave(struct domain *domain);

/* Under FI_MR_VIRT_ADDR a key holds its region's start, so that the peer can make an offset. */
#define KEY_START_MASK ((UINT64_C(1) << 48) - 1)

/* strict-multi-receive.c. The caller has entered the domain. */
void multi_receive_add(struct domain *domain, struct iovec range, void *context);
void multi_receive_post(struct domain *domain);
/* Holds the completions that stand for one of the real provider's. */
void multi_receive_arrived(struct domain *domain, size_t bytes);

extern struct fi_ops_ep strict_options;
extern struct fi_ops_msg strict_messages;
extern struct fi_ops_tagged strict_tagged;
extern struct fi_ops_rma strict_rma;
extern struct fi_ops_cq strict_completions;

#endif

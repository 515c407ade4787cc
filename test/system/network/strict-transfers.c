/* The strict provider's data transfers and completions. */
#include "strict.h"

#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

enum { SCRIBBLE = 0x5a };

/* The real provider's context for an operation. */
struct operation {
    void *context;
    size_t scribbled;
    const struct region *region;
    const struct iovec *vector; /* that the caller must keep */
    struct iovec vector_copy;
};

/* Enters the domain, for `end` to leave it. Returns NULL to refuse the operation. */
static struct operation *begin(struct domain *domain, const void *data, size_t bytes,
                               const struct region *region, uint64_t access, void *context)
{
    const struct rules *rules = domain->rules;
    enter(domain);
    domain->is_used = true;
    require(bytes <= rules->largest_bytes, "a message is too long");
    if (rules->mr_mode & FI_MR_LOCAL || (region && region->view))
        require(region && region->enabled && region->domain == domain && region->access & access &&
                    (const char *)data >= region->start &&
                    (const char *)data + bytes <= region->start + region->bytes,
                "a buffer is not registered for this");
    if (rand_r(&domain->seed) % 16 == 0 || (domain->leads_nowhere && access != FI_RECV))
        return NULL;
    struct operation *operation = calloc(1, sizeof *operation);
    operation->context = context;
    operation->region = region;
    operation->scribbled = rules->mode & FI_CONTEXT2  ? sizeof(struct fi_context2)
                           : rules->mode & FI_CONTEXT ? sizeof(struct fi_context)
                                                      : 0;
    memset(context, SCRIBBLE, operation->scribbled);
    return operation;
}

/* Device memory without a descriptor faults. */
static void *reach(const void *data, const struct region *region)
{
    return region && region->view ? region->view + ((const char *)data - region->start)
                                  : (void *)data;
}

static ssize_t end(struct domain *domain, struct operation *operation, size_t bytes, ssize_t result)
{
    if (result)
        free(operation);
    else
        domain->bytes_moved += bytes;
    leave(domain);
    return result;
}

static void *finish(struct operation *operation)
{
    unsigned char *context = operation->context;
    for (size_t i = 0; i < operation->scribbled; i++)
        require(context[i] == SCRIBBLE, "a context was written before its operation ended");
    require(!operation->region || operation->region->enabled, "a region was closed in use");
    require(!operation->vector ||
                !memcmp(operation->vector, &operation->vector_copy, sizeof(struct iovec)),
            "an iovec was not kept");
    free(operation);
    return context;
}

static ssize_t receive(struct fid_ep *ep, void *data, size_t bytes, void *region, fi_addr_t from,
                       void *context)
{
    struct domain *domain = DOMAIN_OF(ep, ep);
    struct operation *op = begin(domain, data, bytes, region, FI_RECV, context);
    return end(domain, op, 0,
               op ? fi_recv(domain->real_ep, data, bytes, NULL, from, op) : -FI_EAGAIN);
}

static ssize_t receive_many(struct fid_ep *ep, const struct fi_msg *message, uint64_t flags)
{
    struct domain *domain = DOMAIN_OF(ep, ep);
    struct iovec range = *message->msg_iov;
    require(flags & FI_MULTI_RECV && message->iov_count == 1, "an unexpected fi_recvmsg");
    /* The limit is one of messages, and not of such a buffer. */
    struct operation *op = begin(domain, (char *)range.iov_base + range.iov_len - 1, 1,
                                 *message->desc, FI_RECV, message->context);
    if (op)
        multi_receive_add(domain, range, message->context);
    ssize_t result = op ? 0 : -FI_EAGAIN;
    free(op);
    return end(domain, NULL, 0, result);
}

static ssize_t send_message(struct fid_ep *ep, const void *data, size_t bytes, void *region,
                            fi_addr_t to, void *context)
{
    struct domain *domain = DOMAIN_OF(ep, ep);
    struct operation *op = begin(domain, data, bytes, region, FI_SEND, context);
    return end(domain, op, bytes,
               op ? fi_send(domain->real_ep, data, bytes, NULL, to, op) : -FI_EAGAIN);
}

static ssize_t inject(struct fid_ep *ep, const void *data, size_t bytes, fi_addr_t to)
{
    struct domain *domain = DOMAIN_OF(ep, ep);
    require(bytes <= domain->rules->inject_bytes, "an injected message is too long");
    enter(domain);
    return end(domain, NULL, bytes,
               domain->leads_nowhere ? 0 : fi_inject(domain->real_ep, data, bytes, to));
}

static void check_tag(const struct domain *domain, uint64_t tag)
{
    require(domain->rules->tag_bits == 64 || !(tag >> domain->rules->tag_bits),
            "a tag is too long");
}

static ssize_t receive_tagged(struct fid_ep *ep, void *data, size_t bytes, void *region,
                              fi_addr_t from, uint64_t tag, uint64_t ignored, void *context)
{
    struct domain *domain = DOMAIN_OF(ep, ep);
    struct operation *op = begin(domain, data, bytes, region, FI_RECV, context);
    check_tag(domain, tag);
    return end(
        domain, op, 0,
        op ? fi_trecv(domain->real_ep, reach(data, region), bytes, NULL, from, tag, ignored, op)
           : -FI_EAGAIN);
}

static ssize_t send_tagged(struct fid_ep *ep, const void *data, size_t bytes, void *region,
                           fi_addr_t to, uint64_t tag, void *context)
{
    struct domain *domain = DOMAIN_OF(ep, ep);
    struct operation *op = begin(domain, data, bytes, region, FI_SEND, context);
    check_tag(domain, tag);
    return end(domain, op, bytes,
               op ? fi_tsend(domain->real_ep, reach(data, region), bytes, NULL, to, tag, op)
                  : -FI_EAGAIN);
}

static uint64_t offset_of(const struct domain *domain, uint64_t address, uint64_t key)
{
    require(key != FI_KEY_NOTAVAIL, "a key was read before its region was enabled");
    if (!(domain->rules->mr_mode & FI_MR_VIRT_ADDR))
        return address;
    require(address >= (key & KEY_START_MASK), "a remote address is an offset");
    return address - (key & KEY_START_MASK);
}

static ssize_t read_remote(struct fid_ep *ep, void *data, size_t bytes, void *region,
                           fi_addr_t from, uint64_t address, uint64_t key, void *context)
{
    struct domain *domain = DOMAIN_OF(ep, ep);
    struct operation *op = begin(domain, data, bytes, region, FI_READ, context);
    require(!getenv("STRICT_EMULATES"), "a read would be emulated");
    require(from != FI_ADDR_NOTAVAIL, "a read has no target");
    address = offset_of(domain, address, key);
    return end(
        domain, op, bytes,
        op ? fi_read(domain->real_ep, reach(data, region), bytes, NULL, from, address, key, op)
           : -FI_EAGAIN);
}

static ssize_t write_remote(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags)
{
    struct domain *domain = DOMAIN_OF(ep, ep);
    require(message->iov_count == 1 && message->rma_iov_count == 1, "there is more than one iovec");
    struct iovec here = *message->msg_iov;
    struct fi_rma_iov there = *message->rma_iov;
    struct operation *op = begin(domain, here.iov_base, here.iov_len,
                                 message->desc ? *message->desc : NULL, FI_WRITE, message->context);
    if (op && domain->rules->mode & FI_ASYNC_IOV) {
        op->vector = message->msg_iov;
        op->vector_copy = here;
    }
    there.addr = offset_of(domain, there.addr, there.key);
    struct fi_msg_rma real = {&here, NULL, 1, message->addr, &there, 1, op, 0};
    return end(domain, op, here.iov_len,
               op ? fi_writemsg(domain->real_ep, &real, flags) : -FI_EAGAIN);
}

/* A buffer's release comes after its messages. */
static bool must_wait(const struct domain *domain, const struct fi_cq_data_entry *entry)
{
    for (unsigned i = 0; entry->flags & FI_MULTI_RECV && i < domain->held_count; i++) {
        if (&domain->held[i] != entry && domain->held[i].op_context == entry->op_context)
            return true;
    }
    return false;
}

static ssize_t read_completions(struct fid_cq *cq, void *buffer, size_t room)
{
    struct domain *domain = DOMAIN_OF(cq, cq);
    struct fi_cq_data_entry *entries = buffer, real;
    enter(domain);
    multi_receive_post(domain);
    ssize_t found = 1;
    while (domain->held_count + 2 <= MAX_HELD &&
           (found = fi_cq_read(domain->real_cq, &real, 1)) == 1) {
        if (real.op_context == &domain->multi) {
            multi_receive_arrived(domain, real.len);
        } else {
            /* That tells it from those of multi-receive buffers. */
            real.flags = 0;
            domain->held[domain->held_count++] = real;
        }
    }
    size_t count = 0;
    while (count < room && domain->held_count && rand_r(&domain->seed) % 4) {
        struct fi_cq_data_entry *chosen = &domain->held[rand_r(&domain->seed) % domain->held_count];
        if (must_wait(domain, chosen))
            continue;
        entries[count] = *chosen;
        if (!chosen->flags)
            entries[count].op_context = finish(chosen->op_context);
        count++;
        *chosen = domain->held[--domain->held_count];
    }
    leave(domain);
    return count ? (ssize_t)count : found == -FI_EAVAIL ? found : -FI_EAGAIN;
}

static ssize_t read_error(struct fid_cq *cq, struct fi_cq_err_entry *entry, uint64_t flags)
{
    ssize_t result = fi_cq_readerr(DOMAIN_OF(cq, cq)->real_cq, entry, flags);
    if (result == 1 && entry->op_context == &DOMAIN_OF(cq, cq)->multi)
        entry->op_context = NULL;
    if (result == 1 && entry->op_context)
        entry->op_context = finish(entry->op_context);
    return result;
}

struct fi_ops_msg strict_messages = {
    .recv = receive, .recvmsg = receive_many, .send = send_message, .inject = inject};
struct fi_ops_tagged strict_tagged = {.recv = receive_tagged, .send = send_tagged};
struct fi_ops_rma strict_rma = {.read = read_remote, .writemsg = write_remote};
struct fi_ops_cq strict_completions = {.read = read_completions, .readerr = read_error};

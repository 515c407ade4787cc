/* A libfabric.so.1 in front of the real one: see inject.h. It also prints each registration for
 * remote access, and its end. */
#include "inject.h"

#include <inttypes.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>

/* Each table of the provider's, and our copy of it. */
#define TABLE(type, name) static struct type name, our_##name
#define TAKE_OVER(name, pointer) (our_##name = (name) = *(pointer), (pointer) = &our_##name)

TABLE(fi_ops_fabric, fabrics);
TABLE(fi_ops_domain, domains);
TABLE(fi_ops_mr, memory);
TABLE(fi_ops, regions);
TABLE(fi_ops_msg, messages);
TABLE(fi_ops_tagged, tagged);

static ssize_t send_frame(struct fid_ep *ep, const void *data, size_t bytes, void *descriptor,
                          fi_addr_t to, void *context)
{
    if (is_chosen("INJECT_GARBAGE", bytes))
        return messages.send(ep, stranger, sizeof stranger, descriptor, to, context);
    return messages.send(ep, data, bytes - is_chosen("INJECT_CUT", bytes), descriptor, to, context);
}

/* A frame whose data lies apart from its headers. */
static ssize_t send_parts(struct fid_ep *ep, const struct iovec *parts, void **descriptors,
                          size_t count, fi_addr_t to, void *context)
{
    struct iovec two[2] = {parts[0], parts[count - 1]};
    size_t bytes = two[0].iov_len + two[1].iov_len;
    if (count != 2)
        abort();
    if (is_chosen("INJECT_GARBAGE", bytes))
        return messages.send(ep, stranger, sizeof stranger, NULL, to, context);
    two[1].iov_len -= is_chosen("INJECT_CUT", bytes);
    return messages.sendv(ep, two, descriptors, count, to, context);
}

static ssize_t send_tagged_parts(struct fid_ep *ep, const struct iovec *parts, void **descriptors,
                                 size_t count, fi_addr_t to, uint64_t tag, void *context)
{
    struct iovec two[2] = {parts[0], parts[count - 1]};
    size_t bytes = two[0].iov_len + two[1].iov_len;
    if (count != 2)
        abort();
    if (is_chosen("INJECT_GARBAGE", bytes))
        return tagged.send(ep, stranger, sizeof stranger, NULL, to, tag, context);
    two[1].iov_len -= is_chosen("INJECT_CUT", bytes);
    return tagged.sendv(ep, two, descriptors, count, to, tag, context);
}

static ssize_t send_bulk(struct fid_ep *ep, const void *data, size_t bytes, void *descriptor,
                         fi_addr_t to, uint64_t tag, void *context)
{
    return tagged.send(ep, data, bytes - is_chosen("INJECT_CUT", bytes), descriptor, to, tag,
                       context);
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *offer, struct fid_ep **ep,
                         void *context)
{
    int error = domains.endpoint(domain, offer, ep, context);
    /* The provider opens endpoints of another type for itself. */
    if (!error && offer->ep_attr->type == FI_EP_RDM) {
        TAKE_OVER(messages, (*ep)->msg)->send = send_frame;
        our_messages.sendv = send_parts;
        TAKE_OVER(tagged, (*ep)->tagged)->send = send_bulk;
        our_tagged.sendv = send_tagged_parts;
    }
    return error;
}

static int close_region(struct fid *region)
{
    printf("closed %" PRIx64 "\n", fi_mr_key((struct fid_mr *)region));
    return regions.close(region);
}

static int open_region(struct fid *domain, const void *start, size_t bytes, uint64_t access,
                       uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **region,
                       void *context)
{
    int error = memory.reg(domain, start, bytes, access, offset, key, flags, region, context);
    if (!error) {
        printf("opened %" PRIx64 " %p %zu %s\n", key, start, bytes,
               access == FI_REMOTE_READ ? "read" : "write");
        TAKE_OVER(regions, (*region)->fid.ops)->close = close_region;
    }
    return error;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *offer, struct fid_domain **domain,
                       void *context)
{
    int error = fabrics.domain(fabric, offer, domain, context);
    if (!error) {
        TAKE_OVER(domains, (*domain)->ops)->endpoint = open_endpoint;
        TAKE_OVER(memory, (*domain)->mr)->reg = open_region;
    }
    return error;
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    int error = REAL(fi_fabric)(attr, fabric, context);
    if (!error)
        TAKE_OVER(fabrics, (*fabric)->ops)->domain = open_domain;
    return error;
}

/* The strict provider's multi-receive buffers. It packs messages with no padding, spoils a buffer
 * when that is posted, and announces a release now with the last message and now apart. */
#include "strict.h"

#include <string.h>

void multi_receive_add(struct domain *domain, struct iovec range, void *context)
{
    struct multi_receive *multi = &domain->multi;
    require(multi->count < MAX_MULTI_BUFFERS && range.iov_len >= multi->least_bytes,
            "a multi-receive buffer is too short, or one too many");
    for (unsigned i = 0; i < multi->count; i++)
        require(multi->buffers[(multi->first + i) % MAX_MULTI_BUFFERS].context != context,
                "a multi-receive buffer is posted twice");
    memset(range.iov_base, 0x5a, range.iov_len);
    unsigned last = (multi->first + multi->count++) % MAX_MULTI_BUFFERS;
    multi->buffers[last].context = context;
    multi->buffers[last].rest = range;
    multi_receive_post(domain);
}

void multi_receive_post(struct domain *domain)
{
    struct multi_receive *multi = &domain->multi;
    struct iovec rest = multi->buffers[multi->first].rest;
    if (multi->count && !multi->is_posted)
        multi->is_posted =
            !fi_recv(domain->real_ep, rest.iov_base, rest.iov_len, NULL, FI_ADDR_UNSPEC, multi);
}

void multi_receive_arrived(struct domain *domain, size_t bytes)
{
    struct multi_receive *multi = &domain->multi;
    void *context = multi->buffers[multi->first].context;
    struct iovec *rest = &multi->buffers[multi->first].rest;
    domain->held[domain->held_count++] = (struct fi_cq_data_entry){
        .op_context = context, .flags = FI_MSG | FI_RECV, .len = bytes, .buf = rest->iov_base};
    *rest = (struct iovec){(char *)rest->iov_base + bytes, rest->iov_len - bytes};
    if (rest->iov_len < multi->least_bytes) {
        if (multi->first % 2)
            domain->held[domain->held_count++] = (struct fi_cq_data_entry){.op_context = context};
        domain->held[domain->held_count - 1].flags |= FI_MULTI_RECV;
        multi->first = (multi->first + 1) % MAX_MULTI_BUFFERS;
        multi->count--;
    }
    multi->is_posted = false;
    multi_receive_post(domain);
}

static size_t *option(fid_t fid, int level, int name)
{
    require(level == FI_OPT_ENDPOINT && name == FI_OPT_MIN_MULTI_RECV, "an unknown option");
    return &DOMAIN_OF(fid, ep)->multi.least_bytes;
}

static int get_any_option(fid_t fid, int level, int name, void *value, size_t *bytes)
{
    if (name != FI_OPT_MIN_MULTI_RECV)
        return get_option(fid, level, name, value, bytes);
    require(*bytes == sizeof(size_t), "an option has the wrong length");
    *(size_t *)value = *option(fid, level, name);
    return 0;
}

static int set_option(fid_t fid, int level, int name, const void *value, size_t bytes)
{
    require(bytes == sizeof(size_t), "an option has the wrong length");
    *option(fid, level, name) = *(const size_t *)value;
    return 0;
}

struct fi_ops_ep strict_options = {.getopt = get_any_option, .setopt = set_option};

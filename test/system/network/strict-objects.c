/* The offers of the strict provider, and the objects that are opened from them. */
#include "strict.h"

#include <dlfcn.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define EXPORT __attribute__((visibility("default")))
#define REAL(function) ((__typeof__(function) *)dlsym(real_library, #function))
#define VERBS_MR (FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

/* The largest messages and the contexts are far fewer than in life, so that tests reach them.
 * Some addresses are as long as those of UCX. */
static const struct rules providers[] = {
    {"psm2", FI_CONTEXT, 0, 64, (256 << 10) - 4096, 8, 60, 2, 16},
    {"opx", FI_CONTEXT2 | FI_ASYNC_IOV, 0, 16, SIZE_MAX, 8, 64, 3, 300},
    {"verbs;ofi_rxm", 0, VERBS_MR, 128, 1 << 20, 8, 64, 1000, 16},
    {"cxi", 0, FI_MR_ENDPOINT | FI_MR_ALLOCATED, 192, (1 << 19) - 1, 4, 48, 511, 16},
    {"efa", 0, VERBS_MR & ~FI_MR_LOCAL, 64, SIZE_MAX, 8, 64, 1000, 32},
    {"verbs;ofi_rxd", 0, VERBS_MR, 64, SIZE_MAX, 8, 64, 1000, 16},
    {"sockets", 0, 0, 64, SIZE_MAX, 8, 64, 1000, 16},
    {"sm2", 0, 0, 64, SIZE_MAX, 8, 64, 1000, 16},
    /* The worst of all. */
    {"strictest", FI_CONTEXT2 | FI_ASYNC_IOV, VERBS_MR | FI_MR_ENDPOINT, 16, 10000, 8, 32, 1, 158},
    {"tiny", 0, 0, 16, 1000, 8, 64, 1, 16},
};

static void *real_library;
static struct fi_info *real_offer;
static struct fid_fabric *real_fabric;
static atomic_uint contexts, last_key;
static atomic_size_t locked_bytes;

void broken(const char *rule)
{
    fprintf(stderr, "strict provider: %s\n", rule);
    abort();
}

void enter(struct domain *domain)
{
    require(!atomic_exchange(&domain->entered, true), "two threads are in one domain");
}

void leave(struct domain *domain)
{
    atomic_store(&domain->entered, false);
}

static const struct rules *rules_of(const char *name)
{
    for (size_t i = 0; i < sizeof providers / sizeof *providers; i++) {
        if (!strcmp(providers[i].name, name))
            return &providers[i];
    }
    broken("no such provider");
}

__attribute__((constructor)) static void load(void)
{
    require((real_library = dlopen(REAL_LIBRARY, RTLD_NOW)), "no real libfabric");
    struct fi_info *hints = REAL(fi_dupinfo)(NULL);
    hints->caps = FI_MSG | FI_TAGGED | FI_RMA;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->name = strdup("lo");
    hints->fabric_attr->prov_name = strdup(REAL(fi_version)() < FI_VERSION(1, 18) ? "net" : "tcp");
    require(!REAL(fi_getinfo)(FI_VERSION(1, 9), NULL, NULL, 0, hints, &real_offer) &&
                !REAL(fi_fabric)(real_offer->fabric_attr, &real_fabric, NULL),
            "no real provider on loopback");
    REAL(fi_freeinfo)(hints);
}

EXPORT uint32_t fi_version(void)
{
    return FI_VERSION(2, 6);
}

EXPORT const char *fi_strerror(int errnum)
{
    return REAL(fi_strerror)(errnum);
}

EXPORT struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    require(!info, "offers are not to be copied");
    return REAL(fi_dupinfo)(NULL);
}

EXPORT void fi_freeinfo(struct fi_info *info)
{
    for (struct fi_info *offer = info; offer; offer = offer->next) {
        free(offer->nic);
        offer->nic = NULL;
    }
    REAL(fi_freeinfo)(info);
}

static struct fi_info *make_offer(const struct rules *rules, const char *nic)
{
    struct fi_info *offer = REAL(fi_dupinfo)(NULL);
    struct {
        struct fid_nic nic;
        struct fi_link_attr link;
    } *device = calloc(1, sizeof *device);
    require(offer && device, "out of memory");
    offer->nic = &device->nic;
    device->nic.link_attr = &device->link;
    device->link.state = *nic == '-' ? FI_LINK_DOWN : FI_LINK_UP;
    device->link.speed = (*nic == '~' ? 25 : 200) * (size_t)1000000000;
    device->link.address = *nic == '!' ? NULL : "somewhere";
    offer->mode = rules->mode;
    offer->fabric_attr->prov_name = strdup(rules->name);
    offer->domain_attr->name = strdup(nic + strspn(nic, "-~!"));
    offer->domain_attr->mr_mode = rules->mr_mode;
    offer->domain_attr->mr_key_size = rules->key_bytes;
    offer->tx_attr->inject_size = rules->inject_bytes;
    offer->ep_attr->max_msg_size = rules->largest_bytes;
    place_offer(offer);
    return offer;
}

/* psm2 first offers any unit, under the name of its last. With a shared queue, verbs offers each
 * device for XRC too. */
static struct fi_info *make_offers(const struct rules *rules, const char *nic, const char *others,
                                   bool is_first)
{
    struct fi_info *offer = make_offer(rules, nic);
    if (!strcmp(rules->name, "psm2") && is_first && others) {
        struct fi_info *any =
            make_offer(rules, strrchr(others, ',') ? strrchr(others, ',') + 1 : others);
        free(any->nic);
        any->nic = NULL;
        any->next = offer;
        return any;
    }
    if (!strcmp(rules->name, "verbs;ofi_rxm") && getenv("FI_OFI_RXM_USE_SRX")) {
        char name[64];
        snprintf(name, sizeof name, "%s-xrc", nic);
        offer->next = make_offer(rules, name);
    }
    return offer;
}

static void copy_setting(char text[256], const char *name, const char *otherwise)
{
    snprintf(text, 256, "%s", getenv(name) ? getenv(name) : otherwise);
}

EXPORT int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                      const struct fi_info *hints, struct fi_info **info)
{
    char names[256], nics[256], *more_names = names, *name;
    struct fi_info **end = info;
    require(version >= FI_VERSION(1, 5) && !node && !service && !flags, "an unexpected query");
    require(!(hints->mode & FI_MSG_PREFIX), "efa would want a prefix");
    copy_setting(names, "STRICT_PROVIDERS", "strictest");
    *info = NULL;
    if (hints->caps & FI_HMEM &&
        !(getenv("STRICT_HMEM") && hints->domain_attr->mr_mode & FI_MR_HMEM))
        return -FI_ENODATA;
    while ((name = strsep(&more_names, ","))) {
        const struct rules *rules = rules_of(name);
        if (rules->mode & ~hints->mode || rules->mr_mode & ~hints->domain_attr->mr_mode)
            continue;
        copy_setting(nics, "STRICT_NICS", "nic0");
        for (char *more_nics = nics, *nic; (nic = strsep(&more_nics, ","));) {
            for (*end = make_offers(rules, nic, more_nics, nic == nics); *end; end = &(*end)->next)
                answer_hints(*end, hints, version);
        }
    }
    return *info ? 0 : -FI_ENODATA;
}

static int close_region(struct fid *fid)
{
    struct region *region = (struct region *)(void *)fid;
    struct domain *domain = region->domain;
    enter(domain);
    if (region->real)
        fi_close(&region->real->fid);
    locked_bytes -= region->bytes;
    domain->regions--;
    domain->bound_regions -= region->bound;
    /* It is never freed, so that a late use of its descriptor is noticed. */
    region->enabled = false;
    leave(domain);
    return 0;
}

static int bind_region(struct fid *fid, struct fid *to, uint64_t flags)
{
    struct region *region = (struct region *)(void *)fid;
    require(!flags && !region->enabled && to == &region->domain->ep.fid, "a wrong fi_mr_bind");
    region->bound = true;
    region->domain->bound_regions++;
    return 0;
}

static int control_region(struct fid *fid, int command, void *argument)
{
    struct region *region = (struct region *)(void *)fid;
    require(command == FI_ENABLE && !argument && region->bound, "a region is enabled unbound");
    region->enabled = true;
    region->fid.key = region->key;
    return 0;
}

static int register_region(struct fid *fid, const void *start, size_t bytes, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
                           void *context)
{
    static struct fi_ops operations = {
        .close = close_region, .bind = bind_region, .control = control_region};
    struct domain *domain = DOMAIN_OF(fid, fid);
    const struct rules *rules = domain->rules;
    /* The flag of verbs for a registration that is not to be cached. */
    uint64_t known_flags = strcmp(rules->name, "verbs;ofi_rxm") ? 0 : UINT64_C(1) << 60;
    require(bytes && !offset && !(flags & ~known_flags), "an empty or unusual registration");
    require(rules->key_bytes == 8 || key >> 8 * rules->key_bytes == 0, "a key is too long");
    if (rules->mr_mode & FI_MR_PROV_KEY)
        key = (uint64_t)(++last_key % 0x7fff) << 48 | (uintptr_t)start;
    struct rlimit limit;
    if (getenv("STRICT_LOCKS") && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
        locked_bytes + bytes > limit.rlim_cur)
        return -FI_ENOMEM;
    struct fid_mr *real = NULL;
    const char *full = getenv("STRICT_FULL");
    enter(domain);
    int error = 0;
    if (full && domain->regions && rand_r(&domain->seed) % 100 < strtol(full, NULL, 10))
        error = -FI_ENOSPC;
    else if (access & (FI_REMOTE_READ | FI_REMOTE_WRITE))
        error = fi_mr_reg(domain->real, start, bytes, access, 0, key, 0, &real, context);
    domain->regions += !error;
    locked_bytes += error ? 0 : bytes;
    leave(domain);
    if (error)
        return error;
    struct region *region = malloc(sizeof *region);
    bool enabled = !(rules->mr_mode & FI_MR_ENDPOINT);
    *region =
        (struct region){.fid = {{.ops = &operations}, region, enabled ? key : FI_KEY_NOTAVAIL},
                        .real = real,
                        .domain = domain,
                        .start = start,
                        .bytes = bytes,
                        .access = access,
                        .key = key,
                        .enabled = enabled};
    *result = &region->fid;
    return 0;
}

static int register_on_gpu(struct fid *fid, const struct fi_mr_attr *attributes, uint64_t flags,
                           struct fid_mr **result)
{
    const struct iovec *range = attributes->mr_iov;
    const char *mode = getenv("STRICT_HMEM");
    char *(*reach)(const void *, size_t) = dlsym(RTLD_DEFAULT, "stand_in_reach");
    require(mode && reach && DOMAIN_OF(fid, fid)->takes_gpus, "FI_HMEM was not asked for");
    require(attributes->iov_count == 1 && attributes->iface == FI_HMEM_CUDA &&
                !attributes->device.cuda,
            "a wrong registration of device memory");
    char *view = strcmp(mode, "refuse") ? reach(range->iov_base, range->iov_len) : NULL;
    int error = view ? register_region(fid, range->iov_base, range->iov_len, attributes->access,
                                       attributes->offset, attributes->requested_key, flags, result,
                                       attributes->context)
                     : -FI_EFAULT;
    if (!error)
        ((struct region *)(void *)*result)->view = view;
    return error;
}

static int close_endpoint(struct fid *fid)
{
    struct domain *domain = DOMAIN_OF(fid, ep);
    const char *path = getenv("STRICT_TRAFFIC");
    FILE *traffic = path && domain->is_used ? fopen(path, "a") : NULL;
    if (traffic) {
        fprintf(traffic, "%s %s %s %zu\n", getenv("PMI_RANK"), domain->rules->name, domain->nic,
                domain->bytes_moved);
        fclose(traffic);
    }
    require(!domain->bound_regions, "an endpoint is closed before its regions");
    contexts--;
    return domain->real_ep ? fi_close(&domain->real_ep->fid) : 0;
}

static int bind_endpoint(struct fid *fid, struct fid *to, uint64_t flags)
{
    struct domain *domain = DOMAIN_OF(fid, ep);
    /* Not before, since the real provider crashes when it closes one that has no queue. */
    require(domain->real_ep || !fi_endpoint(domain->real, real_offer, &domain->real_ep, NULL),
            "no real endpoint");
    return fi_ep_bind(domain->real_ep, to == &domain->cq.fid ? &domain->real_cq->fid : to, flags);
}

static int control_endpoint(struct fid *fid, int command, void *argument)
{
    return fi_control(&DOMAIN_OF(fid, ep)->real_ep->fid, command, argument);
}

static int name_endpoint(struct fid *fid, void *name, size_t *bytes)
{
    struct domain *domain = DOMAIN_OF(fid, ep);
    size_t room = *bytes;
    *bytes = domain->rules->address_bytes;
    if (room < *bytes)
        return -FI_ETOOSMALL;
    return fi_getname(&domain->real_ep->fid, memset(name, 0xff, *bytes), &room);
}

static int open_endpoint(struct fid_domain *fid, struct fi_info *offer, struct fid_ep **result,
                         void *context)
{
    static struct fi_ops operations = {
        .close = close_endpoint, .bind = bind_endpoint, .control = control_endpoint};
    static struct fi_ops_cm naming = {.getname = name_endpoint};
    struct domain *domain = DOMAIN_OF(fid, fid);
    require(!domain->real_ep && !strcmp(offer->domain_attr->name, domain->nic), "a wrong domain");
    int error = ++contexts > domain->rules->contexts ? -FI_EBUSY : 0;
    domain->multi.least_bytes = 1 << 20;
    domain->ep = (struct fid_ep){.fid = {.context = context, .ops = &operations},
                                 .ops = &strict_options,
                                 .cm = &naming,
                                 .msg = &strict_messages,
                                 .tagged = &strict_tagged,
                                 .rma = &strict_rma};
    if (error)
        contexts--;
    else
        *result = &domain->ep;
    return error;
}

static int close_queue(struct fid *fid)
{
    struct domain *domain = DOMAIN_OF(fid, cq);
    int error = fi_close(&domain->real_cq->fid);
    return error || !domain->real_wait ? error : fi_close(&domain->real_wait->fid);
}

static int control_queue(struct fid *fid, int command, void *argument)
{
    struct domain *domain = DOMAIN_OF(fid, cq);
    require(command == FI_GETWAIT && domain->real_wait, "the queue has no wait object");
    return fi_control(&domain->real_wait->fid, command, argument);
}

static int try_wait(struct fid_fabric *fabric, struct fid **fids, int count)
{
    struct domain *domain = DOMAIN_OF(*fids, cq);
    require(fabric && count == 1 && domain->real_wait, "a wrong fi_trywait");
    enter(domain);
    bool idle = !domain->held_count && fi_wait(domain->real_wait, 0) == -FI_ETIMEDOUT;
    leave(domain);
    return idle ? 0 : -FI_EAGAIN;
}

static int open_queue(struct fid_domain *fid, struct fi_cq_attr *kind, struct fid_cq **result,
                      void *context)
{
    static struct fi_ops operations = {.close = close_queue, .control = control_queue};
    struct domain *domain = DOMAIN_OF(fid, fid);
    struct fi_cq_attr real = *kind;
    require(kind->format == FI_CQ_FORMAT_DATA, "a wrong queue");
    if (kind->wait_obj != FI_WAIT_NONE) {
        require(kind->wait_obj == FI_WAIT_FD && !strcmp(domain->rules->name, "verbs;ofi_rxm"),
                "the provider has no such wait object");
        int error = fi_wait_open(real_fabric, &(struct fi_wait_attr){.wait_obj = FI_WAIT_FD},
                                 &domain->real_wait);
        if (error)
            return error;
        real.wait_obj = FI_WAIT_SET;
        real.wait_set = domain->real_wait;
    }
    domain->cq = (struct fid_cq){.fid.ops = &operations, .ops = &strict_completions};
    *result = &domain->cq;
    return fi_cq_open(domain->real, &real, &domain->real_cq, context);
}

static int open_vector(struct fid_domain *fid, struct fi_av_attr *kind, struct fid_av **result,
                       void *context)
{
    require(kind->type == FI_AV_TABLE, "an address vector is no table");
    return fi_av_open(DOMAIN_OF(fid, fid)->real, kind, result, context);
}

static int close_domain(struct fid *fid)
{
    struct domain *domain = DOMAIN_OF(fid, fid);
    require(!domain->regions, "a registration outlives its transfer");
    int error = fi_close(&domain->real->fid);
    free(domain);
    return error;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *offer, struct fid_domain **result,
                       void *context)
{
    static struct fi_ops operations = {.close = close_domain};
    static struct fi_ops_domain objects = {
        .av_open = open_vector, .cq_open = open_queue, .endpoint = open_endpoint};
    static struct fi_ops_mr regions = {.reg = register_region, .regattr = register_on_gpu};
    int refusal = check_setup(offer);
    require(fabric, "a domain has no fabric");
    if (refusal)
        return refusal;
    struct domain *domain = calloc(1, sizeof *domain);
    domain->fid = (struct fid_domain){.fid.ops = &operations, .ops = &objects, .mr = &regions};
    domain->takes_gpus = offer->caps & FI_HMEM;
    domain->leads_nowhere = !offer->nic->link_attr->address;
    domain->rules = rules_of(offer->fabric_attr->prov_name);
    snprintf(domain->nic, sizeof domain->nic, "%s", offer->domain_attr->name);
    *result = &domain->fid;
    return fi_domain(real_fabric, real_offer, &domain->real, context);
}

static int close_fabric(struct fid *fid)
{
    (void)fid;
    return 0;
}

EXPORT int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    static struct fi_ops operations = {.close = close_fabric};
    static struct fi_ops_fabric objects = {.domain = open_domain, .trywait = try_wait};
    static struct fid_fabric only = {.fid.ops = &operations, .ops = &objects};
    const char *uuid = getenv("FI_OPX_UUID");
    require(!context && (strcmp(attr->prov_name, "opx") != 0 ||
                         (uuid && strlen(uuid) <= 32 && !uuid[strspn(uuid, "0123456789abcdef")])),
            "FI_OPX_UUID is not up to 32 hexadecimal digits");
    *fabric = &only;
    return 0;
}

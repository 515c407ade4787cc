/* Registrations with libfabric. */
#include "transport/net/ofi/device.h"

#include "transport/net/ofi/rxm.h"
#include <string.h>
#include <unistd.h>

enum { KEY_TRIES = 4 };
/* Two pools of 1,024 packets, of which the one for receives grows once more. */
enum { RXD_PINNED_BYTES = 3 * 1024 * (4096 + 512) };

/* The flag with which rxm keeps its own buffers out of the cache of verbs, from libfabric 1.9 on.
 * It passes ours through. To switch the cache off by its variables would do so for all providers.
 */
#define VERBS_NO_CACHE (UINT64_C(1) << 60)

static bool is_provider(const struct fi_info *offer, const char *name)
{
    return !strcmp(offer->fabric_attr->prov_name, name);
}

static bool is_verbs(const struct fi_info *offer)
{
    return is_provider(offer, "verbs;ofi_rxm");
}

void mep_fabric_describe_memory(struct mep_network *network, const struct fi_info *offer)
{
    /* efa's cache serves only buffers that come with no registration. */
    bool is_efa = is_provider(offer, "efa");
    network->pins_memory = network->registers_locally =
        is_efa || offer->domain_attr->mr_mode & FI_MR_LOCAL;
    network->registers_gpus = true;
    /* It is the kernel's verbs that charge for pinned pages. */
    network->locks_memory = network->pins_memory && !access("/dev/infiniband", F_OK);
    network->hides_cache = !network->uses_sockets && !is_efa && !is_verbs(offer);
    if (is_verbs(offer))
        mep_rxm_describe_memory(network);
    else if (mep_provider_of(offer)->by_datagrams)
        network->pinned_bytes = RXD_PINNED_BYTES;
}

static int register_on_gpu(struct ofi_device *device, struct iovec range, int gpu, uint64_t access,
                           uint64_t key, struct fid_mr **result)
{
    struct fi_mr_attr attributes = {.mr_iov = &range,
                                    .iov_count = 1,
                                    .access = access,
                                    .requested_key = key,
                                    .iface = FI_HMEM_CUDA,
                                    .device.cuda = gpu};
    return fi_mr_regattr(device->domain, &attributes, 0, result);
}

static int register_with(struct ofi_device *device, void *start, size_t bytes, int gpu,
                         uint64_t access, uint64_t flags, struct fid_mr **result)
{
    const struct fi_domain_attr *rules = device->offer->domain_attr;
    /* Where the key is ours to choose, it is one that nobody can guess. */
    size_t key_bits = 8 * mep_min(rules->mr_key_size ? rules->mr_key_size : 1, sizeof(uint64_t));
    struct fid_mr *registration = NULL;
    int error = -FI_ENOKEY;
    for (int tries = 0; error == -FI_ENOKEY && tries < KEY_TRIES; tries++) {
        uint64_t key = rules->mr_mode & FI_MR_PROV_KEY ? 0 : mep_random() >> (65 - key_bits);
        error = gpu == NO_GPU ? fi_mr_reg(device->domain, start, bytes, access, 0, key, flags,
                                          &registration, NULL)
                              : register_on_gpu(device, (struct iovec){start, bytes}, gpu, access,
                                                key, &registration);
    }
    if (!error && rules->mr_mode & FI_MR_ENDPOINT &&
        ((error = fi_mr_bind(registration, &device->ep->fid, 0)) ||
         (error = fi_mr_enable(registration))))
        fi_close(&registration->fid);
    *result = error ? NULL : registration;
    return error;
}

int mep_ofi_register(struct ofi_device *device, void *start, size_t bytes, int gpu, uint64_t access,
                     struct fid_mr **result)
{
    return register_with(device, start, bytes, gpu, access, 0, result);
}

/* Only a trial tells: the capability may be for another maker's GPUs, the kernel module may be
 * missing, and not every kind of allocation can be pinned. */
bool mep_ofi_takes_gpu(void *handle, void *start, size_t bytes, int ordinal)
{
    struct ofi_device *device = handle;
    struct fid_mr *registration;
    if (!(device->offer->caps & FI_HMEM) ||
        mep_ofi_register(device, start, bytes, ordinal, FI_SEND | FI_RECV, &registration))
        return false;
    fi_close(&registration->fid);
    return true;
}

int mep_ofi_register_remote(void *handle, void *start, size_t bytes, unsigned access,
                            struct mep_registration *memory)
{
    struct ofi_device *device = handle;
    struct fid_mr *registration;
    /* No more than it needs: a source may be read-only. */
    uint64_t uses = (access & MEP_MR_SOURCE ? FI_SEND | FI_WRITE : 0) |
                    (access & MEP_MR_DESTINATION ? FI_RECV | FI_READ : 0) |
                    (access & MEP_MR_REMOTE_READ ? FI_REMOTE_READ : 0) |
                    (access & MEP_MR_REMOTE_WRITE ? FI_REMOTE_WRITE : 0);
    uint64_t flags = access & MEP_MR_AFRESH && is_verbs(device->offer) ? VERBS_NO_CACHE : 0;
    int gpu = access & MEP_MR_GPU ? memory->gpu : NO_GPU;
    int error = register_with(device, start, bytes, gpu, uses, flags, &registration);
    if (error)
        return error;
    memory->handle = registration;
    memory->address = device->offer->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)start : 0;
    memory->key = fi_mr_key(registration);
    return 0;
}

void mep_ofi_deregister_remote(void *handle, struct mep_registration *memory)
{
    (void)handle;
    fi_close(&((struct fid_mr *)memory->handle)->fid);
}

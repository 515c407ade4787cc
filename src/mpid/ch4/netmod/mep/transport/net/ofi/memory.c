/* Registrations with libfabric. */
#include "transport/net/ofi/device.h"

enum { KEY_TRIES = 4 };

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

int mep_ofi_register(struct ofi_device *device, void *start, size_t bytes, int gpu, uint64_t access,
                     struct fid_mr **result)
{
    const struct fi_domain_attr *rules = device->offer->domain_attr;
    /* Where the key is ours to choose, it is one that nobody can guess. */
    size_t key_bits = 8 * mep_min(rules->mr_key_size ? rules->mr_key_size : 1, sizeof(uint64_t));
    struct fid_mr *registration = NULL;
    int error = -FI_ENOKEY;
    for (int tries = 0; error == -FI_ENOKEY && tries < KEY_TRIES; tries++) {
        uint64_t key = rules->mr_mode & FI_MR_PROV_KEY ? 0 : mep_random() >> (65 - key_bits);
        error = gpu == NO_GPU ? fi_mr_reg(device->domain, start, bytes, access, 0, key, 0,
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

int mep_ofi_register_remote(void *handle, void *start, size_t bytes, bool writable,
                            struct mep_registration *memory)
{
    struct ofi_device *device = handle;
    struct fid_mr *registration;
    int error = mep_ofi_register(device, start, bytes, NO_GPU,
                                 FI_REMOTE_READ | (writable ? FI_REMOTE_WRITE : 0), &registration);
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

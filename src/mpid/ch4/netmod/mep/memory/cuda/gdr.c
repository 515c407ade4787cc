#include "memory/cuda/gdr.h"

#include "engine/endpoint.h"
#include <dlfcn.h>
#include <pthread.h>

#define LIBRARY "libgdrapi.so.2"

/* Mappings take room in the GPU's PCI aperture, which may be as small as 256 MiB for all ranks. */
enum { PAGE_BYTES = 64 << 10, MAPPINGS = 64 };

struct handle {
    unsigned long value;
};

struct gdr_mapping {
    uint64_t id; /* of the allocation */
    uintptr_t start, end;
    uint64_t last_use; /* 0 if the entry is empty */
    struct handle handle;
    void *view; /* NULL if the memory was refused */
};

static struct {
    void *(*open)(void);
    int (*pin)(void *session, unsigned long start, size_t bytes, uint64_t token, uint32_t space,
               struct handle *handle);
    int (*unpin)(void *session, struct handle handle);
    int (*map)(void *session, struct handle handle, void **view, size_t bytes);
    int (*unmap)(void *session, struct handle handle, void *view, size_t bytes);
    int (*write)(struct handle handle, void *view, const void *host, size_t bytes);
    int (*read)(struct handle handle, void *host, const void *view, size_t bytes);
} gdr;

static void *session;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gdr_mapping mappings[MAPPINGS];
static uint64_t uses;

static void open_session(void)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    if (library) {
        gdr.open = dlsym(library, "gdr_open");
        gdr.pin = dlsym(library, "gdr_pin_buffer");
        gdr.unpin = dlsym(library, "gdr_unpin_buffer");
        gdr.map = dlsym(library, "gdr_map");
        gdr.unmap = dlsym(library, "gdr_unmap");
        gdr.write = dlsym(library, "gdr_copy_to_mapping");
        gdr.read = dlsym(library, "gdr_copy_from_mapping");
    }
    if (gdr.open && gdr.pin && gdr.unpin && gdr.map && gdr.unmap && gdr.write && gdr.read)
        session = gdr.open();
    if (!session && mep_settings.gdrcopy == MEP_SWITCH_ON && mep_gpu_warns())
        mep_say("%s is on, but the CUDA driver will make all copies: %s",
                mep_setting_origin(&mep_settings, "MEP_GDRCOPY"),
                library ? LIBRARY " cannot reach its kernel module, gdrdrv" : dlerror());
}

bool mep_gdr_is_for(enum mep_direction direction, size_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int64_t most = direction == MEP_TO_BUFFER ? mep_settings.gdr_copy_recv_thresh
                                              : mep_settings.gdr_copy_send_thresh;
    if (mep_settings.gdrcopy == MEP_SWITCH_OFF || bytes > (size_t)most)
        return false;
    pthread_once(&once, open_session);
    return session != NULL;
}

static void drop(struct gdr_mapping *mapping)
{
    if (mapping->view) {
        gdr.unmap(session, mapping->handle, mapping->view, mapping->end - mapping->start);
        gdr.unpin(session, mapping->handle);
    }
    *mapping = (struct gdr_mapping){0};
}

static void map(struct gdr_mapping *mapping, const struct mep_gpu_buffer *buffer, uintptr_t start,
                uintptr_t end)
{
    *mapping = (struct gdr_mapping){.id = buffer->id,
                                    .start = start - start % PAGE_BYTES,
                                    .end = mep_round_up(end, PAGE_BYTES)};
    size_t bytes = mapping->end - mapping->start;
    if (gdr.pin(session, mapping->start, bytes, 0, 0, &mapping->handle))
        return;
    if (gdr.map(session, mapping->handle, &mapping->view, bytes)) {
        gdr.unpin(session, mapping->handle);
        mapping->view = NULL;
    }
}

static struct gdr_mapping *mapping_for(const struct mep_gpu_buffer *buffer, uintptr_t start,
                                       uintptr_t end)
{
    struct gdr_mapping *oldest = mappings;
    for (struct gdr_mapping *mapping = mappings; mapping < mappings + MAPPINGS; mapping++) {
        if (mapping->id == buffer->id && mapping->start <= start && end <= mapping->end)
            return mapping;
        oldest = mapping->last_use < oldest->last_use ? mapping : oldest;
    }
    drop(oldest);
    map(oldest, buffer, start, end);
    return oldest;
}

bool mep_gdr_copy(enum mep_direction direction, const struct mep_gpu_buffer *buffer, size_t offset,
                  const void *host, size_t bytes)
{
    if (buffer->layout || buffer->driver_only || !mep_gdr_is_for(direction, bytes))
        return false;
    uintptr_t start = (uintptr_t)buffer->start + offset;
    pthread_mutex_lock(&lock);
    struct gdr_mapping *mapping = mapping_for(buffer, start, start + bytes);
    mapping->last_use = ++uses;
    bool copied = false;
    if (mapping->view) {
        char *view = (char *)mapping->view + (start - mapping->start);
        copied =
            !(direction == MEP_TO_BUFFER ? gdr.write(mapping->handle, view, host, bytes)
                                         : gdr.read(mapping->handle, (void *)host, view, bytes));
    }
    pthread_mutex_unlock(&lock);
    return copied;
}

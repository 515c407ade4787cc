/* A libgdrapi.so.2 over the stand-in driver. As on hardware, a mapping goes on showing the old
 * memory when its address is allocated again. With STAND_IN_NO_GDRDRV it cannot be opened. */
#include "stand-in.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 1 << 16 };

struct pin {
    char *view;
    size_t bytes;
    int mappings;
};

typedef struct {
    struct pin *pin;
} handle_t;

static char the_session;

void *gdr_open(void)
{
    return getenv("STAND_IN_NO_GDRDRV") ? NULL : &the_session;
}

int gdr_pin_buffer(void *session, unsigned long start, size_t bytes, uint64_t token, uint32_t space,
                   handle_t *handle)
{
    if (session != &the_session || start % PAGE_BYTES || token || space)
        stand_in_fail("gdr_pin_buffer has wrong arguments");
    char *view = stand_in_map(start, bytes);
    if (!view || !(handle->pin = malloc(sizeof *handle->pin)))
        return EINVAL;
    *handle->pin = (struct pin){view, bytes, 0};
    return 0;
}

int gdr_unpin_buffer(void *session, handle_t handle)
{
    if (session != &the_session || handle.pin->mappings)
        stand_in_fail("memory is unpinned while it is mapped");
    munmap(handle.pin->view, handle.pin->bytes);
    free(handle.pin);
    return 0;
}

int gdr_map(void *session, handle_t handle, void **view, size_t bytes)
{
    *view = handle.pin->view;
    if (session != &the_session || bytes != handle.pin->bytes || handle.pin->mappings++)
        stand_in_fail("gdr_map has wrong arguments");
    return 0;
}

int gdr_unmap(void *session, handle_t handle, void *view, size_t bytes)
{
    if (session != &the_session || view != handle.pin->view || bytes != handle.pin->bytes)
        stand_in_fail("gdr_unmap has wrong arguments");
    handle.pin->mappings--;
    return 0;
}

static int copy(const struct pin *pin, const char *view, void *to, const void *from, size_t bytes)
{
    if (!pin->mappings || view < pin->view || view + bytes > pin->view + pin->bytes)
        stand_in_fail("a copy leaves its mapping");
    memcpy(to, from, bytes);
    stand_in_counts.mapped++;
    return 0;
}

int gdr_copy_to_mapping(handle_t handle, void *view, const void *host, size_t bytes)
{
    return copy(handle.pin, view, view, host, bytes);
}

int gdr_copy_from_mapping(handle_t handle, void *host, const void *view, size_t bytes)
{
    return copy(handle.pin, view, host, view, bytes);
}

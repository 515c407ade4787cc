#include "memory/gpu/program.h"

#include "util/system.h"
#include <link.h>
#include <string.h>

/* Of each segment of a library. Some have hundreds of MiB, on a file system that is slow. */
enum { MOST_SEARCHED_BYTES = 4 << 20 };

static bool mentions(const struct dl_phdr_info *object, const char *text, size_t length)
{
    bool is_library = object->dlpi_name[0];
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        const char *start = (const char *)(object->dlpi_addr + segment->p_vaddr);
        size_t bytes = mep_min(segment->p_filesz, is_library ? MOST_SEARCHED_BYTES : SIZE_MAX);
        if (memmem(start, bytes, text, length))
            return true;
    }
    return false;
}

/* MEP names the driver itself, and so do the networks' libraries. */
static bool is_part_of_mpi(const char *path)
{
    static const char *const names[] = {"/libmpi", "/libmep", "/libfabric", "/libuc"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *file = strrchr(path, '/');
        if (file && !strncmp(file, names[i], strlen(names[i])))
            return true;
    }
    return false;
}

static int may_load(struct dl_phdr_info *object, size_t bytes, void *library)
{
    (void)bytes;
    if (!object->dlpi_name[0] && !mentions(object, "libmpi", strlen("libmpi")))
        return true;
    return !is_part_of_mpi(object->dlpi_name) && mentions(object, library, strcspn(library, "."));
}

bool mep_program_may_load(const char *library)
{
    return dl_iterate_phdr(may_load, (void *)library);
}

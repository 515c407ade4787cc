#include "util/stack.h"

#include <ctype.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_FRAMES = 96, NAME_BYTES = 64 };

/* The library's own file. An exported function often jumps to a hidden one and leaves no frame, and
 * only the file has the names of those. */
struct image {
    char *start;
    size_t bytes;
};

static struct image map_image(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    off_t bytes = file < 0 ? 0 : lseek(file, 0, SEEK_END);
    void *start = bytes > 0 ? mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    if (file >= 0)
        close(file);
    return start == MAP_FAILED ? (struct image){0} : (struct image){start, bytes};
}

/* NULL if that part is not there: an installation may be rewriting the file. */
static const void *part_of(struct image image, size_t offset, size_t bytes)
{
    return bytes <= image.bytes && offset <= image.bytes - bytes ? image.start + offset : NULL;
}

/* Sets `call` if the symbol is the body of an MPI function, in MPICH's bindings or in ours. */
static void name_if_call(const char *symbol, char call[NAME_BYTES])
{
    static const char *const prefixes[] = {"PMPI_", "mep_inner_PMPI_", "mep_inner_MPI_",
                                           "internal_", "mep_general_"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(symbol, prefixes[i], strlen(prefixes[i])) != 0)
            continue;
        const char *rest = symbol + strlen(prefixes[i]);
        /* The compiler names a function's parts with a dot. */
        if (isalpha((unsigned char)*rest))
            snprintf(call, NAME_BYTES, "MPI_%c%.*s", toupper((unsigned char)*rest),
                     (int)strcspn(rest + 1, "."), rest + 1);
    }
}

static void look_up(struct image image, size_t address, char call[NAME_BYTES])
{
    const ElfW(Ehdr) *header = part_of(image, 0, sizeof *header);
    const ElfW(Shdr) *sections =
        header ? part_of(image, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    for (unsigned i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type != SHT_SYMTAB || sections[i].sh_link >= header->e_shnum)
            continue;
        const ElfW(Shdr) *table = &sections[i], *strings = &sections[table->sh_link];
        const ElfW(Sym) *symbols = part_of(image, table->sh_offset, table->sh_size);
        const char *names = part_of(image, strings->sh_offset, strings->sh_size);
        for (size_t s = 0; symbols && names && s < table->sh_size / sizeof *symbols; s++) {
            if (address - symbols[s].st_value < symbols[s].st_size &&
                symbols[s].st_name < strings->sh_size)
                name_if_call(names + symbols[s].st_name, call);
        }
    }
}

static bool is_binding(const char *file)
{
    return strstr(file, "/libmpifort.") || strstr(file, "/libmpicxx.") || strstr(file, "/libmpich");
}

void mep_stack_name_call(char *text, size_t room)
{
    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES);
    char call[NAME_BYTES] = "an MPI call";
    Dl_info own, frame;
    struct link_map *object;
    dladdr((void *)mep_stack_name_call, &own);
    struct image image = map_image(own.dli_fname);
    text[0] = '\0';
    for (int i = 0; i < count && !text[0]; i++) {
        /* A frame holds a return address, which may lie in the next line or function. */
        char *address = (char *)frames[i] - 1;
        if (!dladdr1(address, &frame, (void **)&object, RTLD_DL_LINKMAP))
            break;
        size_t offset = (size_t)address - object->l_addr;
        /* The outermost call counts: MPI-IO, for one, makes MPI calls of its own. */
        if (frame.dli_fbase == own.dli_fbase)
            look_up(image, offset, call);
        else if (!is_binding(frame.dli_fname))
            snprintf(text, room, "%s (called at %s+%#zx)", call, frame.dli_fname, offset);
    }
    if (!text[0])
        snprintf(text, room, "%s", call);
    if (image.start)
        munmap(image.start, image.bytes);
}

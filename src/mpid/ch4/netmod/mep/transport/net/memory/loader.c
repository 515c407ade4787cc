#include "transport/net/memory/loader.h"

#include "transport/net/memory/monitor.h"
#include <link.h>

enum { KNOWN_GAPS = 4 };

/* Spans with no library in them, as long as no more have been loaded. */
static _Thread_local struct {
    unsigned long long loads;
    struct mep_interval gaps[KNOWN_GAPS];
    unsigned next;
} known;

struct search {
    struct mep_interval byte, gap;
    bool is_past_program;
};

enum { GO_ON, IN_LIBRARY, IN_KNOWN_GAP };

static int visit_program(const struct dl_phdr_info *program, const struct search *search)
{
    if (known.loads != program->dlpi_adds)
        known = (__typeof__(known)){.loads = program->dlpi_adds};
    for (unsigned n = 0; n < KNOWN_GAPS; n++) {
        if (mep_interval_holds(known.gaps[n], search->byte))
            return IN_KNOWN_GAP;
    }
    return GO_ON;
}

static int visit(struct dl_phdr_info *object, size_t bytes, void *argument)
{
    (void)bytes;
    struct search *search = argument;
    if (!search->is_past_program) {
        search->is_past_program = true;
        return visit_program(object, search);
    }
    for (unsigned n = 0; n < object->dlpi_phnum; n++) {
        if (object->dlpi_phdr[n].p_type != PT_LOAD)
            continue;
        uintptr_t start = object->dlpi_addr + object->dlpi_phdr[n].p_vaddr;
        struct mep_interval segment = {start, start + object->dlpi_phdr[n].p_memsz};
        if (mep_intervals_overlap(segment, search->byte))
            return IN_LIBRARY;
        if (segment.start > search->byte.start && segment.start < search->gap.end)
            search->gap.end = segment.start;
        if (segment.end <= search->byte.start && segment.end > search->gap.start)
            search->gap.start = segment.end;
    }
    return GO_ON;
}

bool mep_is_in_library(const void *address)
{
    struct search search = {.byte = {(uintptr_t)address, (uintptr_t)address + 1},
                            .gap = {0, UINTPTR_MAX}};
    int result = dl_iterate_phdr(visit, &search);
    if (result == GO_ON)
        known.gaps[known.next++ % KNOWN_GAPS] = search.gap;
    return result == IN_LIBRARY;
}

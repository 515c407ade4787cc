#include "util/stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FRAMES = 96 };

_Thread_local const char *mep_stack_call;
_Thread_local uint64_t mep_stack_starts;

bool mep_stack_is_ours(const void *address)
{
    Dl_info own, other;
    if (!dladdr((void *)mep_stack_is_ours, &own) || !dladdr((const char *)address - 1, &other))
        return false;
    const char *file = other.dli_fname;
    return other.dli_fbase == own.dli_fbase || strstr(file, "/libmpifort.") ||
           strstr(file, "/libmpicxx.") || strstr(file, "/libmpi_abi.") ||
           strstr(file, "/libmpich") || strstr(file, "/libfmpich.");
}

void mep_stack_name_call(char *text, size_t room)
{
    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES);
    const char *call = mep_stack_call ? mep_stack_call : "an MPI call";
    Dl_info frame;
    struct link_map *object;
    for (int i = 0; i < count; i++) {
        /* A frame holds a return address, which may lie in the next line or function. */
        char *address = (char *)frames[i] - 1;
        if (!dladdr1(address, &frame, (void **)&object, RTLD_DL_LINKMAP))
            break;
        if (!mep_stack_is_ours(frames[i])) {
            snprintf(text, room, "%s (called at %s+%#zx)", call, frame.dli_fname,
                     (size_t)address - object->l_addr);
            return;
        }
    }
    snprintf(text, room, "%s", call);
}

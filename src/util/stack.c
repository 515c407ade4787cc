#include "util/stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FRAMES = 96 };

_Thread_local const char *mep_stack_call;

static bool is_binding(const char *file)
{
    return strstr(file, "/libmpifort.") || strstr(file, "/libmpicxx.") || strstr(file, "/libmpich");
}

void mep_stack_name_call(char *text, size_t room)
{
    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES);
    const char *call = mep_stack_call ? mep_stack_call : "an MPI call";
    Dl_info own, frame;
    struct link_map *object;
    dladdr((void *)mep_stack_name_call, &own);
    for (int i = 0; i < count; i++) {
        /* A frame holds a return address, which may lie in the next line or function. */
        char *address = (char *)frames[i] - 1;
        if (!dladdr1(address, &frame, (void **)&object, RTLD_DL_LINKMAP))
            break;
        if (frame.dli_fbase != own.dli_fbase && !is_binding(frame.dli_fname)) {
            snprintf(text, room, "%s (called at %s+%#zx)", call, frame.dli_fname,
                     (size_t)address - object->l_addr);
            return;
        }
    }
    snprintf(text, room, "%s", call);
}

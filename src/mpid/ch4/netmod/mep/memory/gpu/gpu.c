/* Most programs load the driver only after MPI_Init, at their first CUDA call. So where one is
 * installed, an address that may be a device's has us ask the dynamic linker for news. */
#include "memory/gpu/gpu.h"

#include "engine/endpoint.h"
#include "memory/gpu/program.h"
#include "util/trace.h"
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

enum driver_state { IGNORED, AWAITED, LOADED };

bool mep_gpu_ruled_out;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum driver_state state;
static bool is_warner, is_threaded;

static void bind_calls(void *driver)
{
    bool is_usable = mep_gpu_runtime.bind(driver);
    /* MPIX_Query_cuda_support may find a driver that was off the search path at start. */
    if (mep_gpu_ruled_out && is_usable)
        mep_gpu_ruled_out = false;
    /* Release, paired with the acquire in is_loaded, for what was bound. */
    atomic_store_explicit(&state, is_usable ? LOADED : IGNORED, memory_order_release);
}

/* Returns whether dlopen found it. */
static bool open_driver(int flags)
{
    void *driver = dlopen(mep_gpu_runtime.library, RTLD_LAZY | flags);
    if (!driver)
        return false;
    pthread_mutex_lock(&lock);
    if (state != LOADED)
        bind_calls(driver);
    pthread_mutex_unlock(&lock);
    return true;
}

static int count_loads(struct dl_phdr_info *library, size_t bytes, void *loads)
{
    (void)bytes;
    *(unsigned long long *)loads = library->dlpi_adds;
    return 1;
}

/* The count is read first, so a driver is either found here or raises it again. */
static void look_for_driver(void)
{
    static atomic_ullong loads_seen;
    static atomic_uint askers;
    static _Thread_local bool has_asked;
    /* Threads would queue for the linker's lock, so they had better ask the driver. */
    if (!has_asked) {
        has_asked = true;
        if (askers++ && is_threaded && open_driver(0))
            return;
    }
    unsigned long long loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (loads != loads_seen && !open_driver(RTLD_NOLOAD))
        loads_seen = loads;
}

static bool is_loaded(void)
{
    if (atomic_load_explicit(&state, memory_order_relaxed) == AWAITED)
        look_for_driver();
    return atomic_load_explicit(&state, memory_order_acquire) == LOADED;
}

/* Whether only the driver can tell where the address lies. */
static bool needs_driver(const void *address)
{
    if (mep_host_is_known(address) || atomic_load_explicit(&state, memory_order_relaxed) == IGNORED)
        return false;
    mep_host_learn();
    return !mep_host_is_known(address) && is_loaded();
}

/* This loads nothing, and reports an error only if the file is not on the search path. */
static bool is_installed(void)
{
    dlerror();
    return dlopen(mep_gpu_runtime.library, RTLD_LAZY | RTLD_NOLOAD) || !dlerror();
}

bool mep_gpu_warns(void)
{
    return is_warner;
}

void mep_gpu_start(bool warns, bool threaded)
{
    is_warner = warns;
    is_threaded = threaded;
    state = mep_settings.cuda == MEP_SWITCH_AUTO && is_installed() ? AWAITED : IGNORED;
    const char *why = mep_settings.cuda == MEP_SWITCH_ON && !open_driver(0) ? dlerror() : NULL;
    mep_gpu_ruled_out = state == IGNORED;
    if (why && warns)
        mep_say("%s is on, but all buffers are taken for host memory: %s",
                mep_setting_origin(&mep_settings, "MEP_CUDA"), why);
}

/* Streams, mappings and MEP's own buffers are left to the process's exit: the program may have
 * destroyed their contexts by now. */
void mep_gpu_stop(void)
{
    state = IGNORED;
    mep_gpu_ruled_out = false;
}

/* Many programs load the driver only once the network is open. But for device memory a provider
 * pins its buffers with the driver, which costs each rank a context on a GPU. So a program that has
 * no use for that is spared it. */
bool mep_gpu_wants_nic(void)
{
    const char *driver = mep_gpu_runtime.library;
    if (mep_settings.cuda == MEP_SWITCH_OFF || mep_settings.gpudirect == MEP_SWITCH_OFF)
        return false;
    if (mep_settings.cuda == MEP_SWITCH_ON || mep_settings.gpudirect == MEP_SWITCH_ON)
        return true;
    if (!is_installed())
        return false;
    bool wants = mep_program_may_load(driver);
    MEP_TRACE(MEP_TRACE_PROVIDER, "the program %s %s",
              wants ? "may use" : "gets no GPUDirect without MEP_GPUDIRECT=1: nothing in it names",
              driver);
    return wants;
}

bool mep_gpu_bus(int ordinal, char *text, int room)
{
    return mep_gpu_runtime.bus(ordinal, text, room);
}

bool mep_gpu_is_supported(void)
{
    return mep_settings.cuda != MEP_SWITCH_OFF && open_driver(0) && is_loaded() &&
           mep_gpu_runtime.has_devices();
}

bool mep_gpu_has_address(const void *address)
{
    return address && needs_driver(address) && mep_gpu_runtime.has_address(address);
}

bool mep_gpu_find(const void *start, size_t bytes, const struct mep_layout *layout,
                  struct mep_gpu_buffer *buffer)
{
    *buffer = (struct mep_gpu_buffer){.start = (char *)start, .layout = layout};
    if (!bytes)
        return false;
    const void *first = (const void *)((uintptr_t)start + (layout ? mep_layout_first(layout) : 0));
    return needs_driver(first) && mep_gpu_runtime.describe(first, buffer);
}

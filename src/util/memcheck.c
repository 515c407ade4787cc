#include "util/memcheck.h"

#include "util/message.h"
#include "util/system.h"
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Without valgrind's header, a build can still tell that it runs, and keep peers from writing. */
#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
enum { HAS_REQUESTS = true };
#define REQUEST(code, first, second)                                                               \
    VALGRIND_DO_CLIENT_REQUEST_EXPR(0, code, first, second, 0, 0, 0)
#define CHANGE_OPTION(option) VALGRIND_CLO_CHANGE(option)
#else
enum { HAS_REQUESTS = false };
#define REQUEST(code, first, second) ignore((uintptr_t)(first), second)
#define CHANGE_OPTION(option) (void)(option)

static int ignore(uintptr_t first, size_t second)
{
    (void)first, (void)second;
    return 0;
}
#endif

/* Memcheck warns of a change to more than twice as much at once. */
enum { PART_BYTES = 128 << 20 };

static int is_preload(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(object->dlpi_name, "/vgpreload_memcheck") != NULL;
}

/* libfabric 1.17, for one, loses some bytes with each connection. */
static void excuse_network_leaks(void)
{
    static const char *const libraries[] = {"libfabric.so", "libucp.so", "libuct.so", "libucs.so"};
    int file = memfd_create("mep-suppressions", MFD_CLOEXEC);
    if (file < 0)
        return;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        dprintf(file, "{\nmep-%s\nMemcheck:Leak\n...\nobj:*/%s*\n}\n", libraries[i], libraries[i]);
    char option[64];
    snprintf(option, sizeof option, "--suppressions=/proc/self/fd/%d", file);
    /* A file that valgrind cannot open would end the process. */
    if (!access(strchr(option, '/'), R_OK))
        CHANGE_OPTION(option);
    close(file);
}

bool mep_memcheck_start(void)
{
    if (!dl_iterate_phdr(is_preload, NULL))
        return false;
    if (!HAS_REQUESTS)
        mep_say("warning: MEP was built without valgrind's headers, so valgrind may report errors "
                "that are none");
    excuse_network_leaks();
    return true;
}

void mep_memcheck_mute(bool muted)
{
    (void)REQUEST(VG_USERREQ__CHANGE_ERR_DISABLEMENT, muted ? 1 : -1, 0);
}

bool mep_memcheck_is_addressable(const void *start, size_t bytes)
{
    return !REQUEST(VG_USERREQ__CHECK_MEM_IS_ADDRESSABLE, start, bytes);
}

void mep_memcheck_define(const void *start, size_t bytes)
{
    (void)REQUEST(VG_USERREQ__MAKE_MEM_DEFINED_IF_ADDRESSABLE, start, bytes);
}

void mep_memcheck_define_mapping(const void *start, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += PART_BYTES)
        (void)REQUEST(VG_USERREQ__MAKE_MEM_DEFINED, (const char *)start + done,
                      mep_min(bytes - done, PART_BYTES));
}

/* Memcheck keeps no state for memory that it takes to be out of bounds, and calls what is read
 * there initialised. That leaves only its complaints to be turned off. */
void mep_memcheck_ignore(const void *start, size_t bytes, bool ignored)
{
    if (!ignored) {
        (void)REQUEST(VG_USERREQ__ENABLE_ADDR_ERROR_REPORTING_IN_RANGE, start, bytes);
        return;
    }
    (void)REQUEST(VG_USERREQ__DISABLE_ADDR_ERROR_REPORTING_IN_RANGE, start, bytes);
    for (size_t done = 0; done < bytes; done += PART_BYTES)
        (void)REQUEST(VG_USERREQ__MAKE_MEM_NOACCESS, (const char *)start + done,
                      mep_min(bytes - done, PART_BYTES));
}

/* GPFS: an aggregator says which range it is about to access, and gives it up afterwards. Left to
 * guess, GPFS grants a token up to the end of the file, which the next aggregator must revoke. */
#include "io/drivers.h"

#include <dlfcn.h>
#include <gpfs_fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

static __typeof__(gpfs_fcntl) *tell_gpfs;

/* Only now, so that one build also runs on hosts without GPFS. */
static void load(void)
{
    void *library = dlopen("libgpfs.so", RTLD_NOW);
    tell_gpfs = library ? dlsym(library, "gpfs_fcntl") : NULL;
}

static void tell(int descriptor, gpfsFcntlHeader_t *header, int bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *header = (gpfsFcntlHeader_t){.totalLength = bytes, .fcntlVersion = GPFS_FCNTL_CURRENT_VERSION};
    if (tell_gpfs)
        tell_gpfs(descriptor, header);
}

static void begin_range(int descriptor, bool writing, int64_t offset, int64_t bytes)
{
    struct {
        gpfsFcntlHeader_t header;
        gpfsAccessRange_t range;
    } hints = {.range = {.structLen = sizeof hints.range,
                         .structType = GPFS_ACCESS_RANGE,
                         .start = offset,
                         .length = bytes,
                         .isWrite = writing}};
    tell(descriptor, &hints.header, sizeof hints);
}

/* A hint that stayed would slow the rank's accesses elsewhere. */
static void end_range(int descriptor, int64_t offset, int64_t bytes)
{
    struct {
        gpfsFcntlHeader_t header;
        gpfsFreeRange_t range;
        gpfsCancelHints_t cancel;
    } hints = {.range = {.structLen = sizeof hints.range,
                         .structType = GPFS_FREE_RANGE,
                         .start = offset,
                         .length = bytes},
               .cancel = {.structLen = sizeof hints.cancel, .structType = GPFS_CANCEL_HINTS}};
    tell(descriptor, &hints.header, sizeof hints);
}

/* Tokens are for whole blocks, whatever disks hold them. */
static bool get_striping(int descriptor, struct mep_striping *striping)
{
    struct stat status;
    if (fstat(descriptor, &status) || status.st_blksize <= 0)
        return false;
    striping->unit_bytes = status.st_blksize;
    return true;
}

const struct mep_file_driver mep_gpfs_driver = {.name = "gpfs",
                                                .magic = GPFS_SUPER_MAGIC,
                                                .get_striping = get_striping,
                                                .begin_range = begin_range,
                                                .end_range = end_range};

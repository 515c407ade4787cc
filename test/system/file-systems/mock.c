/* Preloaded, it passes every file system off as Lustre or GPFS, as MOCK_FS says. It follows their
 * clients' rules, and aborts a caller that breaks one. Layouts are files in MOCK_DIRECTORY, and the
 * hints to GPFS are lines in the file "hints" there. It is libgpfs.so too. */
#include <dlfcn.h>
#include <errno.h>
#include <gpfs_fcntl.h>
#include <limits.h>
#include <linux/lustre/lustre_user.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

enum { SERVERS = 12, BYTES_PER_SERVER = 24, DEFAULT_UNIT = 1 << 20, DEFAULT_COUNT = 2 };

static void require(bool condition, const char *rule)
{
    if (condition)
        return;
    fprintf(stderr, "mock: %s\n", rule);
    abort();
}

static bool is_lustre(void)
{
    return !strcmp(getenv("MOCK_FS") ?: "", "lustre");
}

static int disguise(int result, struct statfs *system)
{
    system->f_type = is_lustre() ? LL_SUPER_MAGIC : GPFS_SUPER_MAGIC;
    return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int statfs(const char *path, struct statfs *system)
{
    return disguise(REAL(statfs)(path, system), system);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int fstatfs(int descriptor, struct statfs *system)
{
    return disguise(REAL(fstatfs)(descriptor, system), system);
}

static void name_layout(int descriptor, char path[PATH_MAX])
{
    struct stat status;
    require(!fstat(descriptor, &status), "the descriptor is not open");
    snprintf(path, PATH_MAX, "%s/layout-%lu", getenv("MOCK_DIRECTORY"), status.st_ino);
}

/* Only a file that was opened with O_LOV_DELAY_CREATE, and by nobody else since, can get a layout.
 */
static _Thread_local int delayed = -1;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(arguments, int) : 0;
    va_end(arguments);
    bool is_new = flags & O_CREAT && access(path, F_OK);
    int descriptor = REAL(open)(path, flags, mode);
    if (descriptor < 0)
        return -1;
    if (is_new) {
        char stale[PATH_MAX];
        name_layout(descriptor, stale);
        unlink(stale);
    }
    delayed = is_new && (flags & O_LOV_DELAY_CREATE) == O_LOV_DELAY_CREATE ? descriptor : -1;
    return descriptor;
}

static int set_layout(int descriptor, struct lov_user_md layout)
{
    char path[PATH_MAX];
    require(layout.lmm_magic == LOV_USER_MAGIC_V1, "the layout has no magic number");
    if (descriptor != delayed)
        return EEXIST;
    if (layout.lmm_stripe_size % LOV_MIN_STRIPE_SIZE ||
        (layout.lmm_stripe_offset >= SERVERS && layout.lmm_stripe_offset != UINT16_MAX))
        return EINVAL;
    layout.lmm_stripe_size = layout.lmm_stripe_size ?: DEFAULT_UNIT;
    layout.lmm_stripe_count =
        layout.lmm_stripe_count > SERVERS ? SERVERS : layout.lmm_stripe_count ?: DEFAULT_COUNT;
    name_layout(descriptor, path);
    FILE *stream = fopen(path, "w");
    require(stream && fwrite(&layout, sizeof layout, 1, stream) && !fclose(stream), path);
    return 0;
}

static int get_layout(int descriptor, struct lov_user_md *answer)
{
    char path[PATH_MAX];
    struct lov_user_md layout = {.lmm_magic = LOV_USER_MAGIC_V1,
                                 .lmm_stripe_size = DEFAULT_UNIT,
                                 .lmm_stripe_count = DEFAULT_COUNT};
    require(answer->lmm_magic == LOV_USER_MAGIC_V1, "the question has no magic number");
    name_layout(descriptor, path);
    FILE *stream = fopen(path, "r");
    require(!stream || (fread(&layout, sizeof layout, 1, stream) && !fclose(stream)), path);
    if (answer->lmm_stripe_count < layout.lmm_stripe_count)
        return EOVERFLOW;
    memset(answer + 1, 0xff, (size_t)layout.lmm_stripe_count * BYTES_PER_SERVER);
    *answer = layout;
    return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int ioctl(int descriptor, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    struct lov_user_md *layout = va_arg(arguments, void *);
    va_end(arguments);
    if (!is_lustre() || (request != LL_IOC_LOV_SETSTRIPE && request != LL_IOC_LOV_GETSTRIPE))
        return REAL(ioctl)(descriptor, request, layout);
    errno = request == LL_IOC_LOV_SETSTRIPE ? set_layout(descriptor, *layout)
                                            : get_layout(descriptor, layout);
    return errno ? -1 : 0;
}

int gpfs_fcntl(int descriptor, void *hints)
{
    char path[PATH_MAX];
    const gpfsFcntlHeader_t *header = hints;
    require(!is_lustre() && fcntl(descriptor, F_GETFD) >= 0, "the file is not GPFS's");
    require(header->fcntlVersion == GPFS_FCNTL_CURRENT_VERSION && !header->fcntlReserved,
            "the header is wrong");
    snprintf(path, sizeof path, "%s/hints", getenv("MOCK_DIRECTORY"));
    FILE *log = fopen(path, "a");
    require(log, path);
    int at = sizeof *header;
    while (at < header->totalLength) {
        const gpfsAccessRange_t *hint = (const void *)((const char *)hints + at);
        if (hint->structType == GPFS_ACCESS_RANGE && hint->structLen == sizeof *hint)
            fprintf(log, "%s %lld %lld\n", hint->isWrite ? "write" : "read", hint->start,
                    hint->length);
        else if (hint->structType == GPFS_FREE_RANGE && hint->structLen == sizeof(gpfsFreeRange_t))
            fprintf(log, "free %lld %lld\n", hint->start, hint->length);
        else if (hint->structType == GPFS_CANCEL_HINTS &&
                 hint->structLen == sizeof(gpfsCancelHints_t))
            fprintf(log, "cancel\n");
        else
            require(false, "a hint is ill-formed");
        at += hint->structLen;
    }
    require(at == header->totalLength, "the hints' lengths do not add up");
    return fclose(log);
}

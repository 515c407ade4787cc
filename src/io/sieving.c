#include "io/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Each side sets its own before it looks for the other's, so that one of them gives way. */
enum marker { WRITES_UNLOCKED, SIEVES, MARKERS };
enum { ZFS_MAGIC = 0x2fc12fc1, PAUSE_US = 100 };

static bool is_local(const struct statfs *system)
{
    static const unsigned kinds[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
                                     TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, ZFS_MAGIC};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if ((unsigned)system->f_type == kinds[i])
            return true;
    }
    return false;
}

void mep_sieving_open(MPI_File file)
{
    struct stat status;
    struct statfs system;
    /* Another link may lie in another directory. */
    if (file->mode & MPI_MODE_RDONLY || fstat(file->descriptor, &status) || status.st_nlink != 1 ||
        fstatfs(file->descriptor, &system) || !is_local(&system))
        return;
    char *path = realpath(file->name, NULL);
    file->markers.directory = path ? dirname(path) : NULL;
    file->markers.offset = (long long)(status.st_ino % (INT64_MAX / MARKERS)) * MARKERS;
}

/* Returns the descriptor that holds it plus one, or 0. */
static int set(const struct mep_markers *markers, enum marker marker)
{
    int held = markers->directory ? open(markers->directory, O_RDONLY | O_CLOEXEC) : -1;
    if (held < 0 || !mep_lock_range(held, F_RDLCK, markers->offset + marker, 1))
        return held + 1;
    close(held);
    return 0;
}

static bool finds(const struct mep_markers *markers, int held, enum marker marker)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = markers->offset + marker, .l_len = 1};
    return !fcntl(held - 1, F_OFD_GETLK, &range) && range.l_type != F_UNLCK;
}

void mep_sieving_end(int marker)
{
    if (!marker)
        return;
    /* A child that was forked meanwhile would keep the lock. */
    mep_lock_range(marker - 1, F_UNLCK, 0, 0);
    close(marker - 1);
}

void mep_sieving_close(MPI_File file)
{
    mep_sieving_end(file->markers.held);
    free(file->markers.directory);
}

/* On NFS every access takes a lock, and in the other two cases the user vouches for the file. */
static bool needs_no_marker(MPI_File file)
{
    return file->on_nfs || file->mode & MPI_MODE_UNIQUE_OPEN ||
           file->hints.sieving[true] == MEP_ENABLE;
}

bool mep_sieving_is_on(MPI_File file, bool writing)
{
    return file->hints.sieving[writing] != MEP_DISABLE &&
           (!writing || (file->view.any_has_gaps && (file->has_markers || needs_no_marker(file))));
}

bool mep_sieving_update(MPI_File file)
{
    struct mep_markers *markers = &file->markers;
    bool wanted =
        !(file->mode & MPI_MODE_RDONLY) && !file->on_nfs && !mep_sieving_is_on(file, true);
    if (wanted == markers->wanted)
        return false;
    markers->wanted = wanted;
    mep_sieving_end(markers->held);
    markers->held = wanted && !file->rank ? set(markers, WRITES_UNLOCKED) : 0;
    while (markers->held && finds(markers, markers->held, SIEVES))
        usleep(PAUSE_US);
    return true;
}

bool mep_sieving_begin(MPI_File file, int *marker)
{
    *marker = set(&file->markers, SIEVES);
    if (*marker && !finds(&file->markers, *marker, WRITES_UNLOCKED))
        return true;
    bool may = !*marker && needs_no_marker(file);
    mep_sieving_end(*marker);
    *marker = 0;
    return may;
}

#include "io/drivers.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/vfs.h>

const struct mep_file_driver *const mep_file_drivers[] = {
#ifdef MEP_HAS_LUSTRE
    &mep_lustre_driver,
#endif
#ifdef MEP_HAS_GPFS
    &mep_gpfs_driver,
#endif
    NULL,
};

const struct mep_file_driver *mep_file_driver_of(uint32_t magic)
{
    const struct mep_file_driver *const *driver = mep_file_drivers;
    while (*driver && (*driver)->magic != magic)
        driver++;
    return *driver;
}

const struct mep_file_driver *mep_file_driver_for(const char *name)
{
    char path[PATH_MAX];
    struct statfs system;
    if (snprintf(path, sizeof path, "%s", name) >= PATH_MAX || statfs(dirname(path), &system))
        return NULL;
    return mep_file_driver_of((uint32_t)system.f_type);
}

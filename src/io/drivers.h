/* What MPI-IO asks of a parallel file system besides POSIX. All data moves by the same reads and
 * writes on every file system, so a driver's failure costs only speed. Any thread may call. */
#ifndef MEP_IO_DRIVERS_H
#define MEP_IO_DRIVERS_H

#include <stdbool.h>
#include <stdint.h>

enum { MEP_UNSAID = -2 };

/* How a file is dealt out to servers. A member is MEP_UNSAID if it is not known, or not wished. */
struct mep_striping {
    int64_t unit_bytes;
    int64_t servers;      /* -1 for all */
    int64_t first_server; /* -1 for any */
};

/* A function is NULL if the file system has no such thing. */
struct mep_file_driver {
    const char *name;
    uint32_t magic; /* as statfs gives it */
    /* Makes a file that does not exist, and returns whether it did. */
    bool (*create)(const char *name, struct mep_striping wish);
    /* Returns false if the file system does not tell. */
    bool (*get_striping)(int descriptor, struct mep_striping *striping);
    /* Around an aggregator's access to a range that no other rank touches meanwhile. */
    void (*begin_range)(int descriptor, bool writing, int64_t offset, int64_t bytes);
    void (*end_range)(int descriptor, int64_t offset, int64_t bytes);
};

extern const struct mep_file_driver mep_lustre_driver, mep_gpfs_driver;
/* Those that configure has chosen, and then NULL. */
extern const struct mep_file_driver *const mep_file_drivers[];

/* The first is for a file that need not exist. Both return NULL if POSIX is all there is. */
const struct mep_file_driver *mep_file_driver_for(const char *name);
const struct mep_file_driver *mep_file_driver_of(uint32_t magic);

#endif

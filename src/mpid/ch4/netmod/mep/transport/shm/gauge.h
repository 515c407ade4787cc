/* Measures whether two ranks are far apart, which decides on streaming stores for messages and
 * collectives alike. A guest's topology does not tell, and its host may move it at any time.
 *
 * One rank sets a gauge: it writes some lines into its cache, and streams as many to memory. The
 * other then times how long each kind takes to load. They are far apart if the cache is not much
 * faster. Streaming then costs a reader nothing, and spares the writer from fetching its lines
 * back. A reading only chooses a way to copy, so nothing need order it. */
#ifndef MEP_SHM_GAUGE_H
#define MEP_SHM_GAUGE_H

#include "transport/shm/format.h"

/* Up to this length, the fence after streaming stores costs more than they save. */
enum { MEP_UNSTREAMED_BYTES = 8 << 10 };

/* When to set a gauge next. Zeroed, it is due. */
struct mep_gauge_pace {
    size_t bytes_left;
    uint64_t due_ns;
};

/* What the reader of a gauge makes of it. Zeroed, it says near. */
struct mep_distance {
    uint64_t cache_ns, memory_ns; /* the last reading */
    bool is_far;
};

/* Counts `bytes` that are about to move, and says whether to set the gauge first. */
bool mep_gauge_is_due(struct mep_gauge_pace *pace, size_t bytes);
void mep_gauge_set(struct mep_gauge *gauge);
/* Once after each setting, and soon. */
void mep_gauge_read(const struct mep_gauge *gauge, struct mep_distance *distance);

void mep_distance_learn(struct mep_distance *distance, uint64_t cache_ns, uint64_t memory_ns);

#endif

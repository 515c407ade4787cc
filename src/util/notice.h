/* Tells the user, once for the whole job, that it has taken a worse path.
 *
 * The ranks on the node of rank 0 share a word that says what has been told, and so tell at once.
 * Other nodes have no such thing: their notices are held until rank 0 collects them. Any thread may
 * call mep_notice. */
#ifndef MEP_NOTICE_H
#define MEP_NOTICE_H

#include <stdatomic.h>
#include <stdint.h>

enum mep_notice {
    MEP_NOTICE_CMA,
    MEP_NOTICE_SHARED_MEMORY,
    MEP_NOTICE_DESCRIPTORS,
    MEP_NOTICE_ADDRESS_SPACE,
    MEP_NOTICE_FILE_SIZE,
    MEP_NOTICE_NO_THREAD,
    MEP_NOTICE_PORT_REFUSED,
    MEP_NOTICE_LOCKED_MEMORY,
    MEP_NOTICE_LOCKED_PORTS,
    MEP_NOTICES
};

/* `told` is NULL on other nodes than that of rank 0. */
void mep_notice_setup(uint32_t rank, _Atomic uint32_t *told);

void mep_notice(enum mep_notice notice);

/* The set that this rank holds, and what rank 0 does with each rank's. */
uint32_t mep_notices_held(void);
void mep_notices_tell(uint32_t notices, uint32_t rank);

/* For rank 0, if it has said as much in other words. */
void mep_notice_waive(enum mep_notice notice);

#endif

/* Partitioned communication: a send and a receive that match once, and then move one message in
 * each round, in parts.
 *
 *   OFFER   once: a message in a context of its own, so that pairs match in the order of their
 *           initialisation
 *   CLEAR   the receiver has started a round
 *   RUN     adjacent partitions of the sender's, with their data. If that is long, has gaps or is
 * on a GPU, an ordinary message follows, which so finds its receive posted.
 *
 * Nothing leaves before CLEAR, so a receiver keeps no data of its own. The caller holds the
 * endpoint's lock, except where a function says otherwise. */
#ifndef MEP_P2P_PARTITION_H
#define MEP_P2P_PARTITION_H

#include "engine/endpoint.h"

/* What both sides have. The caller provides it, and sets the fields up to `done`. */
struct mep_partitions {
    struct mep_endpoint *endpoint;
    struct mep_span buffer;
    uint32_t count; /* at least 1 */
    /* Only for a buffer with gaps, of which a partition has whole elements. */
    size_t element_bytes;
    ptrdiff_t extent;
    void (*done)(struct mep_partitions *partitions); /* a round has ended */

    size_t total; /* of a receive, once a round has ended: the length of the message */
};

/* The elements from byte `offset` of the message on, which begins one. */
static inline struct mep_span mep_partitions_span(const struct mep_partitions *partitions,
                                                  size_t offset, size_t bytes)
{
    struct mep_span buffer = partitions->buffer;
    ptrdiff_t distance = buffer.layout
                             ? (ptrdiff_t)(offset / partitions->element_bytes) * partitions->extent
                             : (ptrdiff_t)offset;
    /* The buffer may be MPI_BOTTOM. */
    return (struct mep_span){(char *)((uintptr_t)buffer.start + (uintptr_t)distance), bytes,
                             buffer.layout};
}

/* Of the message that follows a RUN. No two open handles have the same lower half. */
static inline struct mep_key mep_run_key(const struct mep_control *run)
{
    return (struct mep_key){MEP_RUN_CONTEXT, (int32_t)(run->sender_op & INT32_MAX),
                            run->header.tag & INT32_MAX};
}

/* partition_send.c. With no `conn`, it only keeps track of what is ready. NULL if out of memory. */
struct mep_psend *mep_psend_create(struct mep_partitions *partitions, struct mep_conn *conn,
                                   struct mep_key key);
/* For these two no round is under way, and the caller holds no lock. */
void mep_psend_start(struct mep_psend *send);
void mep_psend_free(struct mep_psend *send);

/* Any number of threads may call these three at once, with no lock. A thread marks partitions that
 * are not ready yet, and then has them sent. Marking returns false for one that was. */
bool mep_psend_is_ready(const struct mep_psend *send, uint32_t partition);
bool mep_psend_mark(struct mep_psend *send, uint32_t partition);
void mep_psend_push(struct mep_psend *send, uint32_t marked);

void mep_psend_cleared(struct mep_conn *conn, const struct mep_control *packet);

/* partition_receive.c. The key has no wildcard. NULL if out of memory. */
struct mep_precv *mep_precv_create(struct mep_partitions *partitions, uint32_t peer,
                                   struct mep_key key);
/* For these two no round is under way, and the caller holds no lock. */
void mep_precv_start(struct mep_precv *receive);
void mep_precv_free(struct mep_precv *receive);

/* It needs no lock. Of a partition that the message does not fill, only the round's end tells. */
bool mep_precv_has_arrived(const struct mep_precv *receive, uint32_t partition);

void mep_precv_run_arrived(struct mep_conn *conn, const struct mep_control *packet, size_t bytes);

/* A receive that is freed before it has matched keeps its place in the order. This drops those of
 * the contexts that nobody can send on, or with NULL all. */
void mep_precv_sweep(struct mep_endpoint *endpoint, bool (*is_past)(uint32_t context));

#endif

/* Lock-free rings of packets, with one reader, and one writer (a lane) or many (an inbox).
 *
 * Positions count bytes and only grow. The reader polls the line at its position for the stamp
 * that belongs there, so a short packet costs one cache-line transfer.
 *
 * The user's data may look like the stamp that its line will expect on the next lap, and must then
 * be scrubbed. The reader does so as it frees a record, but a pass over a long one takes half as
 * long as copying it. A lane's writer knows which line the reader will poll next, so after a long
 * record it scrubs just that one, for a lap.
 *
 * test/model/lane.pml is their model. */
#ifndef MEP_SHM_RING_H
#define MEP_SHM_RING_H

#include "transport/shm/format.h"

struct mep_writer {
    struct mep_ring *ring;
    uint64_t position;       /* of the record reserved last, until it is committed */
    uint64_t limit;          /* where the ring was full when we last looked */
    uint64_t unscrubbed_end; /* lines before this may hold what the reader has not scrubbed */
    bool in_lane;
};

struct mep_reader {
    struct mep_ring *ring;
    uint64_t position;
    bool in_lane;
};

MEP_INLINE uint32_t mep_ring_stamp(uint64_t position)
{
    return (uint32_t)(position / MEP_LINE_BYTES) + 1;
}

MEP_INLINE struct mep_ring_record *mep_ring_at(struct mep_ring *ring, uint64_t position)
{
    return (struct mep_ring_record *)(void *)&ring->lines[position % MEP_RING_BYTES];
}

MEP_INLINE size_t mep_ring_span(size_t packet_bytes)
{
    return mep_round_up(sizeof(struct mep_ring_record) + packet_bytes, MEP_LINE_BYTES);
}

/* Checking is cheaper than clearing a line, which the other side would have to fetch back. */
MEP_INLINE void mep_ring_scrub(struct mep_ring *ring, uint64_t position)
{
    _Atomic uint32_t *word = &mep_ring_at(ring, position)->stamp;
    uint32_t stamp = mep_ring_stamp(position);
    if (MEP_UNLIKELY(atomic_load_explicit(word, memory_order_relaxed) == stamp))
        atomic_store_explicit(word, ~stamp, memory_order_relaxed);
}

/* For a lane that has been read to its end, whoever wrote it. */
static inline struct mep_writer mep_lane_writer(struct mep_ring *ring)
{
    uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
    return (struct mep_writer){.ring = ring,
                               .position = tail,
                               .unscrubbed_end = tail ? tail + MEP_RING_BYTES : 0,
                               .in_lane = true};
}

MEP_INLINE bool mep_writer_fits(struct mep_writer *writer, uint64_t end)
{
    if (MEP_LIKELY(end <= writer->limit))
        return true;
    /* The reader writes tail, so look only when the ring seems full. Acquire, paired with the
     * release in mep_reader_release: it has read what we are about to overwrite. */
    writer->limit =
        atomic_load_explicit(&writer->ring->tail, memory_order_acquire) + MEP_RING_BYTES;
    return end <= writer->limit;
}

/* These two return room for a packet, or NULL if the ring is full. */
MEP_INLINE void *mep_lane_reserve(struct mep_writer *writer, size_t bytes)
{
    if (!mep_writer_fits(writer, writer->position + mep_ring_span(bytes)))
        return NULL;
    return mep_ring_at(writer->ring, writer->position)->packet;
}

static inline void *mep_inbox_reserve(struct mep_writer *writer, size_t bytes)
{
    struct mep_ring *ring = writer->ring;
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    do {
        if (!mep_writer_fits(writer, head + mep_ring_span(bytes)))
            return NULL;
    } while (!atomic_compare_exchange_weak_explicit(&ring->head, &head, head + mep_ring_span(bytes),
                                                    memory_order_relaxed, memory_order_relaxed));
    writer->position = head;
    return mep_ring_at(ring, head)->packet;
}

MEP_INLINE void mep_writer_commit(struct mep_writer *writer, size_t bytes, uint16_t sender)
{
    uint64_t position = writer->position, end = position + mep_ring_span(bytes);
    if (MEP_UNLIKELY(end - position > MEP_SCRUBBED_BYTES) && writer->in_lane)
        writer->unscrubbed_end = end + MEP_RING_BYTES;
    /* In a full ring that line starts the oldest record, and stays as it is. */
    if (MEP_UNLIKELY(end < writer->unscrubbed_end)) {
        mep_ring_scrub(writer->ring, end);
        __builtin_prefetch(mep_ring_at(writer->ring, end + MEP_LINE_BYTES));
    }
    struct mep_ring_record *record = mep_ring_at(writer->ring, position);
    record->bytes = (uint16_t)bytes;
    record->sender = sender;
    /* Release, paired with the acquire in mep_ring_record: who sees the stamp sees the packet. */
    atomic_store_explicit(&record->stamp, mep_ring_stamp(position), memory_order_release);
    writer->position = end;
}

/* The record at a position, or NULL if it has not been committed. */
MEP_INLINE struct mep_ring_record *mep_ring_record(struct mep_ring *ring, uint64_t position)
{
    struct mep_ring_record *record = mep_ring_at(ring, position);
    uint32_t stamp = atomic_load_explicit(&record->stamp, memory_order_acquire);
    return stamp == mep_ring_stamp(position) ? record : NULL;
}

/* Frees the record at the reader's position, which holds a packet of `bytes`. */
MEP_INLINE void mep_reader_release(struct mep_reader *reader, size_t bytes)
{
    struct mep_ring *ring = reader->ring;
    uint64_t end = reader->position + mep_ring_span(bytes);
    if (end - reader->position <= MEP_SCRUBBED_BYTES || !reader->in_lane) {
        for (uint64_t line = reader->position + MEP_LINE_BYTES; line < end; line += MEP_LINE_BYTES)
            mep_ring_scrub(ring, line + MEP_RING_BYTES);
    }
    reader->position = end;
    atomic_store_explicit(&ring->tail, end, memory_order_release);
}

/* Whether the reader has something to read. Any thread may ask; the answer is only a hint. */
static inline bool mep_ring_has_news(struct mep_ring *ring)
{
    return mep_ring_record(ring, atomic_load_explicit(&ring->tail, memory_order_relaxed)) != NULL;
}

#endif

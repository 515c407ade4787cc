/* Buffers in which blocks follow each other, so that many can travel as one message. */
#include "coll/algorithms/algorithms.h"

struct packing {
    enum mep_step_kind kind;
    const struct mep_node_map *map;
    struct mep_blocks blocks;
    int skipped;
    char *packed;
};

static void copy_blocks(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct packing *self = argument;
    size_t offset = 0;
    (void)schedule;
    (void)turn;
    for (unsigned place = 0; place < self->map->rank_count; place++) {
        unsigned rank = mep_node_map_rank(self->map, 0, place);
        struct mep_span block = mep_block(&self->blocks, rank);
        bool copies = block.bytes && (int)rank != self->skipped;
        if (copies && self->kind == MEP_STEP_PACK)
            mep_block_read(block, 0, self->packed + offset, block.bytes);
        else if (copies)
            mep_block_write(block, 0, self->packed + offset, block.bytes);
        offset += block.bytes;
    }
}

void mep_schedule_pack_blocks(struct mep_schedule *schedule, enum mep_step_kind kind,
                              const struct mep_node_map *map, const struct mep_blocks *blocks,
                              int skipped, char *packed)
{
    struct packing self = {kind, map, *blocks, skipped, packed};
    mep_schedule_defer(schedule, 1, copy_blocks, MEP_KEEP(schedule, &self));
}

bool mep_schedule_room_for(struct mep_schedule *schedule, const struct mep_node_map *map,
                           const struct mep_blocks *blocks, size_t bytes, char **room)
{
    if (map->in_order && mep_blocks_are_packed(blocks, map->rank_count, room))
        return true;
    *room = mep_schedule_take(schedule, bytes);
    return false;
}

struct mep_span mep_schedule_lay_out(struct mep_schedule *schedule, struct mep_span spans[],
                                     unsigned count)
{
    size_t bytes = 0;
    for (unsigned i = 0; i < count; i++)
        bytes += spans[i].bytes;
    char *room = mep_schedule_take(schedule, bytes), *next = room;
    for (unsigned i = 0; i < count; next += spans[i++].bytes)
        spans[i] = mep_bytes_at(next, 0, spans[i].bytes);
    return mep_bytes_at(room, 0, bytes);
}

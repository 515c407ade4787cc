/* The allgather on a wide node, in which a block enters each group of the hierarchy once.
 *
 * Before a level, every member has the blocks of its own part. Members with the same coordinates
 * below then exchange a share of those each, and pass the shares on down the levels of their part.
 * For that the blocks count as one vector, in the order of the hierarchy. */
#include "coll/algorithms/algorithms.h"

/* Of a part, at a time. It stays in the caches on its way down. */
enum { SEGMENT_BYTES = 512 << 10 };

struct allgather {
    const struct mep_topology *topology;
    struct mep_blocks blocks;
    const size_t *offsets; /* in the vector: by position, and one more */
    bool is_direct;        /* the blocks lie as that vector, from here: */
    char *vector;
    unsigned level, coordinates[MEP_MAX_LEVELS];
};

/* Some bytes of the vector. */
struct segment {
    unsigned position; /* none before this one has any of them */
    size_t offset;
    struct mep_span data;
};

static size_t share_bound(size_t bytes, size_t count, size_t index)
{
    return count && index < count ? bytes / MEP_LINE_BYTES * index / count * MEP_LINE_BYTES : bytes;
}

/* One of `count` about equal shares. Any further one is empty. */
static struct mep_span share_of(struct mep_span whole, size_t count, size_t index)
{
    size_t start = share_bound(whole.bytes, count, index);
    return mep_bytes_at(whole.start, start, share_bound(whole.bytes, count, index + 1) - start);
}

/* What a member with that coordinate takes on of its group's `whole`. */
static struct mep_span share_at(const struct allgather *self, unsigned level, struct mep_span whole,
                                unsigned coordinate)
{
    size_t most = whole.bytes / MEP_LEAST_PIECE_BYTES;
    return share_of(whole,
                    mep_min(most ? most : 1, self->topology->hierarchy->levels[level].fewest),
                    coordinate);
}

static struct mep_span own_share(const struct allgather *self, unsigned level,
                                 struct mep_span whole)
{
    for (unsigned below = 0; below < level; below++)
        whole = share_at(self, below, whole, self->coordinates[below]);
    return whole;
}

static size_t part_offset(const struct allgather *self, unsigned part)
{
    return self->offsets[mep_hierarchy_start(self->topology->hierarchy, self->level, part)];
}

static size_t part_bytes(const struct allgather *self, unsigned part)
{
    return part_offset(self, part + 1) - part_offset(self, part);
}

static struct segment segment_of(struct mep_schedule *schedule, const struct allgather *self,
                                 unsigned part, size_t turn)
{
    struct mep_span whole = mep_bytes_at(NULL, part_offset(self, part), part_bytes(self, part));
    struct mep_span data = share_of(whole, mep_part_count(whole.bytes, SEGMENT_BYTES), turn);
    size_t offset = (uintptr_t)data.start;
    data.start = self->is_direct ? mep_shifted(self->vector, (ptrdiff_t)offset)
                                 : mep_schedule_take(schedule, data.bytes);
    return (struct segment){mep_hierarchy_start(self->topology->hierarchy, self->level, part),
                            offset, data};
}

/* Copies `data`, which lies in the segment, from or to the blocks. */
static void copy_blocks(struct mep_schedule *schedule, const struct allgather *self,
                        enum mep_step_kind kind, const struct segment *segment,
                        struct mep_span data)
{
    size_t first = segment->offset + ((uintptr_t)data.start - (uintptr_t)segment->data.start);
    for (size_t done = 0, position = segment->position; !self->is_direct && done < data.bytes;
         position++) {
        size_t bytes = mep_part_of(self->offsets[position + 1], first + done, data.bytes - done);
        mep_schedule_pack(
            schedule, kind, mep_block(&self->blocks, self->topology->hierarchy->order[position]),
            first + done - self->offsets[position], mep_bytes_at(data.start, done, bytes));
        done += bytes;
    }
}

/* Among the own group of a level. The cores of level 0 share a cache, so streaming stores would not
 * help them. */
static void exchange(struct mep_schedule *schedule, const struct allgather *self, unsigned level,
                     const struct mep_span shares[MEP_GROUP_MEMBERS])
{
    const struct mep_group *group = &self->topology->levels[level].group;
    struct mep_move move = {MEP_EVERYONE, MEP_EVERYONE, .in_place = true,
                            .out.unit = shares[group->self], .in.spans = shares};
    size_t longest = mep_blocks_longest(&move.in, group->count, group->count);
    if (!longest) {
        mep_schedule_skip(schedule);
        return;
    }
    size_t bytes = group->count * sizeof *shares;
    move.in.spans = memcpy(mep_schedule_take(schedule, bytes), shares, bytes);
    mep_schedule_group_move(schedule, group, &move,
                            level && longest >= MEP_LEAST_PIECE_BYTES ? MEP_ADAPTIVE : MEP_SHM);
}

static void pass_down(struct mep_schedule *schedule, const struct allgather *self,
                      const struct segment *segment)
{
    for (unsigned level = self->level; level-- > 0;) {
        struct mep_span shares[MEP_GROUP_MEMBERS], whole = own_share(self, level, segment->data);
        for (unsigned i = 0; i < MEP_GROUP_MEMBERS; i++)
            shares[i] = share_at(self, level, whole, i);
        exchange(schedule, self, level, shares);
    }
    copy_blocks(schedule, self, MEP_STEP_UNPACK, segment, segment->data);
}

/* Members of smaller groups go on with empty segments, to make as many calls as the others. */
static void add_segments(struct mep_schedule *schedule, const void *argument, size_t turn)
{
    const struct allgather *self = argument;
    const struct mep_hierarchy *hierarchy = self->topology->hierarchy;
    const struct mep_level *level = &hierarchy->levels[self->level];
    const unsigned *firsts =
        &level->firsts[mep_hierarchy_group(hierarchy, self->topology->members.self, self->level)];
    struct segment segments[MEP_GROUP_MEMBERS] = {0};
    struct mep_span shares[MEP_GROUP_MEMBERS] = {0};
    for (unsigned i = 0; i < firsts[1] - firsts[0]; i++) {
        segments[i] = segment_of(schedule, self, firsts[0] + i, turn);
        shares[i] = own_share(self, self->level, segments[i].data);
    }
    unsigned own = self->coordinates[self->level];
    copy_blocks(schedule, self, MEP_STEP_PACK, &segments[own], shares[own]);
    exchange(schedule, self, self->level, shares);
    for (unsigned distance = 1; distance < level->most; distance++)
        pass_down(schedule, self, &segments[mep_ring_after(own, distance, level->most)]);
}

static void add_level(struct mep_schedule *schedule, const struct allgather *self)
{
    size_t longest = 0;
    for (unsigned part = 0; part < self->topology->hierarchy->levels[self->level - 1].count; part++)
        longest = part_bytes(self, part) > longest ? part_bytes(self, part) : longest;
    mep_schedule_repeat(schedule, mep_part_count(longest, SEGMENT_BYTES), add_segments,
                        MEP_KEEP(schedule, self));
}

void mep_schedule_allgather_levels(struct mep_schedule *schedule,
                                   const struct mep_topology *topology, const struct mep_move *move)
{
    const struct mep_hierarchy *hierarchy = topology->hierarchy;
    const struct mep_group *group = &topology->levels[0].group;
    struct mep_span *near = mep_schedule_take(schedule, group->count * sizeof *near);
    for (unsigned i = 0; i < group->count; i++)
        near[i] = mep_block(&move->in, mep_group_place(group, i));
    struct mep_move first = *move;
    first.in = (struct mep_blocks){.spans = near};
    mep_schedule_group_move(schedule, group, &first, MEP_SHM);

    size_t *offsets = mep_schedule_take(schedule, (hierarchy->count + 1) * sizeof *offsets);
    offsets[0] = 0;
    for (unsigned i = 0; i < hierarchy->count; i++)
        offsets[i + 1] = offsets[i] + mep_block(&move->in, hierarchy->order[i]).bytes;
    struct allgather self = {topology, move->in, .offsets = offsets};
    self.is_direct =
        hierarchy->in_order && mep_blocks_are_packed(&move->in, hierarchy->count, &self.vector);
    mep_hierarchy_locate(hierarchy, topology->members.self, self.coordinates);
    for (self.level = 1; self.level < hierarchy->level_count; self.level++)
        add_level(schedule, &self);
}

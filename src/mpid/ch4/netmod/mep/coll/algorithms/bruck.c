/* Bruck's alltoall of short blocks of one length. A block is known by how far it has to go in the
 * ring of ranks, and travels in those rounds whose bits that distance has. */
#include "coll/algorithms/algorithms.h"

struct bruck {
    struct mep_group group;
    struct mep_blocks out, in;
    size_t bytes;
    char *held; /* by distance */
    char *sent, *received;
};

/* Returns how many bytes travel in the round. */
static size_t copy_travellers(const struct bruck *self, unsigned bit, bool arrived)
{
    size_t offset = 0;
    for (unsigned distance = bit; distance < self->group.count; distance = (distance + 1) | bit) {
        char *block = self->held + distance * self->bytes;
        mep_copy(arrived ? block : self->sent + offset, arrived ? self->received + offset : block,
                 self->bytes);
        offset += self->bytes;
    }
    return offset;
}

static void add_round(struct mep_schedule *schedule, const void *argument, size_t round)
{
    const struct bruck *self = argument;
    const struct mep_group *group = &self->group;
    unsigned count = group->count, bit = 1U << round;
    for (unsigned distance = 1; !round && distance < count; distance++)
        mep_block_read(mep_block(&self->out, mep_ring_after(group->self, distance, count)), 0,
                       self->held + distance * self->bytes, self->bytes);
    if (round)
        copy_travellers(self, bit / 2, true);
    for (unsigned distance = 1; bit >= count && distance < count; distance++)
        mep_block_write(mep_block(&self->in, mep_ring_before(group->self, distance, count)), 0,
                        self->held + distance * self->bytes, self->bytes);
    if (bit >= count)
        return;
    size_t bytes = copy_travellers(self, bit, false);
    mep_schedule_send(schedule, 0, mep_group_rank(group, mep_ring_after(group->self, bit, count)),
                      mep_bytes_at(self->sent, 0, bytes));
    mep_schedule_receive(schedule, 0,
                         mep_group_rank(group, mep_ring_before(group->self, bit, count)),
                         mep_bytes_at(self->received, 0, bytes));
    mep_schedule_wait(schedule, 0);
}

void mep_schedule_bruck(struct mep_schedule *schedule, const struct mep_group *group,
                        const struct mep_move *move)
{
    size_t bytes = mep_min(move->out.unit.bytes, move->in.unit.bytes);
    if (!bytes)
        return;
    struct bruck self = {*group,
                         move->out,
                         move->in,
                         bytes,
                         mep_schedule_take(schedule, group->count * bytes),
                         mep_schedule_take(schedule, group->count / 2 * bytes),
                         mep_schedule_take(schedule, group->count / 2 * bytes)};
    unsigned rounds = 32 - __builtin_clz(group->count - 1);
    mep_schedule_own_block(schedule, move, group->self);
    mep_schedule_defer(schedule, rounds + 1, add_round, MEP_KEEP(schedule, &self));
}

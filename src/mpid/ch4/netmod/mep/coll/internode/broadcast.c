/* The broadcast between nodes: one rank's plan, carried out segment by segment. */
#include "coll/internode/plan.h"
#include "coll/internode/wire.h"

/* Segments in flight. Half of them are awaited, and half are being sent on. */
enum { WINDOW = 8, AHEAD = WINDOW / 2 };

struct broadcast {
    struct mep_team *team;
    struct mep_bcast_plan plan;
    struct mep_span data;
    bool is_root;
    struct mep_wire *wires; /* for each place in the window, a receive and the sends */
    char *packed;           /* likewise a segment, if the data has gaps */
    int error;
};

static struct mep_wire *wires_of(const struct broadcast *self, size_t segment)
{
    return &self->wires[segment % WINDOW * (1 + self->plan.target_count)];
}

static struct mep_span bytes_of(const struct broadcast *self, size_t segment)
{
    size_t most = self->plan.segment_bytes, offset = segment * most;
    char *start = self->data.layout ? self->packed + segment % WINDOW * most
                                    : mep_shifted(self->data.start, (ptrdiff_t)offset);
    return (struct mep_span){.start = start, .bytes = mep_min(most, self->data.bytes - offset)};
}

static void finish_sends(struct broadcast *self, size_t segment)
{
    for (unsigned i = 0; i < self->plan.target_count; i++)
        mep_wire_finish(self->team, &wires_of(self, segment)[1 + i], &self->error);
}

static void send_on(const struct broadcast *self, size_t segment)
{
    for (unsigned i = 0; i < self->plan.target_count; i++)
        mep_wire_send(self->team, &wires_of(self, segment)[1 + i], self->team->targets[i], 0,
                      bytes_of(self, segment));
}

static void pass_on(struct broadcast *self, size_t segment)
{
    struct mep_team *team = self->team;
    struct mep_span bytes = bytes_of(self, segment);
    size_t offset = segment * self->plan.segment_bytes;
    if (self->plan.source != MEP_NO_RANK)
        mep_wire_finish(team, wires_of(self, segment), &self->error);
    if (self->data.layout && self->is_root)
        mep_block_read(self->data, offset, bytes.start, bytes.bytes);

    /* Other nodes come first, unless the members here have some to serve too. */
    bool sends_first = team->member == self->plan.entry && !self->plan.shared;
    if (sends_first)
        send_on(self, segment);
    if (team->member_count > 1) {
        int error = mep_move_broadcast(&team->node, bytes, self->plan.entry);
        self->error = mep_node_end_call(&team->node, error ? error : self->error);
    }
    if (!sends_first)
        send_on(self, segment);
    if (self->data.layout && !self->is_root)
        mep_block_write(self->data, offset, bytes.start, bytes.bytes);
}

int mep_team_broadcast(struct mep_team *team, struct mep_span data, unsigned root,
                       const struct mep_choice *choice)
{
    struct broadcast self = {.team = team, .data = data, .is_root = team->rank == root};
    self.plan = mep_bcast_plan_for(&team->map, choice, root, team->rank, team->targets);
    size_t most = self.plan.segment_bytes;
    size_t segments = data.bytes > most ? (data.bytes + most - 1) / most : 1;
    size_t window = mep_min(segments, WINDOW), ahead = mep_min(segments - 1, AHEAD);
    size_t wire_bytes = window * (1 + self.plan.target_count) * sizeof(struct mep_wire);
    char *scratch =
        mep_team_scratch(team, wire_bytes + (data.layout ? mep_min(window * most, data.bytes) : 0));
    self.wires = (struct mep_wire *)(void *)scratch;
    self.packed = scratch + wire_bytes;

    for (size_t segment = 0; segment < segments + ahead; segment++) {
        if (segment < segments && segment >= WINDOW)
            finish_sends(&self, segment);
        if (segment < segments && self.plan.source != MEP_NO_RANK)
            mep_wire_receive(team, wires_of(&self, segment), self.plan.source, 0,
                             bytes_of(&self, segment));
        if (segment >= ahead)
            pass_on(&self, segment - ahead);
    }
    for (size_t segment = 0; segment < window; segment++)
        finish_sends(&self, segment);
    return self.error;
}

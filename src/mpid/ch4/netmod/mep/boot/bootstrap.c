#include "boot/bootstrap.h"

#include "util/assertion.h"
#include "util/message.h"
#include "util/system.h"
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A part, in hexadecimal, fits a line of PMI-1 beside the longest key and name of a job. */
enum { KEY_BYTES = 40, PART_BYTES = 320 };

void mep_bootstrap_arrange(struct mep_bootstrap *self, const struct mep_rank_map *mapping,
                           bool shares)
{
    uint32_t member = mep_rank_map_member(mapping, self->rank);
    self->mapping = mapping;
    self->node = mep_rank_map_node(mapping, self->rank);
    self->is_leader = member == 0;
    self->member = shares ? member : 0;
    self->member_count = shares ? mep_rank_map_members(mapping, self->node) : 1;
}

static const char *key_of(const struct mep_bootstrap *self, uint32_t writer, size_t offset,
                          char key[KEY_BYTES])
{
    snprintf(key, KEY_BYTES, "mep-%u-%u-%u", self->rounds, writer, (unsigned)(offset / PART_BYTES));
    return key;
}

void mep_bootstrap_publish(struct mep_bootstrap *self, const void *data, size_t bytes)
{
    char key[KEY_BYTES], text[2 * PART_BYTES + 1];
    self->rounds++;
    for (size_t offset = 0; data && offset < bytes; offset += PART_BYTES) {
        for (size_t i = 0; i < mep_min(bytes - offset, PART_BYTES); i++)
            snprintf(text + 2 * i, sizeof "ff", "%02x", ((const unsigned char *)data)[offset + i]);
        self->store->put(key_of(self, self->rank, offset, key), text);
    }
    self->store->barrier();
}

void mep_bootstrap_read(const struct mep_bootstrap *self, uint32_t writer, void *data, size_t bytes)
{
    char key[KEY_BYTES], text[2 * PART_BYTES + 2];
    for (size_t offset = 0; offset < bytes; offset += PART_BYTES) {
        size_t part = mep_min(bytes - offset, PART_BYTES);
        self->store->get(writer, key_of(self, writer, offset, key), text, sizeof text);
        if (strlen(text) != 2 * part)
            mep_die("ranks %u and %u run different releases of MEP, or the launcher has cut a "
                    "value short",
                    writer, self->rank);
        for (size_t i = 0; i < part; i++)
            ((char *)data)[offset + i] =
                (char)strtol((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    }
}

void mep_bootstrap_broadcast(struct mep_bootstrap *self, void *data, size_t bytes, uint32_t root)
{
    mep_bootstrap_publish(self, root == self->rank ? data : NULL, bytes);
    if (root != self->rank)
        mep_bootstrap_read(self, root, data, bytes);
}

static void post_note(const struct mep_bootstrap *self, const void *value, size_t bytes)
{
    memcpy(self->memory->note(self->member), value, bytes);
    self->memory->barrier();
}

static void reduce_on_node(const struct mep_bootstrap *self, void *value, size_t bytes,
                           mep_merge_fn *merge)
{
    if (self->member_count == 1)
        return;
    post_note(self, value, bytes);
    for (uint32_t member = 0; member < self->member_count; member++)
        merge(value, self->memory->note(member));
    self->memory->barrier();
}

/* A dissemination: after each round, a node has the values of `radix` times as many nodes. */
void mep_bootstrap_reduce(struct mep_bootstrap *self, void *value, size_t bytes,
                          mep_merge_fn *merge)
{
    MEP_ASSERT(bytes <= MEP_NOTE_BYTES);
    alignas(max_align_t) char other[MEP_NOTE_BYTES];
    uint64_t nodes = self->mapping->node_count, radix = self->mapping->size / nodes + 1;
    radix = radix < MEP_FEW_NODES ? MEP_FEW_NODES : radix;
    reduce_on_node(self, value, bytes, merge);
    for (uint64_t known = 1; known < nodes; known *= radix) {
        mep_bootstrap_publish(self, self->is_leader ? value : NULL, bytes);
        for (uint64_t i = 1 + self->member; i < radix && i * known < nodes;
             i += self->member_count) {
            uint32_t node = (self->node + i * known) % nodes;
            mep_bootstrap_read(self, mep_rank_map_rank(self->mapping, node, 0), other, bytes);
            merge(value, other);
        }
        reduce_on_node(self, value, bytes, merge);
    }
}

uint32_t mep_bootstrap_count_alike(struct mep_bootstrap *self, uint64_t key)
{
    uint32_t alike = 0;
    uint64_t other = 0;
    if (self->mapping != self->hosts) {
        uint32_t host = mep_rank_map_node(self->hosts, self->rank);
        mep_bootstrap_publish(self, &key, sizeof key);
        for (uint32_t member = mep_rank_map_member(self->hosts, self->rank); member--;) {
            mep_bootstrap_read(self, mep_rank_map_rank(self->hosts, host, member), &other,
                               sizeof other);
            alike += other == key;
        }
    } else if (self->member_count > 1) {
        post_note(self, &key, sizeof key);
        for (uint32_t member = 0; member < self->member; member++)
            alike += !memcmp(self->memory->note(member), &key, sizeof key);
        self->memory->barrier();
    }
    return alike;
}

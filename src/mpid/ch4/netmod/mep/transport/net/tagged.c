#include "transport/net/tagged.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A cancel costs about two polls. A frame that was not foreseen waits for up to this many. */
enum { WITHHELD_POLLS = 8 };

_Static_assert((uint64_t)MEP_FRAME_GROUPS << MEP_DIGEST_BITS == MEP_FRAME_TAG_BIT, "wire format");

/* For any `digest`, no two words give the same. */
static uint64_t absorb(uint64_t digest, uint64_t word)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    digest = (digest ^ word) * golden;
    digest = (digest ^ digest >> 32) * golden;
    return digest ^ digest >> 29;
}

uint64_t mep_frame_tag(const struct mep_frame *frame, struct mep_key key)
{
    uint64_t connection = absorb(frame->key, frame->sender << 8 | frame->endpoint);
    uint64_t digest = absorb(connection, (uint64_t)frame->sequence << 32 | key.context);
    digest = absorb(digest, (uint64_t)(uint32_t)key.source << 32 | (uint32_t)key.tag);
    return MEP_FRAME_TAG_BIT | (connection % MEP_FRAME_GROUPS) << MEP_DIGEST_BITS |
           (digest & MEP_DIGEST_MASK);
}

static unsigned group_of(const struct mep_net_transfer *frame)
{
    return (frame->tag >> MEP_DIGEST_BITS) % MEP_FRAME_GROUPS;
}

static size_t stride(void)
{
    return mep_round_up(sizeof(struct mep_net_transfer) + MEP_TAGGED_FRAME_BYTES, MEP_LINE_BYTES);
}

static struct mep_net_transfer *catch_all(const struct mep_tagged *tagged, unsigned group)
{
    return (void *)(tagged->catch_alls + group * stride());
}

void mep_tagged_start(struct mep_tagged *tagged, const struct mep_driver *driver, void *device)
{
    *tagged = (struct mep_tagged){.driver = driver,
                                  .device = device,
                                  .catch_alls = mep_alloc_pages(MEP_FRAME_GROUPS * stride()),
                                  .due = (1U << MEP_FRAME_GROUPS) - 1};
    for (unsigned group = 0; group < MEP_FRAME_GROUPS; group++)
        *catch_all(tagged, group) = (struct mep_net_transfer){
            .kind = MEP_POSTED_FRAME,
            .tag = MEP_FRAME_TAG_BIT | (uint64_t)group << MEP_DIGEST_BITS};
}

void mep_tagged_stop(struct mep_tagged *tagged)
{
    for (struct mep_net_transfer *frame = tagged->preposted, *next; frame; frame = next) {
        next = frame->next;
        free(frame);
    }
    if (tagged->catch_alls)
        munmap(tagged->catch_alls, MEP_FRAME_GROUPS * stride());
}

int mep_tagged_post(struct mep_tagged *tagged, bool is_poll)
{
    for (unsigned due = tagged->due; due; due &= due - 1) {
        unsigned group = __builtin_ctz(due);
        if (is_poll && tagged->polls_withheld[group] && --tagged->polls_withheld[group])
            continue;
        int error = tagged->driver->post(tagged->device, catch_all(tagged, group), MEP_NO_ROUTE);
        if (error)
            return error;
        tagged->polls_withheld[group] = 0;
        tagged->due &= ~(1U << group);
        tagged->posted |= 1U << group;
    }
    return 0;
}

int mep_tagged_prepost(struct mep_tagged *tagged, struct mep_net_transfer *frame)
{
    unsigned group = group_of(frame);
    if (tagged->posted & 1U << group)
        tagged->driver->cancel(tagged->device, catch_all(tagged, group));
    tagged->posted &= ~(1U << group);
    /* A count that runs is not renewed, or one busy peer would shut out its group. */
    if (!tagged->polls_withheld[group])
        tagged->polls_withheld[group] = WITHHELD_POLLS;
    int error = tagged->driver->post(tagged->device, frame, MEP_NO_ROUTE);
    if (!error) {
        frame->next = tagged->preposted;
        tagged->preposted = frame;
    }
    return error;
}

bool mep_tagged_collect(struct mep_tagged *tagged, struct mep_net_transfer *frame)
{
    if (frame->kind == MEP_PREPOSTED_FRAME) {
        struct mep_net_transfer **place = &tagged->preposted;
        while (*place != frame)
            place = &(*place)->next;
        *place = frame->next;
        return true;
    }
    tagged->posted &= ~(1U << group_of(frame));
    if (frame->error == -ECANCELED)
        mep_tagged_return(tagged, frame);
    return frame->error != -ECANCELED;
}

void mep_tagged_return(struct mep_tagged *tagged, const struct mep_net_transfer *frame)
{
    tagged->due |= 1U << group_of(frame);
}

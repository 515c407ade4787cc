#include "p2p/contention.h"

enum mep_spread_rule mep_contention_note(struct mep_contention *contention, uint32_t context,
                                         uint32_t peer, int32_t tag, unsigned patience)
{
    static _Thread_local char self;
    if (contention->thread && contention->thread != &self && contention->context == context) {
        contention->turns++;
        contention->other_peers += peer != contention->peer;
        contention->other_tags += tag != contention->tag;
    }
    contention->thread = &self;
    contention->context = context;
    contention->peer = peer;
    contention->tag = tag;
    unsigned turns = contention->turns, peers = contention->other_peers;
    unsigned tags = contention->other_tags;
    if (turns < patience)
        return MEP_SPREAD_NONE;
    contention->turns = contention->other_peers = contention->other_tags = 0;
    /* The peer wins a tie, since it needs no stamps and leaves MPI_ANY_TAG possible. */
    if (2 * peers > turns && peers >= tags)
        return MEP_SPREAD_BY_PEER;
    return 2 * tags > turns ? MEP_SPREAD_BY_TAG : MEP_SPREAD_NONE;
}

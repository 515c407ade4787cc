/* When a connection's queued sends are tried again. The endpoint's lock guards it.
 *
 * One that moves is tried in every poll. Those that have stalled, mostly because their peers do not
 * read, take turns, so that a poll costs the same however many there are. */
#ifndef MEP_P2P_BACKLOG_H
#define MEP_P2P_BACKLOG_H

#include "engine/task.h"

enum { MEP_FUTILE_TRIES = 64, MEP_STALLED_PER_POLL = 4 };

/* A connection's. */
struct mep_backlog {
    struct mep_task task;
    struct mep_list stalled; /* in the endpoint's list, or else zeroed */
    unsigned futile_tries;   /* in a row */
};

/* An endpoint's. */
struct mep_stalled {
    struct mep_task task;
    struct mep_list backlogs;
};

struct mep_conn;

void mep_stalled_init(struct mep_stalled *stalled);
void mep_backlog_init(struct mep_backlog *backlog);

/* One of these follows each try: something is left, or nothing. */
void mep_backlog_keep(struct mep_conn *conn, bool has_moved);
void mep_backlog_end(struct mep_conn *conn);

#endif

#include "p2p/backlog.h"

#include "p2p/send.h"

static void unstall(struct mep_backlog *backlog)
{
    if (!backlog->stalled.next)
        return;
    mep_list_remove(&backlog->stalled);
    backlog->stalled.next = NULL;
}

void mep_backlog_keep(struct mep_conn *conn, bool has_moved)
{
    struct mep_backlog *backlog = &conn->backlog;
    struct mep_endpoint *endpoint = conn->endpoint;
    unstall(backlog);
    if (has_moved || backlog->futile_tries < MEP_FUTILE_TRIES) {
        backlog->futile_tries = has_moved ? 0 : backlog->futile_tries + 1;
        mep_task_post(endpoint, &backlog->task);
        return;
    }
    mep_task_cancel(endpoint, &backlog->task);
    mep_list_append(&endpoint->stalled.backlogs, &backlog->stalled);
    mep_task_post(endpoint, &endpoint->stalled.task);
}

void mep_backlog_end(struct mep_conn *conn)
{
    unstall(&conn->backlog);
    conn->backlog.futile_tries = 0;
    mep_task_cancel(conn->endpoint, &conn->backlog.task);
}

static int try_own(struct mep_task *task)
{
    return mep_send_flush(MEP_CONTAINER(task, struct mep_conn, backlog.task));
}

static int try_stalled(struct mep_task *task)
{
    struct mep_endpoint *endpoint = MEP_CONTAINER(task, struct mep_endpoint, stalled.task);
    struct mep_list *backlogs = &endpoint->stalled.backlogs, *last = backlogs->prev, *tried = NULL;
    int packets = 0;
    for (int i = 0; i < MEP_STALLED_PER_POLL && tried != last && !mep_list_empty(backlogs); i++) {
        tried = backlogs->next;
        packets += mep_send_flush(MEP_CONTAINER(tried, struct mep_conn, backlog.stalled));
    }
    if (!mep_list_empty(backlogs))
        mep_task_post(endpoint, task);
    return packets;
}

void mep_backlog_init(struct mep_backlog *backlog)
{
    backlog->task.run = try_own;
}

void mep_stalled_init(struct mep_stalled *stalled)
{
    stalled->task.run = try_stalled;
    mep_list_init(&stalled->backlogs);
}

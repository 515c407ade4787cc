/* Cells: buffers for long packets, which their receiver keeps for its own next ones.
 *
 * A ring's lines were last read by the other side, and a writer must win each of them back. Those
 * of a cell that it has just read are in its own cache. Where data flows both ways, that saves a
 * third of the time between cores that are far apart.
 *
 * A cell has one holder, and passes on with a notice in the ring. An endpoint that holds none
 * writes to the ring itself, so nobody ever waits for one. */
#include "p2p/damage.h"
#include "p2p/send.h"
#include "transport/shm/conn.h"

/* More go back to their sender, or they would all end up with ranks that only receive. */
enum { KEPT_CELLS = MEP_CELLS + MEP_CELLS / 2 };

static unsigned all_cells(const struct mep_shm_link *link)
{
    return link->base.endpoint->job->segment->member_count * MEP_CELLS;
}

static void push(struct mep_shm_link *link, uint32_t cell)
{
    struct mep_cells *cells = &link->cells;
    if (!cells->held)
        cells->held = mep_alloc(all_cells(link) * sizeof *cells->held);
    if (cells->count == all_cells(link))
        mep_die("a damaged packet came through shared memory: a cell has come twice");
    cells->held[cells->count++] = cell;
}

static void open_own(struct mep_shm_link *link)
{
    const struct mep_endpoint *endpoint = link->base.endpoint;
    const struct mep_segment *segment = endpoint->job->segment;
    link->cells.has_opened = true;
    if (!mep_segment_open_cells(segment, endpoint->index))
        return;
    for (unsigned i = 0; i < MEP_CELLS; i++)
        push(link, segment->self * MEP_CELLS + i);
}

bool mep_cell_is_at_hand(struct mep_shm_link *link)
{
    struct mep_cells *cells = &link->cells;
    if (cells->turns && !cells->count && !cells->has_opened)
        open_own(link);
    return cells->turns && cells->count;
}

uint32_t mep_cell_take(struct mep_shm_link *link)
{
    MEP_ASSERT(link->cells.turns && link->cells.count);
    link->cells.turns--;
    return link->cells.held[--link->cells.count];
}

static void check_cell(const struct mep_shm_conn *conn, uint32_t cell)
{
    mep_require(&conn->base, cell < all_cells(mep_shm_link_of(conn->base.link)),
                "it names no cell");
}

char *mep_cell_packet(const struct mep_shm_conn *conn, uint32_t cell, size_t bytes)
{
    check_cell(conn, cell);
    return mep_segment_cell(mep_shm_segment_of(conn), conn->base.endpoint->index, cell)->lines +
           (mep_round_up(bytes, MEP_LINE_BYTES) - mep_round_up(bytes, 8));
}

void mep_cell_keep(struct mep_shm_conn *conn, uint32_t cell)
{
    check_cell(conn, cell);
    push(mep_shm_link_of(conn->base.link), cell);
}

/* One that finds no room on its way back stays, since its sender may be gone. */
void mep_cell_keep_or_return(struct mep_shm_conn *conn, uint32_t cell)
{
    struct mep_shm_link *link = mep_shm_link_of(conn->base.link);
    struct mep_control back = {.header = mep_shm_notice(MEP_CELL_RETURNED, (int32_t)cell)};
    if (link->cells.count < KEPT_CELLS || mep_send_now(&conn->base, &back))
        push(link, cell);
}

/* Only the addresses of the ports 0 are exchanged at start. Two other endpoints tell each other
 * theirs through those ports, when one first has something for the other: each side greets
 * once, as soon as it has a connection, and a greeting that arrives makes one. */
#include "ofi/conn.h"
#include "ofi/pool.h"
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

struct greeting {
    struct mep_frame frame;
    struct mep_address address;
};

static struct mep_address *first_ports;
/* What port 0 calls each of them, plus one, so that 0 means not inserted yet. */
static fi_addr_t *first_names;
static pthread_mutex_t names_mutex = PTHREAD_MUTEX_INITIALIZER;

void mep_greet_start(struct mep_address *addresses)
{
    first_ports = addresses;
    first_names = mep_alloc_pages(mep_job.size * sizeof *first_names);
}

void mep_greet_stop(void)
{
    if (first_ports)
        munmap(first_names, mep_job.size * sizeof *first_names);
    free(first_ports);
    first_ports = NULL;
}

static fi_addr_t first_port_of(uint32_t peer)
{
    pthread_mutex_lock(&names_mutex);
    if (!first_names[peer])
        first_names[peer] = mep_port_insert(mep_pool_first(), &first_ports[peer]) + 1;
    fi_addr_t name = first_names[peer] - 1;
    pthread_mutex_unlock(&names_mutex);
    return name;
}

void mep_greet_begin(struct mep_ofi_conn *conn)
{
    struct mep_link *link = conn->base.link;
    if (link->endpoint->index == 0) {
        bool guest = conn->base.peer >= mep_job.size;
        conn->address = guest ? FI_ADDR_NOTAVAIL : first_port_of(conn->base.peer);
        return;
    }
    conn->address = FI_ADDR_NOTAVAIL;
    mep_list_append(&mep_ofi_link_of(link)->strangers, &conn->stranger);
    mep_endpoint_note_chores(link->endpoint);
}

void mep_greet_arrived(struct mep_ofi_conn *conn, const struct mep_frame *frame)
{
    const struct greeting *greeting = (const struct greeting *)(const void *)frame;
    conn->address = mep_port_insert(mep_ofi_port(conn->base.link), &greeting->address);
}

static bool greet(struct mep_ofi_conn *conn)
{
    struct greeting greeting = {conn->next_frame, *mep_port_address(mep_ofi_port(conn->base.link))};
    greeting.frame.kind = MEP_FRAME_GREETING;
    return !mep_port_send_copy(mep_pool_first(), &greeting, sizeof greeting,
                               first_port_of(conn->base.peer));
}

int mep_greet_strangers(struct mep_ofi_link *link)
{
    int sent = 0;
    for (struct mep_list *node = link->strangers.next, *next; node != &link->strangers;
         node = next) {
        struct mep_ofi_conn *conn = MEP_CONTAINER(node, struct mep_ofi_conn, stranger);
        next = node->next;
        if (!conn->greeted && greet(conn)) {
            conn->greeted = true;
            sent++;
        }
        if (conn->greeted && conn->address != FI_ADDR_NOTAVAIL)
            mep_list_remove(node);
    }
    return sent;
}

/* All that a job keeps of its network. The driver's facts and the rails are settled at start, and
 * any thread may then read them. Each of the other parts says who may use it. */
#ifndef MEP_NET_NETWORK_H
#define MEP_NET_NETWORK_H

#include "engine/job.h"
#include "transport/net/nic/rails.h"

struct mep_thread;

/* How a driver reaches other hosts, from the fastest on. */
enum mep_net_grade { MEP_GRADE_NATIVE, MEP_GRADE_DATAGRAMS, MEP_GRADE_SOCKETS, MEP_GRADE_HOST };

struct mep_network {
    struct mep_job *job;
    const struct mep_driver *driver;
    size_t peers;     /* the job's ranks on other nodes */
    unsigned skipped; /* how many of the driver's best providers have not opened */

    /* The driver's start fills these in. */
    char provider[24]; /* which all that talk must share */
    char title[96];    /* for messages */
    enum mep_net_grade grade;
    bool uses_sockets; /* and so a descriptor for each peer of each port */
    bool gathers; /* the driver takes gathered, tagged and preposted frames, with no registration */
    /* It reads and writes a socket straight from our buffers, and lets a frame wait there while
     * none is posted. */
    bool is_stream;
    bool one_device; /* a second must not even be tried */
    bool rma_for_windows, rma_for_messages;
    /* Registrations are costly. The core then keeps them, and registers both ends of a long
     * transfer or, with the second, even of the shortest. */
    bool pins_memory, registers_locally;
    bool registers_gpus; /* the core must do so for each transfer of a GPU's memory */
    bool locks_memory;   /* they count against ulimit -l */
    bool hides_cache;    /* the library may keep registrations, and cannot be told not to */
    /* What the library itself pins for a port with one peer, and for each further peer. */
    size_t pinned_bytes, pinned_peer_bytes;
    size_t frame_bytes;
    size_t largest_transfer;
    unsigned nic_count;
    struct mep_nic nics[MEP_MAX_NICS];

    struct mep_rails rails;
    struct mep_port *first_port; /* port 0, the home of endpoint 0 */
    /* loan.c */
    _Atomic(struct mep_thread *) first_user;
    atomic_bool has_threads;
    atomic_uint keeper; /* of the endpoints on port 0, the one whose user polled it last */
    /* By endpoint; NULL for one that has no link to the network. */
    struct mep_net_link *links[MEP_MAX_ENDPOINTS];
    struct mep_pool *pool;
    struct mep_registry *registry;
    struct mep_routes *routes;
    struct mep_table *addresses; /* boot/addresses.c */
    bool ranks_are_apart;        /* they have not started together, and have no such table */
    struct mep_lookup *lookup;
    void *dynamic_peers; /* a tree, under the lock of endpoint 0 */
    _Atomic uint32_t dynamic_count;
    /* A failure is then a peer that has left, and no reason to end the job. */
    atomic_bool expects_departures;
    atomic_bool has_warned_of_silence;
};

#endif

/* How the ranks of a node come by one file for their shared memory.
 *
 * The file has no name and lies in no file system, so it needs no room in /dev/shm, nobody else can
 * open it, and it goes with the last process however the job ends. The first member passes its
 * descriptor over a Unix socket, which crosses namespaces of pids, mounts and users.
 *
 * The first member invites; the others learn the invitation and ask; after a barrier, the first
 * serves and they take. Results are descriptors, 0, or a negative errno. */
#ifndef MEP_SHM_HANDOVER_H
#define MEP_SHM_HANDOVER_H

#include <stdint.h>

/* An abstract socket leaves nothing behind, but only a path crosses namespaces of networks. */
enum mep_venue { MEP_VENUE_ABSTRACT, MEP_VENUE_DEV_SHM, MEP_VENUES };

/* Both are random. Any user can see the name. */
struct mep_invitation {
    uint64_t name, secret;
};

/* These two return a socket, which the next two close. */
int mep_handover_invite(enum mep_venue venue, struct mep_invitation invitation);
int mep_handover_ask(enum mep_venue venue, struct mep_invitation invitation);

/* These two return the file. */
int mep_handover_serve(int listener, enum mep_venue venue, struct mep_invitation invitation);
int mep_handover_take(int connection);

#endif

/* How the ranks of a node come by one file for their shared memory.
 *
 * The file has no name and lies in no file system, so it needs no room in /dev/shm, nobody else can
 * open it, and it goes with the last process however the job ends. The first member passes its
 * descriptor over a Unix socket, which crosses namespaces of pids, mounts and users.
 *
 * The first member invites; the others learn the invitation and ask; after a barrier, the first
 * serves and they take. Results are descriptors, 0, or a negative errno. */
#ifndef MEP_BOOT_HANDOVER_H
#define MEP_BOOT_HANDOVER_H

#include <stdint.h>

/* An abstract socket leaves nothing behind, but only a path crosses namespaces of networks. */
enum mep_venue { MEP_VENUE_ABSTRACT, MEP_VENUE_DEV_SHM, MEP_VENUES };

/* Both are random. Any user can see the name. */
struct mep_invitation {
    uint64_t name, secret;
};

/* All members wait in the queue of a socket at once, and older kernels let 128 do that. Each
 * further 128 therefore have another socket. */
enum { MEP_MEMBERS_PER_DOOR = 128 };

/* These two return a socket, which the next two close. */
int mep_handover_invite(enum mep_venue venue, struct mep_invitation invitation, unsigned door);
int mep_handover_ask(enum mep_venue venue, struct mep_invitation invitation, unsigned door);

/* This makes the file, or passes on the one that the last door returned. Both return it. */
int mep_handover_serve(int listener, enum mep_venue venue, struct mep_invitation invitation,
                       unsigned door, int file);
int mep_handover_take(int connection);

/* For members that come one by one, with no barrier: the first makes the file, and serves until
 * another thread shuts the listener down. */
int mep_handover_create(void);
void mep_handover_serve_late(int listener, struct mep_invitation invitation, int file);

#endif

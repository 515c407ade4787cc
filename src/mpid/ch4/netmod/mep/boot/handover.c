#include "boot/handover.h"

#include "util/descriptor.h"
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address_of(enum mep_venue venue, struct mep_invitation invitation,
                                     unsigned door)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    bool abstract = venue == MEP_VENUE_ABSTRACT;
    snprintf(address.sun_path + abstract, sizeof address.sun_path - 1, "%smep-%016" PRIx64,
             abstract ? "" : "/dev/shm/", invitation.name + door);
    return address;
}

static int open_socket(void)
{
    int end = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return end < 0 ? -errno : end;
}

static int close_with(int end, int result)
{
    close(end);
    return result;
}

static bool is_same_user(int connection)
{
    struct ucred peer;
    return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) &&
           peer.uid == geteuid();
}

int mep_handover_invite(enum mep_venue venue, struct mep_invitation invitation, unsigned door)
{
    struct sockaddr_un address = address_of(venue, invitation, door);
    int listener = open_socket();
    /* A path gets the mode that its socket has when it is bound. */
    if (listener >= 0 && (fchmod(listener, 0600) ||
                          bind(listener, (const struct sockaddr *)&address, sizeof address) ||
                          listen(listener, SOMAXCONN)))
        return close_with(listener, -errno);
    return listener;
}

int mep_handover_ask(enum mep_venue venue, struct mep_invitation invitation, unsigned door)
{
    struct sockaddr_un address = address_of(venue, invitation, door);
    int connection = open_socket();
    if (connection < 0)
        return connection;
    if (connect(connection, (const struct sockaddr *)&address, sizeof address))
        return close_with(connection, -errno);
    if (!is_same_user(connection))
        return close_with(connection, -EACCES);
    if (send(connection, &invitation.secret, sizeof invitation.secret, MSG_NOSIGNAL) < 0)
        return close_with(connection, -errno);
    return connection;
}

/* A member has sent the secret before the barrier, so no stranger can make this wait. */
static void answer(int connection, int file, uint64_t secret)
{
    uint64_t shown = 0;
    if (is_same_user(connection) && recv(connection, &shown, sizeof shown, 0) == sizeof shown &&
        shown == secret)
        mep_descriptor_send(connection, file);
}

int mep_handover_create(void)
{
    int file = memfd_create("mep-segment", MFD_CLOEXEC);
    return file < 0 ? -errno : file;
}

void mep_handover_serve_late(int listener, struct mep_invitation invitation, int file)
{
    /* Callers are served in turn, and only our own user's are waited for. */
    enum { PATIENCE_MS = 10000, PAUSE_US = 10000 };
    struct pollfd callers = {listener, POLLIN, 0};
    while (poll(&callers, 1, -1) < 0 || !(callers.revents & POLLHUP)) {
        int connection = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (connection < 0) {
            usleep(PAUSE_US);
            continue;
        }
        if (is_same_user(connection))
            poll(&(struct pollfd){connection, POLLIN, 0}, 1, PATIENCE_MS);
        answer(connection, file, invitation.secret);
        close(connection);
    }
}

int mep_handover_serve(int listener, enum mep_venue venue, struct mep_invitation invitation,
                       unsigned door, int file)
{
    if (venue != MEP_VENUE_ABSTRACT) {
        struct sockaddr_un address = address_of(venue, invitation, door);
        unlink(address.sun_path);
    }
    if (!door)
        file = mep_handover_create();
    if (file < 0)
        return close_with(listener, file);
    /* No more can join the queue, which so has an end. */
    shutdown(listener, SHUT_RD);
    for (int connection;
         (connection = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
        answer(connection, file, invitation.secret);
        close(connection);
    }
    if (errno != EAGAIN && errno != EINVAL)
        file = close_with(file, -errno);
    return close_with(listener, file);
}

int mep_handover_take(int connection)
{
    /* The first member answers, or else closes its end. */
    return close_with(connection, mep_descriptor_receive(connection));
}

/* A listening socket that passes on only the callers who prove that they hold the secret. It never
 * waits for one, and keeps only the latest, so strangers can neither stall Hydra nor use up its
 * descriptors. Hydra polls one descriptor for all of that. */
#include "pm/hydra/mep_hydra.h"
#include "util/auth.h"
#include "util/system.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_CALLERS = 64 };

struct caller {
    int socket; /* or -1 */
    uint64_t challenge;
    struct mep_auth_reply reply;
    size_t received;
};

static struct listener {
    struct listener *next;
    int epoll, socket;
    const char *secret;
    unsigned accepted;
    struct caller callers[MAX_CALLERS];
} * listeners;

static struct listener **find(int epoll)
{
    struct listener **place = &listeners;
    while ((*place)->epoll != epoll)
        place = &(*place)->next;
    return place;
}

static bool watch(int epoll, int socket, struct caller *caller)
{
    return !epoll_ctl(epoll, EPOLL_CTL_ADD, socket,
                      &(struct epoll_event){.events = EPOLLIN, .data.ptr = caller});
}

/* Returns the caller's socket. */
static int forget(const struct listener *listener, struct caller *caller)
{
    int socket = caller->socket;
    epoll_ctl(listener->epoll, EPOLL_CTL_DEL, socket, NULL);
    caller->socket = -1;
    return socket;
}

/* Returns whether the place was taken. */
static bool hang_up(const struct listener *listener, struct caller *caller)
{
    return caller->socket >= 0 && !close(forget(listener, caller));
}

static bool send_word(int socket, uint64_t word)
{
    return send(socket, &word, sizeof word, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof word;
}

/* Returns whether the caller has proved itself. */
static bool hear(const struct listener *listener, struct caller *caller)
{
    struct mep_auth_reply *reply = &caller->reply;
    ssize_t got = recv(caller->socket, (char *)reply + caller->received,
                       sizeof *reply - caller->received, MSG_DONTWAIT);
    if (got < 0 ? errno == EAGAIN : got && (caller->received += got) < sizeof *reply)
        return false;
    const char *secret = listener->secret;
    if (got > 0 && reply->signature == mep_auth_sign(secret, MEP_AUTH_CLIENT, caller->challenge,
                                                     reply->challenge)) {
        if (send_word(caller->socket,
                      mep_auth_sign(secret, MEP_AUTH_SERVER, caller->challenge, reply->challenge)))
            return true;
    } else {
        send_word(caller->socket, 0);
    }
    hang_up(listener, caller);
    return false;
}

static int take_call(struct listener *listener)
{
    struct caller *caller = &listener->callers[listener->accepted++ % MAX_CALLERS];
    hang_up(listener, caller);
    int socket = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0 && errno == EMFILE) {
        for (unsigned i = 0; i < MAX_CALLERS; i++) {
            if (hang_up(listener, &listener->callers[(listener->accepted + i) % MAX_CALLERS]))
                return -EAGAIN;
        }
        return -EMFILE;
    }
    *caller = (struct caller){.socket = socket, .challenge = mep_random()};
    if (socket >= 0 &&
        !(send_word(socket, caller->challenge) && watch(listener->epoll, socket, caller)))
        hang_up(listener, caller);
    return -EAGAIN;
}

int mep_listener_open(int socket, const char *secret)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0 || fcntl(socket, F_SETFL, O_NONBLOCK) || !watch(epoll, socket, NULL)) {
        int error = -errno;
        close(epoll);
        close(socket);
        return error;
    }
    struct listener *listener = mep_alloc(sizeof *listener);
    *listener =
        (struct listener){.next = listeners, .epoll = epoll, .socket = socket, .secret = secret};
    for (unsigned i = 0; i < MAX_CALLERS; i++)
        listener->callers[i].socket = -1;
    listeners = listener;
    return epoll;
}

int mep_listener_admit(int descriptor)
{
    struct listener *listener = *find(descriptor);
    struct epoll_event events[MAX_CALLERS + 1];
    bool is_called = false;
    int count = epoll_wait(descriptor, events, MAX_CALLERS + 1, 0);
    for (int i = 0; i < count; i++) {
        struct caller *caller = events[i].data.ptr;
        if (caller && hear(listener, caller))
            return forget(listener, caller);
        is_called |= !caller;
    }
    return is_called ? take_call(listener) : -EAGAIN;
}

void mep_listener_close(int descriptor)
{
    struct listener **place = find(descriptor), *listener = *place;
    for (unsigned i = 0; i < MAX_CALLERS; i++)
        hang_up(listener, &listener->callers[i]);
    close(listener->socket);
    close(descriptor);
    *place = listener->next;
    free(listener);
}

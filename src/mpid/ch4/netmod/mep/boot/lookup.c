#include "boot/lookup.h"

#include "transport/net/pool.h"
#include "transport/net/sockets/probe.h"
#include "util/thread.h"
#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A locator reads ".SECRET.PORT.HOST", in numbers. No name has a dot. */
enum { SECRET_DIGITS = 16, HOST_BYTES = 64, PORT_BYTES = 8 };
/* Callers are served in turn, so one that stays silent gets little time. */
enum { CALLER_PATIENCE_MS = 1000, PATIENCE_MS = 20000 };

struct mep_lookup {
    int listener;
    pthread_t thread;
    char own_name[MEP_MAX_NAME_BYTES], locator[SECRET_DIGITS + HOST_BYTES + PORT_BYTES + 4];
};

/* Reads until `room` is full or the other side has closed. Returns how much, or a
 * negative errno. */
static ssize_t receive(int connection, char *to, size_t room, int patience_ms)
{
    uint64_t deadline_ms = mep_now_ns() / 1000000 + patience_ms;
    size_t held = 0;
    for (ssize_t bytes = -1; bytes && held < room;) {
        int64_t left_ms = (int64_t)(deadline_ms - mep_now_ns() / 1000000);
        if (left_ms <= 0 || !poll(&(struct pollfd){connection, POLLIN, 0}, 1, (int)left_ms))
            return -ETIMEDOUT;
        if ((bytes = recv(connection, to + held, room - held, MSG_DONTWAIT)) > 0)
            held += bytes;
        else if (bytes && errno != EINTR && errno != EAGAIN)
            return -errno;
    }
    return (ssize_t)held;
}

static void answer(const struct mep_lookup *lookup, int caller)
{
    char shown[SECRET_DIGITS], difference = 0;
    if (receive(caller, shown, sizeof shown, CALLER_PATIENCE_MS) != sizeof shown)
        return;
    /* In the same time, however much of it is right. */
    for (size_t i = 0; i < sizeof shown; i++)
        difference = (char)(difference | (shown[i] ^ lookup->locator[1 + i]));
    if (!difference)
        send(caller, lookup->own_name, strlen(lookup->own_name) + 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void *serve(void *argument)
{
    const struct mep_lookup *lookup = argument;
    pthread_setname_np(pthread_self(), "mep-lookup");
    struct pollfd wish = {lookup->listener, POLLIN, 0};
    while (poll(&wish, 1, -1) < 0 || !(wish.revents & POLLHUP)) {
        int caller = accept4(lookup->listener, NULL, NULL, SOCK_CLOEXEC);
        if (caller >= 0) {
            answer(lookup, caller);
            close(caller);
        } else if (errno != EAGAIN) {
            usleep(10000);
        }
    }
    return NULL;
}

static int resolve(const char *host, const char *port, int flags, union mep_ip *ip)
{
    struct addrinfo wish = {.ai_flags = flags, .ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(host, port, &wish, &found))
        return -EINVAL;
    memcpy(ip, found->ai_addr, mep_min(found->ai_addrlen, sizeof *ip));
    freeaddrinfo(found);
    return 0;
}

/* The address of the NIC in use or else, as for the launcher, that of HYDRA_IFACE or of the host's
 * name. */
static union mep_ip own_ip(const struct mep_network *network)
{
    struct mep_nic nic = network->nics[mep_port_nic(network->first_port)];
    const char *interface = getenv("HYDRA_IFACE");
    if (!nic.ip.any.sa_family && interface) {
        snprintf(nic.name, sizeof nic.name, "%s", interface);
        mep_nic_inspect(&nic);
    }
    char host[NI_MAXHOST] = "";
    if (!nic.ip.any.sa_family && !gethostname(host, sizeof host - 1))
        resolve(host, NULL, 0, &nic.ip);
    return nic.ip;
}

static int start(struct mep_network *network, const char name[MEP_MAX_NAME_BYTES], bool here)
{
    union mep_ip ip =
        here ? (union mep_ip){.v4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}}} : own_ip(network);
    int listener = ip.any.sa_family ? mep_probe_listen(&ip) : -EADDRNOTAVAIL;
    if (listener < 0)
        return listener;
    char host[HOST_BYTES] = "", port[PORT_BYTES] = "";
    getnameinfo(&ip.any, mep_ip_bytes(&ip), host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    struct mep_lookup *lookup = mep_alloc_lines(sizeof *lookup);
    lookup->listener = listener;
    memcpy(lookup->own_name, name, sizeof lookup->own_name);
    snprintf(lookup->locator, sizeof lookup->locator, ".%016" PRIx64 ".%s.%s", mep_random(), port,
             host);
    int error = mep_thread_start(&lookup->thread, serve, lookup);
    if (error) {
        close(listener);
        free(lookup);
    } else {
        network->lookup = lookup;
    }
    return -error;
}

int mep_lookup_make(struct mep_network *network, char name[MEP_MAX_NAME_BYTES], bool here,
                    struct mep_problem *problem)
{
    int error = network->lookup ? 0 : start(network, name, here);
    if (!network->lookup)
        return mep_problem_set(problem, error,
                               "the address of %s is too long for the name of a port, and no "
                               "socket can tell it: %s; HYDRA_IFACE names an interface for that",
                               network->title, strerror(-error));
    memcpy(name, network->lookup->locator, sizeof network->lookup->locator);
    return 0;
}

static int ask(const union mep_ip *ip, const char *secret, char name[MEP_MAX_NAME_BYTES])
{
    int connection = mep_probe_begin(&(union mep_ip){.v6.sin6_family = ip->any.sa_family}, ip);
    if (connection < 0)
        return connection;
    ssize_t result = mep_probe_result(connection, PATIENCE_MS);
    if (!result && send(connection, secret, SECRET_DIGITS, MSG_NOSIGNAL) < 0)
        result = -errno;
    if (!result)
        result = receive(connection, name, MEP_MAX_NAME_BYTES, PATIENCE_MS);
    close(connection);
    if (result < 0)
        return result == -EINPROGRESS ? -ETIMEDOUT : (int)result;
    return result && !name[result - 1] ? 0 : -ECONNREFUSED;
}

int mep_lookup_follow(char name[MEP_MAX_NAME_BYTES], struct mep_problem *problem)
{
    char secret[SECRET_DIGITS + 1] = "", host[HOST_BYTES], port[PORT_BYTES];
    union mep_ip ip;
    if (sscanf(name, ".%16[0-9a-f].%7[0-9].%63s", secret, port, host) != 3 ||
        resolve(host, port, AI_NUMERICHOST | AI_NUMERICSERV, &ip))
        return 0;
    int error = ask(&ip, secret, name);
    return error ? mep_problem_set(problem, error,
                                   "the other job does not answer at %s, TCP port %s: %s", host,
                                   port, strerror(-error))
                 : 0;
}

void mep_lookup_stop(struct mep_network *network)
{
    struct mep_lookup *lookup = network->lookup;
    if (!lookup)
        return;
    shutdown(lookup->listener, SHUT_RDWR);
    pthread_join(lookup->thread, NULL);
    close(lookup->listener);
    free(lookup);
}

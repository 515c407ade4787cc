#include "transport/net/ucx/admission.h"

#include "transport/net/ucx/library.h"
#include "transport/net/ucx/sockets.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OUR_LIBRARY "libmepucx.so"
#define UNGUARDED "UCX over TCP would let anyone write to this process, since "

/* The kernel keeps a silent connection from us for this long, and so nobody waits for one. */
enum { SILENCE_S = 120 };
enum { MAX_WAITING = 8 };

/* UCX connects again by itself after a reset. */
struct peer_listener {
    union mep_ip address;
    uint64_t password;
};

static struct mep_ucs_sockets ucs;
static Dl_info our_library;
static uint64_t own_password;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *listeners;
static int waiting[MAX_WAITING]; /* descriptors plus one */
static unsigned turned_away;
/* What this thread's call of UCX is for. */
static _Thread_local uint64_t *new_password, peer_password;

/* UCX would leave its sockets to every program that the rank starts. */
static void close_on_exec(int fd)
{
    fcntl(fd, F_SETFD, FD_CLOEXEC);
}

static ucs_status_t listen_guarded(const struct sockaddr *address, socklen_t bytes, int backlog,
                                   int silent, int reuse, int *fd)
{
    ucs_status_t status = ucs.listen(address, bytes, backlog, silent, reuse, fd);
    if (status != UCS_OK || !new_password)
        return status;
    close_on_exec(*fd);
    if (!setsockopt(*fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){SILENCE_S}, sizeof(int)))
        *new_password = own_password;
    return status;
}

/* UCX itself never defers. */
static bool is_guarded(int fd)
{
    int seconds = 0;
    getsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, &(socklen_t){sizeof seconds});
    return seconds;
}

/* A wrong password is what a stale name of a port leads to. That caller is left to its time-out:
 * UCX 1.13 fails an assertion once all its calls have been reset. */
static void leave_waiting(int fd)
{
    pthread_mutex_lock(&mutex);
    int *place = &waiting[turned_away++ % MAX_WAITING];
    if (*place)
        close(*place - 1);
    *place = fd + 1;
    pthread_mutex_unlock(&mutex);
}

static ucs_status_t accept_guarded(int fd, struct sockaddr *from, socklen_t *bytes, int *accepted)
{
    uint64_t shown;
    ucs_status_t status = ucs.accept(fd, from, bytes, accepted);
    if (status != UCS_OK || !is_guarded(fd))
        return status;
    close_on_exec(*accepted);
    if (recv(*accepted, &shown, sizeof shown, MSG_DONTWAIT) != sizeof shown)
        close(*accepted); /* a peer that was only late calls again */
    else if (shown != own_password)
        leave_waiting(*accepted);
    else
        return UCS_OK;
    return UCS_ERR_NO_PROGRESS;
}

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(union mep_ip));
}

/* Returns 0 if the listener is none of MEP's. */
static uint64_t password_of(const struct sockaddr *address)
{
    struct peer_listener *new = mep_alloc_lines(sizeof *new);
    new->address.any.sa_family = address->sa_family;
    memcpy(&new->address, address, mep_ip_bytes(&new->address));
    pthread_mutex_lock(&mutex);
    struct peer_listener **known = tsearch(new, &listeners, compare);
    if (!known)
        mep_die("out of memory");
    if (peer_password)
        (*known)->password = peer_password;
    uint64_t password = (*known)->password;
    if (*known != new)
        free(new);
    pthread_mutex_unlock(&mutex);
    return password;
}

static ucs_status_t connect_with_password(int fd, const struct sockaddr *address)
{
    uint64_t password = password_of(address);
    ucs_status_t status = ucs.connect(fd, address);
    if (!password || UCS_STATUS_IS_ERR(status))
        return status;
    close_on_exec(fd);
    /* Under UCX_TCP_CONN_NB the connection is still under way. */
    while (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1) < 0 && errno == EINTR)
        continue;
    bool sent = send(fd, &password, sizeof password, MSG_NOSIGNAL) == sizeof password;
    return sent ? status : UCS_ERR_UNREACHABLE;
}

/* $ORIGIN would be a sanitizer's directory, whose dlopen stands in front of the C library's. */
static void *load_ours(void)
{
    Dl_info self;
    struct link_map *object;
    char directory[PATH_MAX], path[PATH_MAX + sizeof OUR_LIBRARY];
    if (!dladdr1((void *)load_ours, &self, (void **)&object, RTLD_DL_LINKMAP) || !*object->l_name ||
        dlinfo(object, RTLD_DI_ORIGIN, directory))
        strcpy(directory, "$ORIGIN");
    snprintf(path, sizeof path, "%s/" OUR_LIBRARY, directory);
    return dlopen(path, RTLD_NOW | RTLD_GLOBAL);
}

void *mep_admission_load(const char *library)
{
    void *ours = load_ours();
    void *theirs = dlopen(library, RTLD_NOW);
    if (!ours || !theirs || own_password)
        return theirs;
    own_password = mep_random() | 1;
    ucs.listen = dlsym(theirs, "ucs_socket_server_init");
    ucs.connect = dlsym(theirs, "ucs_socket_connect");
    ucs.accept = dlsym(theirs, "ucs_socket_accept");
    struct mep_ucs_sockets *table = dlsym(ours, "mep_ucs_sockets");
    dladdr(table, &our_library);
    *table = (struct mep_ucs_sockets){listen_guarded, connect_with_password, accept_guarded};
    return theirs;
}

int mep_admission_check(uint64_t password, struct mep_problem *problem)
{
    if (password)
        return 0;
    if (!own_password)
        return mep_problem_set(problem, -ENOENT,
                               UNGUARDED "MEP's " OUR_LIBRARY
                                         " cannot be loaded: reinstall MEP, or "
                                         "set MEP_FABRICS=shm:ofi");
    return mep_problem_set(problem, -EACCES,
                           UNGUARDED "the program loaded it before MEP's check: set "
                                     "LD_PRELOAD=%.250s, or MEP_FABRICS=shm:ofi",
                           our_library.dli_fname);
}

void mep_admission_stop(void)
{
    for (int i = 0; i < MAX_WAITING; i++)
        leave_waiting(-1);
    pthread_mutex_lock(&mutex);
    tdestroy(listeners, free);
    listeners = NULL;
    pthread_mutex_unlock(&mutex);
}

ucs_status_t mep_admission_create_worker(ucp_context_h context, const ucp_worker_params_t *params,
                                         ucp_worker_h *worker, uint64_t *password)
{
    *password = 0;
    new_password = password;
    ucs_status_t status = mep_ucp.worker_create(context, params, worker);
    new_password = NULL;
    return status;
}

ucs_status_t mep_admission_create_ep(ucp_worker_h worker, const ucp_ep_params_t *params,
                                     uint64_t password, ucp_ep_h *ep)
{
    peer_password = password;
    ucs_status_t status = mep_ucp.ep_create(worker, params, ep);
    peer_password = 0;
    return status;
}

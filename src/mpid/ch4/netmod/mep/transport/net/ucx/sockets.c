/* All of libmepucx.so. It is a library of its own, so that these names are taken only in a job that
 * has chosen UCX, or that preloads it. */
#pragma GCC visibility push(default)
#include "transport/net/ucx/sockets.h"

#include <dlfcn.h>

/* RTLD_NEXT would not find a UCX that was opened with RTLD_LOCAL. */
#define UCS(name) ((__typeof__(name) *)dlsym(dlopen("libucs.so.0", RTLD_LAZY | RTLD_NOLOAD), #name))

/* Empty until MEP starts UCX, which the program may use before that. */
struct mep_ucs_sockets mep_ucs_sockets;
#define CHOOSE(member, name) (mep_ucs_sockets.member ? mep_ucs_sockets.member : UCS(name))

ucs_status_t ucs_socket_server_init(const struct sockaddr *saddr, socklen_t socklen, int backlog,
                                    int silent_bind, int reuse_addr, int *listen_fd)
{
    return CHOOSE(listen, ucs_socket_server_init)(saddr, socklen, backlog, silent_bind, reuse_addr,
                                                  listen_fd);
}

ucs_status_t ucs_socket_connect(int fd, const struct sockaddr *dest_addr)
{
    return CHOOSE(connect, ucs_socket_connect)(fd, dest_addr);
}

ucs_status_t ucs_socket_accept(int fd, struct sockaddr *addr, socklen_t *length_ptr, int *accept_fd)
{
    return CHOOSE(accept, ucs_socket_accept)(fd, addr, length_ptr, accept_fd);
}

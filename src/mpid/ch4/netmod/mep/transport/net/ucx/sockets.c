/* All of libmepucx.so. It is a library of its own, so that these names are taken only in a job that
 * has chosen UCX. */
#pragma GCC visibility push(default)
#include "transport/net/ucx/sockets.h"

struct mep_ucs_sockets mep_ucs_sockets;

ucs_status_t ucs_socket_server_init(const struct sockaddr *saddr, socklen_t socklen, int backlog,
                                    int silent_bind, int reuse_addr, int *listen_fd)
{
    return mep_ucs_sockets.listen(saddr, socklen, backlog, silent_bind, reuse_addr, listen_fd);
}

ucs_status_t ucs_socket_connect(int fd, const struct sockaddr *dest_addr)
{
    return mep_ucs_sockets.connect(fd, dest_addr);
}

ucs_status_t ucs_socket_accept(int fd, struct sockaddr *addr, socklen_t *length_ptr, int *accept_fd)
{
    return mep_ucs_sockets.accept(fd, addr, length_ptr, accept_fd);
}

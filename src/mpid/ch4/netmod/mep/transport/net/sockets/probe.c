#include "transport/net/sockets/probe.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <unistd.h>

static int give_up(int descriptor)
{
    int error = errno;
    close(descriptor);
    return -error;
}

static int open_on(union mep_ip ip)
{
    /* Both families have the port in this place. */
    ip.v4.sin_port = 0;
    int descriptor = socket(ip.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return -errno;
    return bind(descriptor, &ip.any, mep_ip_bytes(&ip)) ? give_up(descriptor) : descriptor;
}

int mep_probe_begin(const union mep_ip *from, const union mep_ip *to)
{
    int probe = open_on(*from);
    if (probe >= 0 && connect(probe, &to->any, mep_ip_bytes(to)) && errno != EINPROGRESS)
        return give_up(probe);
    return probe;
}

int mep_probe_result(int probe, int timeout_ms)
{
    int error = EINPROGRESS;
    if (poll(&(struct pollfd){.fd = probe, .events = POLLOUT}, 1, timeout_ms) == 1)
        getsockopt(probe, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    return -error;
}

int mep_probe_reserve(union mep_ip *ip)
{
    int target = open_on(*ip);
    return target >= 0 && getsockname(target, &ip->any, &(socklen_t){sizeof *ip}) ? give_up(target)
                                                                                  : target;
}

int mep_probe_listen(union mep_ip *ip)
{
    int listener = mep_probe_reserve(ip);
    if (listener >= 0 && listen(listener, SOMAXCONN))
        return give_up(listener);
    return listener;
}

const char *mep_ip_name(const union mep_ip *ip, char name[MEP_IP_NAME_BYTES])
{
    name[0] = '\0';
    getnameinfo(&ip->any, mep_ip_bytes(ip), name, MEP_IP_NAME_BYTES, NULL, 0, NI_NUMERICHOST);
    return name;
}

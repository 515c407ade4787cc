/* Finds the MPI program behind a script, from the pid that the kernel puts on its first words. */
#include "pm/hydra/mep_hydra.h"
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The headers may be older than the kernel. Calls since Linux 5.1 have one number on all CPUs. */
enum { PIDFD_OPEN = 434 };

void mep_wrapped_prepare(int line)
{
    setsockopt(line, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
}

int mep_wrapped_find(int line, int started)
{
    char first;
    struct ucred writer;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof writer)];
    struct msghdr message = {.msg_iov = &(struct iovec){&first, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(line, &message, MSG_PEEK | MSG_DONTWAIT) != 1)
        return -1;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_type != SCM_CREDENTIALS)
        return -1;
    memcpy(&writer, CMSG_DATA(header), sizeof writer);
    return writer.pid != started ? (int)syscall(PIDFD_OPEN, writer.pid, 0) : -1;
}

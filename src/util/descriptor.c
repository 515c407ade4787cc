#include "util/descriptor.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A message of one byte and one descriptor. */
struct envelope {
    struct msghdr message;
    struct iovec vector;
    char byte;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct msghdr *prepare(struct envelope *envelope)
{
    *envelope = (struct envelope){.message = {.msg_iov = &envelope->vector,
                                              .msg_iovlen = 1,
                                              .msg_control = envelope->control,
                                              .msg_controllen = sizeof envelope->control},
                                  .vector = {&envelope->byte, 1}};
    return &envelope->message;
}

void mep_descriptor_send(int connection, int file)
{
    struct envelope envelope;
    struct msghdr *message = prepare(&envelope);
    struct cmsghdr *header = CMSG_FIRSTHDR(message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &file, sizeof file);
    /* The kernel also refuses if the user has too many descriptors in flight. */
    if (sendmsg(connection, message, MSG_NOSIGNAL) < 0)
        send(connection, &envelope.byte, 1, MSG_NOSIGNAL);
}

int mep_descriptor_receive(int connection)
{
    while (poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, -1) < 0 && errno == EINTR)
        continue;
    struct envelope envelope;
    struct msghdr *message = prepare(&envelope);
    ssize_t bytes = recvmsg(connection, message, MSG_CMSG_CLOEXEC);
    if (bytes <= 0)
        return bytes ? -errno : -ECONNRESET;
    /* The kernel drops a descriptor for which there is no room. */
    int file = -EMFILE;
    if (CMSG_FIRSTHDR(message))
        memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(message)), sizeof file);
    return file;
}

void mep_descriptors_close_from(int first)
{
    /* The list needs a descriptor too, and all may be in use. */
    close(first);
    DIR *list = opendir("/proc/self/fd");
    if (!list)
        return;
    for (struct dirent *entry; (entry = readdir(list));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor >= first && descriptor != dirfd(list))
            close(descriptor);
    }
    closedir(list);
}

/* Each rank calls its own TCP listeners as a stranger would, and asks in UCX's protocol for a write
 * to its memory. It is turned away, and callers that say nothing hold nobody up. */
#define _GNU_SOURCE /* NOLINT */
#include "../../support/ring.h"
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

enum { MAX_DESCRIPTORS = 256, OTHERS = 20, PUT_REQUEST = 33 };

static volatile uint64_t target;

static int call(int listener)
{
    struct sockaddr_in address = {0};
    socklen_t bytes = sizeof address;
    expect(getsockname(listener, (struct sockaddr *)&address, &bytes), 0);
    expect(ntohl(address.sin_addr.s_addr), INADDR_LOOPBACK);
    int caller = socket(AF_INET, SOCK_STREAM, 0);
    expect(connect(caller, (struct sockaddr *)&address, bytes), 0);
    return caller;
}

static int option(int fd, int name)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static void ask_for_write(int caller)
{
    struct __attribute__((packed)) {
        uint64_t magic;
        uint8_t kind;
        uint32_t header_bytes;
        uint64_t address, bytes;
        uint32_t number;
        uint64_t data;
    } request = {0xcafebabe12345678, PUT_REQUEST, 20, (uintptr_t)&target, sizeof target, 0, 1};
    expect(write(caller, &request, sizeof request), sizeof request);
}

int main(void)
{
    int listeners = 0, found;
    start(MPI_THREAD_SINGLE);
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++) {
        if (!option(fd, SO_ACCEPTCONN) || option(fd, SO_DOMAIN) != AF_INET)
            continue;
        listeners++;
        call(fd);
        struct pollfd caller = {call(fd), POLLIN, 0};
        ask_for_write(caller.fd);
        /* The first is let go when enough others have come. */
        for (int i = 0; i < OTHERS; i++)
            ask_for_write(call(fd));
        while (!target && !poll(&caller, 1, 1))
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        expect(target, 0);
        expect(read(caller.fd, &found, 1) > 0, false);
    }
    expect(listeners > 0, true);
    exchange(ring_of(duplicate(MPI_COMM_WORLD)), MIB, 1);
    return MPI_Finalize();
}

/* Tells this host from others. */
#include "pm/cli/words.h"
#include "pm/hydra/mep_hydra.h"
#include <ifaddrs.h>
#include <limits.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

const char *mep_host_own_name(void)
{
    char *name = mep_keep(HOST_NAME_MAX + 1);
    return gethostname(name, HOST_NAME_MAX) ? "localhost" : name;
}

static in_addr_t address_of(const struct sockaddr *address)
{
    return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

bool mep_host_is_here(const char *name, bool look_up)
{
    const char *own = mep_host_own_name();
    size_t length = strlen(name);
    if (!strcasecmp(name, "localhost") ||
        (!strncasecmp(name, own, length) && strchr(".", own[length])))
        return true;
    struct addrinfo hints = {.ai_family = AF_INET, .ai_flags = look_up ? 0 : AI_NUMERICHOST},
                    *found;
    struct ifaddrs *interfaces;
    if (getaddrinfo(name, NULL, &hints, &found))
        return false;
    in_addr_t address = address_of(found->ai_addr);
    freeaddrinfo(found);
    bool here = ntohl(address) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (getifaddrs(&interfaces))
        return here;
    for (const struct ifaddrs *i = interfaces; i; i = i->ifa_next)
        here |=
            i->ifa_addr && i->ifa_addr->sa_family == AF_INET && address_of(i->ifa_addr) == address;
    freeifaddrs(interfaces);
    return here;
}

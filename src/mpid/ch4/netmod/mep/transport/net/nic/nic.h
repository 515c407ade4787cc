/* A host's NICs, and which of them a rank is to use. A set of NICs is a mask of their numbers.
 * Only mep_nic_inspect looks at the machine, so the rest is tested on stored inputs. */
#ifndef MEP_NIC_H
#define MEP_NIC_H

#include "util/message.h"
#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MEP_MAX_NICS = 32 };

union mep_ip {
    struct sockaddr any; /* its family is 0 if there is no address */
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct mep_nic {
    char name[64];
    char bus[16];  /* its PCI address, if the driver knows it */
    uint32_t mbps; /* 0 if unknown */
    bool down;
    uint64_t fabric; /* tells apart the networks of those with no IP address */
    /* If peers reach it by an IP address. */
    uint8_t prefix_bits;
    union mep_ip ip;
};

/* Completes what a driver knows from the system's list of interfaces. It finds the NIC there by its
 * address or, if it has none yet, by its name. */
void mep_nic_inspect(struct mep_nic *nic);

/* Whether a list such as "eth0,1" names the NIC or its unit. */
bool mep_nic_is_listed(const char *name, const char *list, bool by_unit);
bool mep_ip_is_loopback(const union mep_ip *ip);
/* Whether both are on one IP network, or with no address on one fabric. */
bool mep_nic_shares_subnet(const struct mep_nic *a, const struct mep_nic *b);

/* The NICs that are up and in `list`. If that is NULL, those that are up and may lead to other
 * hosts, or else all that are up. Returns 0 with the reason in `problem`. */
uint32_t mep_nics_usable(const struct mep_nic nics[], unsigned count, const char *list,
                         struct mep_problem *problem);
/* Those of a set that share a subnet with `nic`. */
uint32_t mep_nics_subnet_of(const struct mep_nic nics[], uint32_t set, unsigned nic);
uint32_t mep_nics_fastest(const struct mep_nic nics[], uint32_t set);
/* Writes the names, with commas between them. */
void mep_nics_names(const struct mep_nic nics[], uint32_t set, char *text, size_t room);

static inline uint32_t mep_nic_bit(unsigned nic)
{
    return (uint32_t)1 << nic;
}

static inline unsigned mep_nics_first(uint32_t set)
{
    return (unsigned)__builtin_ctz(set);
}

static inline unsigned mep_nics_count(uint32_t set)
{
    return (unsigned)__builtin_popcount(set);
}

/* Counts round and round. */
static inline unsigned mep_nics_nth(uint32_t set, unsigned n)
{
    for (n %= mep_nics_count(set); n; n--)
        set &= set - 1;
    return mep_nics_first(set);
}

static inline socklen_t mep_ip_bytes(const union mep_ip *ip)
{
    return ip->any.sa_family == AF_INET ? sizeof ip->v4 : sizeof ip->v6;
}

#endif

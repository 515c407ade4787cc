#include "transport/net/nic/nic.h"

#include <ctype.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", \t"

/* The bytes of the address, of which there are `count`. */
static const unsigned char *octets(const union mep_ip *ip, size_t *count)
{
    bool v4 = ip->any.sa_family == AF_INET;
    *count = v4 ? sizeof ip->v4.sin_addr : sizeof ip->v6.sin6_addr;
    return v4 ? (const void *)&ip->v4.sin_addr : (const void *)&ip->v6.sin6_addr;
}

static bool share_bits(const union mep_ip *a, const union mep_ip *b, size_t bits)
{
    size_t count;
    const unsigned char *first = octets(a, &count), *second = octets(b, &count);
    if (a->any.sa_family != b->any.sa_family)
        return false;
    for (size_t bit = 0; bit < bits && bit < 8 * count; bit++) {
        if ((first[bit / 8] ^ second[bit / 8]) & (0x80 >> bit % 8))
            return false;
    }
    return true;
}

static bool read_ip(const struct sockaddr *address, union mep_ip *ip)
{
    if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
        return false;
    *ip = (union mep_ip){.any.sa_family = address->sa_family};
    memcpy(ip, address, mep_ip_bytes(ip));
    return true;
}

static uint32_t speed_of(const char *interface)
{
    char path[128], text[32] = "";
    snprintf(path, sizeof path, "/sys/class/net/%s/speed", interface);
    FILE *file = fopen(path, "re");
    long mbps = file && fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : 0;
    if (file)
        fclose(file);
    return mbps > 0 ? (uint32_t)mbps : 0;
}

void mep_nic_inspect(struct mep_nic *nic)
{
    struct ifaddrs *all;
    if (getifaddrs(&all))
        return;
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
        union mep_ip ip, mask;
        if (!read_ip(entry->ifa_addr, &ip) || !read_ip(entry->ifa_netmask, &mask) ||
            !(nic->ip.any.sa_family ? share_bits(&ip, &nic->ip, SIZE_MAX)
                                    : !strcmp(entry->ifa_name, nic->name)))
            continue;
        size_t count;
        const unsigned char *bits = octets(&mask, &count);
        for (nic->prefix_bits = 0; count--;)
            nic->prefix_bits += __builtin_popcount(bits[count]);
        nic->ip = ip;
        nic->down |= !(entry->ifa_flags & IFF_RUNNING);
        nic->mbps = nic->mbps ? nic->mbps : speed_of(entry->ifa_name);
        break;
    }
    freeifaddrs(all);
}

/* The number that ends a name such as hfi1_0, cxi2 or, before its port, mlx5_1:1. Else -1. */
static long unit_of(const char *name)
{
    size_t end = strcspn(name, ":"), start = end;
    while (start && isdigit((unsigned char)name[start - 1]))
        start--;
    return start < end ? strtol(name + start, NULL, 10) : -1;
}

static bool is_called(const char *name, const char *word, size_t length, bool by_unit)
{
    if (strspn(word, "0123456789") >= length)
        return by_unit && strtol(word, NULL, 10) == unit_of(name);
    return !strncmp(name, word, length) && (!name[length] || name[length] == ':');
}

/* Moves to the next word of a list, and returns its length or 0. */
static size_t next_word(const char **list, size_t after)
{
    *list += after + strspn(*list + after, SEPARATORS);
    return strcspn(*list, SEPARATORS);
}

bool mep_nic_is_listed(const char *name, const char *list, bool by_unit)
{
    for (size_t length = 0; (length = next_word(&list, length));) {
        if (is_called(name, list, length, by_unit))
            return true;
    }
    return false;
}

bool mep_nic_shares_subnet(const struct mep_nic *a, const struct mep_nic *b)
{
    return a->fabric == b->fabric && a->prefix_bits == b->prefix_bits &&
           share_bits(&a->ip, &b->ip, a->prefix_bits);
}

bool mep_ip_is_loopback(const union mep_ip *ip)
{
    if (ip->any.sa_family == AF_INET)
        return ntohl(ip->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return ip->any.sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&ip->v6.sin6_addr);
}

static bool stays_local(const union mep_ip *ip)
{
    return mep_ip_is_loopback(ip) ||
           (ip->any.sa_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&ip->v6.sin6_addr));
}

uint32_t mep_nics_usable(const struct mep_nic nics[], unsigned count, const char *list,
                         struct mep_problem *problem)
{
    uint32_t all = 0, up = 0, outward = 0, listed = 0;
    for (unsigned n = 0; n < count; n++) {
        all |= mep_nic_bit(n);
        up |= nics[n].down ? 0 : mep_nic_bit(n);
        outward |= nics[n].down || stays_local(&nics[n].ip) ? 0 : mep_nic_bit(n);
        listed |= list && mep_nic_is_listed(nics[n].name, list, true) ? mep_nic_bit(n) : 0;
    }
    /* One list serves hosts that differ, so it may name more than this one has. */
    uint32_t usable = list ? listed & up : outward ? outward : up;
    if (!usable) {
        char names[MEP_MESSAGE_BYTES / 2];
        mep_nics_names(nics, up ? up : all, names, sizeof names);
        if (up)
            mep_problem_set(problem, 0, "names no NIC that is up; these are: %s", names);
        else
            mep_problem_set(problem, 0, "finds every NIC down: %s", names);
    }
    return usable;
}

uint32_t mep_nics_subnet_of(const struct mep_nic nics[], uint32_t set, unsigned nic)
{
    uint32_t subnet = 0;
    for (uint32_t rest = set; rest; rest &= rest - 1) {
        if (mep_nic_shares_subnet(&nics[nic], &nics[mep_nics_first(rest)]))
            subnet |= rest & -rest;
    }
    return subnet;
}

uint32_t mep_nics_fastest(const struct mep_nic nics[], uint32_t set)
{
    uint32_t fastest = 0, most = 0;
    for (; set; set &= set - 1) {
        uint32_t mbps = nics[mep_nics_first(set)].mbps;
        if (mbps > most)
            fastest = 0, most = mbps;
        if (mbps == most)
            fastest |= set & -set;
    }
    return fastest;
}

void mep_nics_names(const struct mep_nic nics[], uint32_t set, char *text, size_t room)
{
    text[0] = '\0';
    for (; set; set &= set - 1) {
        size_t used = strlen(text);
        snprintf(text + used, room - used, "%s%s", used ? "," : "", nics[mep_nics_first(set)].name);
    }
}

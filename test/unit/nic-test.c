/* The host is that of system/network/make-sysfs. */
#include "harness.h"
#include "transport/net/nic/near.h"
#include "transport/net/nic/rails.h"
#include "transport/net/nic/rdma.h"
#include <arpa/inet.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct mep_nic adapters[] = {
    {.name = "mlx5_0"}, {.name = "mlx5_1:1"}, {.name = "rdmap34s0", .bus = "0000:22:00.0"},
    {.name = "mlx5_3"}, {.name = "mlx5"},
};

static struct mep_nic interface(const char *name, const char *address, int bits, uint32_t mbps)
{
    struct mep_nic nic = {.mbps = mbps, .prefix_bits = bits};
    strncpy(nic.name, name, sizeof nic.name - 1);
    if (inet_pton(AF_INET, address, &nic.ip.v4.sin_addr) == 1)
        nic.ip.any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, address, &nic.ip.v6.sin6_addr) == 1)
        nic.ip.any.sa_family = AF_INET6;
    return nic;
}

static void run(char *command[])
{
    pid_t child;
    int status;
    CHECK(!posix_spawnp(&child, *command, NULL, NULL, command, environ));
    CHECK(waitpid(child, &status, 0) == child && !status);
}

static uint32_t nearest(unsigned long cpus, uint32_t set)
{
    cpu_set_t binding;
    CPU_ZERO(&binding);
    for (; cpus; cpus &= cpus - 1)
        CPU_SET(__builtin_ctzl(cpus), &binding);
    return mep_near_cpus(&binding, adapters, set);
}

static void own_node_first(void)
{
    CHECK_EQ(nearest(0x1, 0xf), 0x3);
    CHECK_EQ(nearest(0x2, 0xf), 0x4);
    CHECK_EQ(nearest(0x200, 0xf), 0x4);
    CHECK_EQ(nearest(0x8, 0xf), 0x8);
    CHECK_EQ(nearest(0x3, 0xf), 0x7);
    CHECK_EQ(nearest(0xf, 0xf), 0xf);
    /* The kernel knows no mlx5. */
    CHECK_EQ(nearest(0x2, 0x1f), 0x14);
}

static void else_the_nearest(void)
{
    CHECK_EQ(nearest(0x4, 0xf), 0x8);
    CHECK_EQ(nearest(0x4, 0x7), 0x4);
    CHECK_EQ(nearest(0x1, 0xc), 0x4);
    CHECK_EQ(nearest(0x10, 0xf), 0xf);
}

static void beside_a_gpu(void)
{
    CHECK_EQ(mep_near_device("0000:11:01.0", adapters, 0x1f), 0x2);
    CHECK_EQ(mep_near_device("0000:11:01.0", adapters, 0xd), 0x1);
    CHECK_EQ(mep_near_device("0000:11:01.0", adapters, 0xc), 0x4);
    CHECK_EQ(mep_near_device("00000000:4A:00.0", adapters, 0xf), 0x8);
    CHECK_EQ(mep_near_device("0000:77:00.0", adapters, 0xf), 0xf);
}

/* Not one that is down, nor one with no link layer. */
static void rdma_ports(void)
{
    struct mep_rdma_port *ports;
    struct mep_nic nics[5];
    char names[100];
    CHECK_EQ(mep_rdma_ports(&ports), COUNT_OF(nics));
    for (size_t i = 0; i < COUNT_OF(nics); i++) {
        nics[i] = ports[i].nic;
        CHECK_EQ(ports[i].is_ethernet, i >= 3);
    }
    free(ports);
    mep_nics_names(nics, 0x1f, names, sizeof names);
    CHECK_TEXT(names, "mlx5_0:1,mlx5_1:1,mlx5_1:2,mlx5_2:1,mlx5_3:1");
    CHECK_EQ(mep_nics_fastest(nics, 0x1f), 0x3);
    CHECK_EQ(mep_nics_subnet_of(nics, 0x1f, 0), 0x3);
    CHECK_EQ(mep_nics_subnet_of(nics, 0x1f, 2), 0x4);
    CHECK_TEXT(inet_ntop(AF_INET, &nics[3].ip.v4.sin_addr, names, sizeof names), "192.0.2.9");
    CHECK_TEXT(inet_ntop(AF_INET6, &nics[4].ip.v6.sin6_addr, names, sizeof names), "2001:db8::9");
}

static void names_and_units(void)
{
    struct mep_problem problem;
    const struct {
        const char *list;
        uint32_t set;
    } rows[] = {{"mlx5_0", 0x1},
                {"mlx5_1", 0x2},
                {"mlx5_1:1", 0x2},
                {"1", 0x2},
                {"0, 3", 0xd},
                {"mlx5", 0x10},
                {"eth0,mlx5_3,", 0x8},
                {"mlx5_1:2", 0},
                {"mlx", 0},
                {"mlx5_00", 0},
                {"2", 0},
                {",", 0}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        CHECK_EQ(mep_nics_usable(adapters, COUNT_OF(adapters), rows[i].list, &problem),
                 rows[i].set);
    CHECK_TEXT(problem.text,
               "names no NIC that is up; these are: mlx5_0,mlx5_1:1,rdmap34s0,mlx5_3,mlx5");
}

static void down_and_local(void)
{
    struct mep_problem problem;
    struct mep_nic nics[] = {
        interface("lo", "127.0.0.1", 8, 0), interface("tap0", "fe80::1", 64, 0),
        interface("eth0", "192.0.2.1", 24, 0), interface("eth1", "2001:db8::1", 64, 0)};
    CHECK_EQ(mep_nics_usable(nics, 4, NULL, &problem), 0xc);
    CHECK_EQ(mep_nics_usable(nics, 4, "lo", &problem), 0x1);
    nics[2].down = true;
    CHECK_EQ(mep_nics_usable(nics, 4, NULL, &problem), 0x8);
    CHECK_EQ(mep_nics_usable(nics, 4, "eth0,eth1", &problem), 0x8);
    CHECK_EQ(mep_nics_usable(nics, 4, "eth0", &problem), 0);
    CHECK_EQ(mep_nics_usable(nics, 3, NULL, &problem), 0x3);
    CHECK_EQ(mep_nics_usable(nics + 2, 1, NULL, &problem), 0);
    CHECK_TEXT(problem.text, "finds every NIC down: eth0");
}

static void subnets_and_speeds(void)
{
    struct mep_nic nics[] = {
        interface("a", "192.0.2.1", 25, 1000),  interface("b", "192.0.2.129", 25, 25000),
        interface("c", "192.0.2.127", 25, 0),   interface("d", "2001:db8::1", 64, 25000),
        interface("e", "2001:db8::2", 64, 100), interface("f", "2001:db8:1::1", 64, 0)};
    CHECK_EQ(mep_nics_subnet_of(nics, 0x3f, 0), 0x5);
    CHECK_EQ(mep_nics_subnet_of(nics, 0x3a, 1), 0x2);
    CHECK_EQ(mep_nics_subnet_of(nics, 0x38, 3), 0x18);
    CHECK_EQ(mep_nics_subnet_of(adapters, 0x1f, 0), 0x1f);
    CHECK_EQ(mep_nics_fastest(nics, 0x3f), 0xa);
    CHECK_EQ(mep_nics_fastest(nics, 0x24), 0x24);
}

/* Planes have one size here, since endpoints take them in turn. */
static void check_spread(unsigned planes, unsigned nics, unsigned ranks, unsigned endpoints)
{
    unsigned users[MEP_MAX_NICS] = {0};
    struct mep_rails all = {.plane_count = planes};
    for (unsigned nic = 0; nic < planes * nics; nic++)
        all.planes[nic % planes] |= mep_nic_bit(nic);
    for (; all.place < ranks; all.place++) {
        for (unsigned endpoint = 0; endpoint < endpoints; endpoint++) {
            unsigned rails[MEP_MAX_RAILS], count = mep_rails_list(&all, endpoint, rails);
            uint32_t striped = 0;
            for (unsigned n = 0; n < count; n++)
                striped |= mep_nic_bit(mep_rail_nic(&all, endpoint, rails[n]));
            CHECK_EQ(rails[0], mep_rail_home(&all, endpoint));
            CHECK_EQ(count, planes * (nics < MEP_STRIPE_RAILS ? nics : MEP_STRIPE_RAILS));
            CHECK_EQ(mep_nics_count(striped), count);
            users[mep_rail_nic(&all, endpoint, rails[0])]++;
        }
    }
    for (unsigned nic = 0; nic < planes * nics; nic++)
        CHECK_EQ(users[nic], ranks * endpoints / (planes * nics));
}

static void even_spread(void)
{
    for (unsigned planes = 1; planes <= MEP_MAX_PLANES; planes++) {
        for (unsigned nics = 1; nics <= MEP_MAX_NICS / MEP_MAX_PLANES; nics++) {
            check_spread(planes, nics, 2 * nics, planes);
            check_spread(planes, nics, 1, planes * nics);
        }
    }
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(own_node_first),     CASE(else_the_nearest),
                                      CASE(names_and_units),    CASE(down_and_local),
                                      CASE(subnets_and_speeds), CASE(even_spread),
                                      CASE(beside_a_gpu),       CASE(rdma_ports)};
    char root[] = "/tmp/mep-sysfs-XXXXXX";
    CHECK(mkdtemp(root));
    run((char *[]){TESTS "/system/network/make-sysfs", root, NULL});
    setenv("HWLOC_FSROOT", root, 1);
    int status = run_cases(argc, argv, cases, COUNT_OF(cases));
    run((char *[]){"rm", "-r", root, NULL});
    return status;
}

/* Which ranks the launcher has put on which host, and the nodes that MPICH's variables pretend. */
#include "adapter/adapter.h"

#include "adapter/pmi.h"
#include "mep_launch.h"
#include "util/pmi.h"
#include "util/pmix.h"
#include <search.h>

static struct mep_rank_map hosts, pretended;
/* What MPICH knows, which is what any thread may ask for. */
static const struct mep_rank_map *nodes;

/* Returns PMI_process_mapping, of any length, for the caller to free; or NULL. */
static char *ask_launcher(void)
{
    char *request;
    if (mep_pmix_job())
        return mep_pmix_mapping();
    if (asprintf(&request, "cmd=get kvsname=%s key=PMI_process_mapping\n", MPIR_pmi_job_id()) < 0)
        return NULL;
    char *reply = mep_launcher_ask(mep_launcher_connection(), request);
    mep_exchange_check(!reply);
    if (reply && !mep_pmi_value(reply, "value", reply, strlen(reply)))
        reply[0] = '\0';
    free(request);
    return reply;
}

struct host {
    uint64_t digest;
    uint32_t number;
};

static int compare_hosts(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

/* A launcher tells nothing of a placement that is too irregular for one value of PMI's. */
static void compare_names(uint32_t size)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    mep_bootstrap_publish(&mep_bootstrap, &(uint64_t){mep_hash(name)}, sizeof(uint64_t));
    void *known = NULL;
    for (uint32_t rank = 0, count = 0; rank < size; rank++) {
        struct host *host = mep_alloc(sizeof *host);
        mep_bootstrap_read(&mep_bootstrap, rank, &host->digest, sizeof host->digest);
        struct host **found = tsearch(host, &known, compare_hosts);
        if (!found)
            mep_die("out of memory for the names of the hosts");
        if (*found == host)
            host->number = count++;
        else
            free(host);
        mep_rank_map_add(&hosts, (*found)->number, 1, 1);
    }
    tdestroy(known, free);
    mep_rank_map_finish(&hosts, size);
}

/* Returns whether it has made a mapping. */
static bool pretend(uint32_t size)
{
    uint32_t cliques = MPIR_CVAR_NUM_CLIQUES > 1    ? mep_min(MPIR_CVAR_NUM_CLIQUES, size)
                       : MPIR_CVAR_ODD_EVEN_CLIQUES ? mep_min(2, size)
                                                    : 1;
    if (MPIR_CVAR_NOLOCAL)
        cliques = size;
    if (cliques <= 1 || (hosts.node_count > 1 && !MPIR_CVAR_NOLOCAL))
        return false;
    uint32_t larger = MPIR_CVAR_CLIQUES_BY_BLOCK ? size % cliques : 0;
    uint32_t each = MPIR_CVAR_CLIQUES_BY_BLOCK ? size / cliques : 1;
    if (larger)
        mep_rank_map_add(&pretended, 0, larger, each + 1);
    mep_rank_map_add(&pretended, larger, cliques - larger, each);
    mep_rank_map_finish(&pretended, size);
    return true;
}

void mep_placement_adopt(const struct mep_rank_map *mapping)
{
    nodes = mapping;
    mep_bootstrap_arrange(&mep_bootstrap, mapping, true);
    MPIR_Process.num_nodes = (int)mapping->node_count;
    MPIR_Process.local_rank = (int)mep_bootstrap.member;
    MPIR_Process.local_size = (int)mep_bootstrap.member_count;
    MPIR_Process.node_local_map =
        mep_realloc(MPIR_Process.node_local_map, mep_bootstrap.member_count * sizeof(int));
    for (uint32_t member = 0; member < mep_bootstrap.member_count; member++)
        MPIR_Process.node_local_map[member] =
            (int)mep_rank_map_rank(mapping, mep_bootstrap.node, member);
}

void mep_hook_placement_find(void)
{
    uint32_t size = MPIR_Process.size;
    /* MPI may have run before. */
    mep_rank_map_destroy(&hosts);
    mep_rank_map_destroy(&pretended);
    MPIR_Process.node_local_map = NULL;
    mep_bootstrap.rank = MPIR_Process.rank;
    mep_bootstrap.hosts = &hosts;
    if (size == 1) {
        mep_rank_map_add(&hosts, 0, 1, 1);
        mep_rank_map_finish(&hosts, size);
    } else {
        char *text = ask_launcher();
        if (!text || !mep_rank_map_parse(&hosts, text, size))
            compare_names(size);
        free(text);
    }
    mep_placement_adopt(pretend(size) ? &pretended : &hosts);
}

int mep_hook_node_of(int rank)
{
    return (int)mep_rank_map_node(nodes, rank);
}

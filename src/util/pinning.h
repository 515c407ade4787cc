/* What the user asks of pinning, and the settings that say it. Nothing here looks at a machine. */
#ifndef MEP_PINNING_H
#define MEP_PINNING_H

#include "util/settings.h"
#include "util/system.h"

/* The parts of a host. */
enum mep_level {
    MEP_LEVEL_HOST,
    MEP_LEVEL_SOCKET,
    MEP_LEVEL_NUMA,
    MEP_LEVEL_CACHE3,
    MEP_LEVEL_CACHE2,
    MEP_LEVEL_CORE,
    MEP_LEVEL_CPU,
    MEP_LEVELS
};

enum mep_pin_kind {
    MEP_PIN_OFF,
    MEP_PIN_SHARE,   /* an equal share of the region */
    MEP_PIN_THREADS, /* a CPU for each OpenMP thread, if there are enough, or else a share */
    MEP_PIN_UNITS,   /* `width` parts of the level `unit` */
    MEP_PIN_LIST,
};

/* Which domain a rank gets. With more ranks than domains, SCATTER and CYCLIC start again, and under
 * the others neighbours share one. */
enum mep_pin_order {
    MEP_ORDER_COMPACT,
    MEP_ORDER_SCATTER,
    MEP_ORDER_BUNCH,  /* blocks of ranks go to each socket or NUMA node, and are compact there */
    MEP_ORDER_SPREAD, /* the same, with even gaps */
    MEP_ORDER_CYCLIC
};

/* A host's ranks are dealt to its regions, `per_region` at a time, and each gets a domain there. */
struct mep_pinning {
    enum mep_pin_kind kind;
    enum mep_level region;
    int per_region;
    enum mep_level unit;
    int width;
    enum mep_pin_order order;
    const char *list;
    bool one_thread; /* of each core, if that leaves enough */
    /* The same domains, but in turns of the parts of the level `cycle`, and else in their order. */
    bool renumbers;
    enum mep_level cycle;
};

/* CPUs by the kernel's numbers, in the layout of its masks. */
struct mep_mask {
    unsigned long words[MEP_MAX_CPUS / MEP_WORD_BITS];
};

static inline void mep_mask_add(struct mep_mask *cpus, int cpu)
{
    cpus->words[cpu / MEP_WORD_BITS] |= 1UL << cpu % MEP_WORD_BITS;
}

static inline void mep_mask_remove(struct mep_mask *cpus, int cpu)
{
    cpus->words[cpu / MEP_WORD_BITS] &= ~(1UL << cpu % MEP_WORD_BITS);
}

static inline bool mep_mask_has(const struct mep_mask *cpus, int cpu)
{
    return cpus->words[cpu / MEP_WORD_BITS] >> cpu % MEP_WORD_BITS & 1;
}

/* The level that any of the libraries calls `name`, or -1. */
int mep_level_parse(const char *name);

/* A list is "0,2,4-7" with an entry for each CPU, "0:8:9-15" with one for each set, or
 * "[0x0f,0xf0]" with one for each mask. Returns the number of entries, or -1. Adds entry `wanted`
 * to `cpus`, or all of them if that is negative. */
int64_t mep_pin_list_parse(const char *list, int64_t wanted, struct mep_mask *cpus);

/* Weighs the settings against each other. Returns the variable that decided, or NULL for none. */
const char *mep_pinning_of(const struct mep_settings *settings, struct mep_pinning *pinning);

/* MEP_PIN_DOMAIN's value for Intel MPI's domain and order. The second may be NULL. */
const char *mep_pin_intel_domain(const char *domain, const char *order);

/* For the table of settings. */
int mep_perhost_check(const char *text, struct mep_problem *problem);
int mep_pin_domain_check(const char *text, struct mep_problem *problem);
int mep_pin_list_check(const char *text, struct mep_problem *problem);
const char *mep_pin_translate(const char *alias, const char *text, struct mep_problem *problem);

/* The level of which a word such as "allcores" means every part, or -1. */
int mep_level_parse_all(const char *word);

#endif

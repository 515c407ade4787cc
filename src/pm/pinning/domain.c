#include "pm/pinning/domain.h"

#include "pm/cli/words.h"
#include "util/cpus.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Neighbouring CPUs of a machine. */
struct span {
    const struct mep_cpu *cpus;
    int count;
};

/* A span in parts: part p is from starts[p] to starts[p + 1]. */
struct parts {
    const struct mep_cpu *cpus;
    int count;
    int starts[MEP_MAX_CPUS + 1];
};

static void cut(struct span span, enum mep_level level, struct parts *parts)
{
    parts->cpus = span.cpus;
    parts->count = 1;
    parts->starts[0] = 0;
    for (int i = 1; i < span.count; i++) {
        if (span.cpus[i].ids[level] != span.cpus[i - 1].ids[level])
            parts->starts[parts->count++] = i;
    }
    parts->starts[parts->count] = span.count;
}

static struct span span_of(const struct parts *parts, int first, int end)
{
    return (struct span){parts->cpus + parts->starts[first],
                         parts->starts[end] - parts->starts[first]};
}

static struct span whole(const struct mep_machine *machine)
{
    return (struct span){machine->cpus, machine->count};
}

static void add_span(struct mep_mask *domain, struct span span)
{
    for (int i = 0; i < span.count; i++)
        mep_mask_add(domain, span.cpus[i].ids[MEP_LEVEL_CPU]);
}

int mep_machine_parts(const struct mep_machine *machine, enum mep_level level)
{
    struct parts parts;
    cut(whole(machine), level, &parts);
    return parts.count;
}

static int scale(int value, int numerator, int denominator)
{
    return (int)((int64_t)value * numerator / denominator);
}

/* Where a domain is: which socket, which NUMA node in that, and so on, and last which in a core. */
static const enum mep_level nesting[] = {MEP_LEVEL_SOCKET, MEP_LEVEL_NUMA, MEP_LEVEL_CACHE3,
                                         MEP_LEVEL_CORE, MEP_LEVEL_CPU};
enum { DEPTH = sizeof nesting / sizeof *nesting };
struct position {
    int steps[DEPTH];
    int domain;
};

static int innermost_first(const void *a, const void *b)
{
    const struct position *left = a, *right = b;
    int depth = DEPTH - 1;
    while (depth && left->steps[depth] == right->steps[depth])
        depth--;
    return left->steps[depth] - right->steps[depth];
}

/* The nth of `count` equal domains in the first `used` parts, in an order that puts each as far as
 * it can from those before. */
static int scattered(const struct parts *parts, int used, int count, int nth)
{
    struct position *positions = mep_alloc(count * sizeof *positions);
    const struct mep_cpu *before = parts->cpus;
    positions[0] = (struct position){0};
    for (int d = 1; d < count; d++) {
        const struct mep_cpu *first = parts->cpus + parts->starts[scale(d, used, count)];
        int depth = 0;
        while (depth < DEPTH - 1 && first->ids[nesting[depth]] == before->ids[nesting[depth]])
            depth++;
        positions[d] = (struct position){.domain = d};
        memcpy(positions[d].steps, positions[d - 1].steps, (depth + 1) * sizeof(int));
        positions[d].steps[depth]++;
        before = first;
    }
    qsort(positions, count, sizeof *positions, innermost_first);
    int domain = positions[nth % count].domain;
    free(positions);
    return domain;
}

/* Whole cores while there are enough. The shares cover the region, so that several jobs load it
 * evenly. With more ranks than CPUs, the kernel balances better than any fixed choice. */
static struct span share_of(struct span region, struct mep_seat seat, enum mep_pin_order order)
{
    struct parts parts;
    if (seat.count > region.count)
        return region;
    cut(region, MEP_LEVEL_CORE, &parts);
    if (seat.count > parts.count)
        cut(region, MEP_LEVEL_CPU, &parts);
    int share = order == MEP_ORDER_SCATTER ? scattered(&parts, parts.count, seat.count, seat.index)
                                           : seat.index;
    return span_of(&parts, scale(share, parts.count, seat.count),
                   scale(share + 1, parts.count, seat.count));
}

static void add_units(const struct mep_machine *machine, struct span region, struct mep_seat seat,
                      const struct mep_pinning *pinning, struct mep_mask *domain)
{
    struct parts units;
    cut(region, pinning->unit, &units);
    int width = (int)mep_min(pinning->width, units.count), domains = units.count / width;
    int64_t chosen = seat.index;
    if (pinning->order == MEP_ORDER_SCATTER)
        chosen = scattered(&units, domains * width, domains, seat.index);
    else if (pinning->order == MEP_ORDER_SPREAD ||
             (pinning->order != MEP_ORDER_CYCLIC && seat.count > domains))
        chosen = scale(seat.index, domains, seat.count);

    /* A unit may be larger than the region, so its CPUs are looked for in the whole machine. */
    struct mep_mask ids = {0};
    for (int i = 0; i < width; i++)
        mep_mask_add(
            &ids, units.cpus[units.starts[(chosen * width + i) % units.count]].ids[pinning->unit]);
    for (int i = 0; i < machine->count; i++) {
        if (mep_mask_has(&ids, machine->cpus[i].ids[pinning->unit]))
            mep_mask_add(domain, machine->cpus[i].ids[MEP_LEVEL_CPU]);
    }
}

/* Makes the seat one among the ranks of its region. */
static struct span enter_region(const struct mep_machine *machine,
                                const struct mep_pinning *pinning, struct mep_seat *seat)
{
    struct parts regions;
    cut(whole(machine), pinning->region, &regions);
    int64_t turn = pinning->per_region ? pinning->per_region : 1, round = turn * regions.count;
    int region = (int)(seat->index / turn % regions.count);
    int64_t in_last_round = seat->count % round - region * turn;
    seat->index = (int)(seat->index / round * turn + seat->index % turn);
    seat->count =
        (int)(seat->count / round * turn + (in_last_round > 0 ? mep_min(in_last_round, turn) : 0));
    return span_of(&regions, region, region + 1);
}

/* The first of `ranks` whose even share of the region starts at `cpu` or later. */
static int first_rank_from(int cpu, struct span region, int ranks)
{
    return (int)(((int64_t)cpu * ranks + region.count - 1) / region.count);
}

/* Divides the ranks in blocks among the parts of a level, unless a block would not fit its part.
 * Makes the seat one among its block. */
static struct span enter_block(struct span region, const struct mep_pinning *pinning,
                               struct mep_seat *seat)
{
    struct parts parts, units;
    struct span home = region;
    struct mep_seat inner = *seat;
    cut(region, MEP_LEVEL_NUMA, &parts);
    if (parts.count == 1 || seat->count % parts.count)
        cut(region, MEP_LEVEL_SOCKET, &parts);
    for (int p = 0; p < parts.count; p++) {
        int first = first_rank_from(parts.starts[p], region, seat->count);
        int ranks = first_rank_from(parts.starts[p + 1], region, seat->count) - first;
        cut(span_of(&parts, p, p + 1), pinning->unit, &units);
        if ((int64_t)ranks * pinning->width > units.count)
            return region;
        if (seat->index >= first && seat->index < first + ranks) {
            home = span_of(&parts, p, p + 1);
            inner.index = seat->index - first, inner.count = ranks;
        }
    }
    *seat = inner;
    return home;
}

static void find_domain(const struct mep_machine *machine, const struct mep_pinning *pinning,
                        struct mep_seat seat, struct mep_mask *domain)
{
    struct span region = enter_region(machine, pinning, &seat);
    struct mep_pinning units = *pinning;
    if (units.kind == MEP_PIN_THREADS && seat.threads &&
        seat.threads <= region.count / seat.count) {
        units.kind = MEP_PIN_UNITS;
        units.width = seat.threads;
    }
    if (units.kind != MEP_PIN_UNITS) {
        add_span(domain, share_of(region, seat, pinning->order));
        return;
    }
    if (units.order == MEP_ORDER_BUNCH || units.order == MEP_ORDER_SPREAD)
        region = enter_block(region, &units, &seat);
    add_units(machine, region, seat, &units, domain);
}

/* The seat that has the nth domain in the order of `cycle`. */
static int renumbered(const struct mep_machine *machine, const struct mep_pinning *pinning,
                      struct mep_seat seat, int nth)
{
    struct position *positions = mep_alloc(seat.count * sizeof *positions);
    int turns[MEP_MAX_CPUS] = {0}; /* by part */
    for (seat.index = 0; seat.index < seat.count; seat.index++) {
        struct mep_mask domain = {0};
        int first = 0, last = machine->count - 1;
        find_domain(machine, pinning, seat, &domain);
        while (!mep_mask_has(&domain, machine->cpus[first].ids[MEP_LEVEL_CPU]))
            first++;
        while (!mep_mask_has(&domain, machine->cpus[last].ids[MEP_LEVEL_CPU]))
            last--;
        int part = machine->cpus[first].ids[pinning->cycle];
        bool takes_turns =
            pinning->cycle != MEP_LEVEL_HOST && part == machine->cpus[last].ids[pinning->cycle];
        positions[seat.index] =
            (struct position){{seat.index, first, takes_turns ? turns[part]++ : 0}, seat.index};
    }
    qsort(positions, seat.count, sizeof *positions, innermost_first);
    int index = positions[nth].domain;
    free(positions);
    return index;
}

/* Returns a copy with the first CPU of each core, or the machine if that copy has too few. */
static const struct mep_machine *without_siblings(const struct mep_machine *machine,
                                                  const struct mep_pinning *pinning,
                                                  struct mep_seat seat)
{
    static struct mep_machine narrow;
    struct parts cores;
    cut(whole(machine), MEP_LEVEL_CORE, &cores);
    int each = pinning->kind == MEP_PIN_THREADS && seat.threads ? seat.threads : pinning->width;
    if ((int64_t)each * seat.count > cores.count)
        return machine;
    for (narrow.count = 0; narrow.count < cores.count; narrow.count++)
        narrow.cpus[narrow.count] = machine->cpus[cores.starts[narrow.count]];
    return &narrow;
}

static int check_allowed(const struct mep_machine *machine, const struct mep_mask *listed,
                         struct mep_problem *problem)
{
    struct mep_mask allowed = {0};
    add_span(&allowed, whole(machine));
    for (int cpu = 0; cpu < MEP_MAX_CPUS; cpu++) {
        if (mep_mask_has(listed, cpu) && !mep_mask_has(&allowed, cpu))
            return mep_problem_set(problem, -EINVAL,
                                   "cannot pin to CPU %d: the job may use only %.400s", cpu,
                                   mep_mask_text(&allowed));
    }
    return 0;
}

static void keep_cpus(struct mep_machine *machine, const struct mep_mask *cpus, bool members)
{
    int kept = 0;
    for (int i = 0; i < machine->count; i++) {
        if (mep_mask_has(cpus, machine->cpus[i].ids[MEP_LEVEL_CPU]) == members)
            machine->cpus[kept++] = machine->cpus[i];
    }
    machine->count = kept;
}

int mep_machine_restrict(struct mep_machine *machine, const char *list, struct mep_problem *problem)
{
    struct mep_mask listed = {0};
    mep_pin_list_parse(list, -1, &listed);
    if (check_allowed(machine, &listed, problem))
        return -EINVAL;
    keep_cpus(machine, &listed, true);
    return 0;
}

int mep_machine_exclude(struct mep_machine *machine, const char *list, struct mep_problem *problem)
{
    struct mep_mask listed = {0};
    mep_pin_list_parse(list, -1, &listed);
    keep_cpus(machine, &listed, false);
    return machine->count
               ? 0
               : mep_problem_set(problem, -EINVAL,
                                 "the job has no CPU but %.400s, which it excludes", list);
}

int mep_domain_find(const struct mep_machine *machine, const struct mep_pinning *pinning,
                    struct mep_seat seat, struct mep_mask *domain, struct mep_problem *problem)
{
    *domain = (struct mep_mask){0};
    if (pinning->kind == MEP_PIN_OFF) {
        add_span(domain, whole(machine));
        return 0;
    }
    if (pinning->kind == MEP_PIN_LIST) {
        int64_t entries = mep_pin_list_parse(pinning->list, -1, &(struct mep_mask){0});
        mep_pin_list_parse(pinning->list, seat.index % entries, domain);
        return check_allowed(machine, domain, problem);
    }
    if (pinning->one_thread)
        machine = without_siblings(machine, pinning, seat);
    if (pinning->renumbers && seat.count <= machine->count)
        seat.index = renumbered(machine, pinning, seat, seat.index);
    find_domain(machine, pinning, seat, domain);
    return 0;
}

bool mep_domains_are_crowded(const struct mep_machine *machine, const struct mep_pinning *pinning,
                             struct mep_seat seat, int threads, struct mep_problem *warning)
{
    /* Ranks without threads are often crowded on purpose, in tests that allow no other output. */
    if (threads < 2)
        return false;
    struct mep_mask all = {0}, domain;
    struct mep_pinning any_order = *pinning;
    any_order.renumbers = false;
    int fewest = machine->count;
    for (seat.index = 0; seat.index < (int)mep_min(seat.count, machine->count); seat.index++) {
        if (mep_domain_find(machine, &any_order, seat, &domain, warning))
            return false;
        fewest = (int)mep_min(fewest, mep_mask_count(&domain));
        for (size_t w = 0; w < MEP_MAX_CPUS / MEP_WORD_BITS; w++)
            all.words[w] |= domain.words[w];
    }
    int used = seat.count > machine->count ? machine->count : mep_mask_count(&all);
    int room = (int)mep_min(fewest, used / seat.count);
    if (threads <= room)
        return false;
    bool host_is_full = threads > machine->count / seat.count;
    mep_problem_set(
        warning, 0,
        "warning: more threads than CPUs: %d rank%s with %d threads each on %d CPU%s of "
        "one host; %s",
        seat.count, seat.count == 1 ? "" : "s", threads, used, used == 1 ? "" : "s",
        host_is_full ? "lower OMP_NUM_THREADS or the ranks per host"
                     : "pin the ranks to more CPUs, as MEP_PIN_DOMAIN=omp does");
    return true;
}

int mep_mask_count(const struct mep_mask *cpus)
{
    int count = 0;
    for (size_t w = 0; w < MEP_MAX_CPUS / MEP_WORD_BITS; w++)
        count += __builtin_popcountl(cpus->words[w]);
    return count;
}

const char *mep_mask_text(const struct mep_mask *cpus)
{
    bool members[MEP_MAX_CPUS];
    size_t room = sizeof "8191," * (mep_mask_count(cpus) + 2);
    char *text = mep_keep(room);
    for (int cpu = 0; cpu < MEP_MAX_CPUS; cpu++)
        members[cpu] = mep_mask_has(cpus, cpu);
    mep_list_ranges(members, MEP_MAX_CPUS, text, room);
    return text;
}

#include "coll/places.h"

#include <hwloc.h>
#include <sched.h>

_Static_assert(sizeof(struct mep_place) == sizeof((struct mep_member *)0)->place, "shared format");

static void find_cpus(uint16_t cpus[2])
{
    cpu_set_t sets[MEP_MAX_CPUS / CPU_SETSIZE] = {0};
    sched_getaffinity(0, sizeof sets, sets);
    cpus[0] = cpus[1] = 0;
    for (int cpu = 0, left = CPU_COUNT_S(sizeof sets, sets), all = left; left; cpu++) {
        if (CPU_ISSET_S(cpu, sizeof sets, sets)) {
            cpus[0] = left-- == all ? cpu : cpus[0];
            cpus[1] = cpu;
        }
    }
}

/* NULL if it cannot be loaded. */
static hwloc_topology_t load(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology))
        return NULL;
    /* Other ranks may be allowed other CPUs. */
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    /* That one would visit each CPU. The flag that forbids it needs hwloc 2.5. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (!hwloc_topology_load(topology))
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

/* An id is -1 unless one object of that kind has both the first CPU and the last. */
static struct mep_place place_in(hwloc_topology_t topology, const uint16_t cpus[2])
{
    static const hwloc_obj_type_t types[MEP_PLACE_IDS] = {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE,
                                                          HWLOC_OBJ_L3CACHE};
    struct mep_place place = {{-1, -1, -1}};
    for (unsigned i = 0; topology && i < MEP_PLACE_IDS; i++) {
        hwloc_obj_t object = NULL;
        while (place.ids[i] < 0 &&
               (object = hwloc_get_next_obj_by_type(topology, types[i], object))) {
            if (hwloc_bitmap_isset(object->cpuset, cpus[0]) &&
                hwloc_bitmap_isset(object->cpuset, cpus[1]))
                place.ids[i] = (int32_t)object->logical_index;
        }
    }
    return place;
}

void mep_place_publish(struct mep_segment *segment)
{
    struct mep_member *self = mep_segment_self(segment);
    find_cpus(self->cpus);
    /* Release, paired with the acquire in stage_of. */
    atomic_store_explicit(&self->place_stage, MEP_PLACE_HAS_CPUS, memory_order_release);
}

static unsigned stage_of(const struct mep_member *member)
{
    return atomic_load_explicit(&member->place_stage, memory_order_acquire);
}

static void place_all(struct mep_segment *segment)
{
    hwloc_topology_t topology = load();
    for (unsigned i = 0; i < segment->member_count; i++) {
        struct mep_member *member = &segment->directory->members[i];
        if (stage_of(member) == MEP_PLACE_HAS_CPUS) {
            memcpy(member->place, place_in(topology, member->cpus).ids, sizeof member->place);
            atomic_store_explicit(&member->place_stage, MEP_PLACE_KNOWN, memory_order_release);
        }
    }
    if (topology)
        hwloc_topology_destroy(topology);
}

struct mep_place mep_place_of(struct mep_segment *segment, unsigned member)
{
    struct mep_directory *directory = segment->directory;
    const struct mep_member *other = &directory->members[member];
    /* Ranks that start apart may get here before another has started. */
    for (unsigned spins = 0; stage_of(other) != MEP_PLACE_KNOWN; mep_back_off(&spins)) {
        if (stage_of(other) == MEP_PLACE_HAS_CPUS &&
            !atomic_exchange(&directory->is_placing, true)) {
            if (stage_of(other) != MEP_PLACE_KNOWN)
                place_all(segment);
            atomic_store(&directory->is_placing, false);
        }
    }
    struct mep_place place;
    memcpy(place.ids, other->place, sizeof place.ids);
    return place;
}

struct mep_place mep_place_of_self(void)
{
    uint16_t cpus[2];
    find_cpus(cpus);
    hwloc_topology_t topology = load();
    struct mep_place place = place_in(topology, cpus);
    if (topology)
        hwloc_topology_destroy(topology);
    return place;
}

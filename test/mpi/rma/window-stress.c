/* Threads mix all kinds of epoch, operation and datatype on each kind of window, as a seed decides.
 *
 * Each thread has slots of its own at every rank, and keeps a model of them. All threads also add
 * to common counters, and change one word under an exclusive lock.
 * ranks: 4
 * configurations: shm shm-pipeline ofi ofi-rma ucx-rma mixed
 */
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for explicit_bzero
#include "../../support/check.h"
#include <omp.h>
#include <stddef.h>

enum { RANKS = 4, THREADS = 3, SLOTS = 3, SLOT_INTS = 1 << 16, MOST_INTS = SLOT_INTS / 3 };
enum { COUNTERS = 600, MOST_PENDING = 48 };
enum flavour { CREATED, CREATED_ON_MPI_MEMORY, ALLOCATED, DYNAMIC, FLAVOURS };
enum epoch { FENCE, POST, LOCK, LOCK_ALL, EPOCHS };
enum kind { PUT, GET, ADD, REPLACE, FETCH_MAXIMUM, READ, SWAP, KINDS };

struct part {
    unsigned guarded, counters[COUNTERS];
    unsigned slots[RANKS][THREADS][SLOTS][SLOT_INTS];
};

/* Where the ints of a buffer lie. */
struct shape {
    MPI_Datatype type;
    int count, *places;
};

/* An operation that may not be complete yet. */
struct pending {
    int target, ints;
    unsigned *operand, *result, *expected;
    int *places; /* of the result */
    MPI_Request request;
};

static struct thread {
    uint64_t random;
    unsigned model[RANKS][SLOTS][SLOT_INTS];
    enum { IDLE, ATOMIC, TAKEN } use[RANKS][SLOTS];
    struct pending pending[MOST_PENDING];
    int pending_count;
    unsigned added[RANKS][1 + COUNTERS]; /* to `guarded`, and to the counters */
} threads[THREADS];

static const MPI_Comm world = MPI_COMM_WORLD;
static MPI_Win window;
static MPI_Aint starts[RANKS];
static int units[RANKS];

static int below(struct thread *self, int limit)
{
    return (int)(next_random(&self->random) % (unsigned)limit);
}

static MPI_Aint place_of(int target, size_t offset)
{
    return starts[target] + (MPI_Aint)offset / units[target];
}

/* It takes at most three times as many places. */
static struct shape new_shape(struct thread *self, int ints)
{
    MPI_Datatype type = MPI_UNSIGNED;
    int *places = malloc(ints * sizeof(int));
    int form = below(self, 4), block = 1 + below(self, 1 << below(self, 13));
    while (ints % block)
        block--;
    for (int i = 0; i < ints; i++)
        places[i] = form == 0   ? i / block * 2 * block + i % block
                    : form == 1 ? 3 * (ints - 1 - i) + below(self, 3)
                                : i;
    if (form == 0)
        MPI_Type_vector(ints / block, block, 2 * block, MPI_UNSIGNED, &type);
    if (form == 1)
        MPI_Type_create_indexed_block(ints, 1, places, MPI_UNSIGNED, &type);
    if (form < 2)
        MPI_Type_commit(&type);
    return (struct shape){type, form < 2 ? 1 : ints, places};
}

static void free_type(MPI_Datatype type)
{
    if (type != MPI_UNSIGNED)
        MPI_Type_free(&type);
}

/* Checks and forgets the operations on a target, or on all for -1. */
static void settle(struct thread *self, int target)
{
    int kept = 0;
    for (struct pending *op = self->pending; op < self->pending + self->pending_count; op++) {
        if (target >= 0 && op->target != target) {
            self->pending[kept++] = *op;
            continue;
        }
        MPI_Wait(&op->request, MPI_STATUS_IGNORE);
        for (int i = 0; op->expected && i < op->ints; i++)
            expect(op->result[op->places[i]], op->expected[i]);
        /* An operation that still read this would put rubbish. */
        explicit_bzero(op->operand, 3 * sizeof(int) * op->ints);
        free(op->operand);
        free(op->result);
        free(op->expected);
        free(op->places);
    }
    self->pending_count = kept;
}

static void forget_uses(struct thread *self, int target)
{
    memset(self->use[target], 0, sizeof self->use[target]);
}

static void call(enum kind kind, struct pending *op, struct shape here, struct shape there,
                 MPI_Aint place, bool by_request)
{
    MPI_Op sign = kind == ADD       ? MPI_SUM
                  : kind == REPLACE ? MPI_REPLACE
                  : kind == READ    ? MPI_NO_OP
                                    : MPI_MAX;
#define HERE(buffer) op->buffer, here.count, here.type
#define THERE op->target, place, there.count, there.type
    if (kind == SWAP)
        MPI_Compare_and_swap(op->operand, op->operand + 1, op->result, MPI_UNSIGNED, op->target,
                             place, window);
    else if (kind == PUT && by_request)
        MPI_Rput(HERE(operand), THERE, window, &op->request);
    else if (kind == PUT)
        MPI_Put(HERE(operand), THERE, window);
    else if (kind == GET && by_request)
        MPI_Rget(HERE(result), THERE, window, &op->request);
    else if (kind == GET)
        MPI_Get(HERE(result), THERE, window);
    else if (kind <= REPLACE && by_request)
        MPI_Raccumulate(HERE(operand), THERE, sign, window, &op->request);
    else if (kind <= REPLACE)
        MPI_Accumulate(HERE(operand), THERE, sign, window);
    else if (by_request)
        MPI_Rget_accumulate(HERE(operand), HERE(result), THERE, sign, window, &op->request);
    else
        MPI_Get_accumulate(HERE(operand), HERE(result), THERE, sign, window);
}

static void change_model(enum kind kind, const unsigned *operand, unsigned *model)
{
    if (kind == ADD)
        *model += *operand;
    else if (kind == PUT || kind == REPLACE || (kind == FETCH_MAXIMUM && *operand > *model) ||
             (kind == SWAP && operand[1] == *model))
        *model = *operand;
}

/* Accumulates may follow each other in a slot, and must then keep their order. */
static void use_slot(struct thread *self, int target, bool is_passive)
{
    enum kind kind = below(self, KINDS);
    int slot = below(self, SLOTS);
    if (self->use[target][slot] == TAKEN || (self->use[target][slot] && kind <= GET))
        return;
    self->use[target][slot] = kind <= GET ? TAKEN : ATOMIC;
    int ints = kind == SWAP ? 1 : 1 + below(self, MOST_INTS >> below(self, 15));
    int first = below(self, 1 + ((SLOT_INTS - 3 * ints) >> below(self, 17)));
    struct shape here = new_shape(self, ints), there = new_shape(self, ints);
    if (kind == SWAP)
        here.places[0] = there.places[0] = 0;
    struct pending *op = &self->pending[self->pending_count++];
    *op = (struct pending){target,
                           ints,
                           calloc(ints, 3 * sizeof(unsigned)),
                           calloc(ints, 3 * sizeof(unsigned)),
                           kind == GET || kind > REPLACE ? malloc(ints * sizeof(int)) : NULL,
                           here.places,
                           MPI_REQUEST_NULL};
    unsigned *model = &self->model[target][slot][first];
    if (kind == SWAP)
        op->operand[1] = *model + below(self, 2);
    for (int i = 0; i < ints; i++) {
        op->operand[here.places[i]] = next_random(&self->random);
        if (op->expected)
            op->expected[i] = model[there.places[i]];
        change_model(kind, &op->operand[here.places[i]], &model[there.places[i]]);
    }
    size_t number = (rank * THREADS + (self - threads)) * SLOTS + slot;
    size_t offset = offsetof(struct part, slots) + (number * SLOT_INTS + first) * sizeof(int);
    bool by_request = is_passive && kind != SWAP && below(self, 3) == 0;
    call(kind, op, here, there, place_of(target, offset), by_request);
    free_type(here.type);
    free_type(there.type);
    free(there.places);
    if (by_request && below(self, 2)) {
        MPI_Wait(&op->request, MPI_STATUS_IGNORE);
        memset(op->operand, 0, 3 * sizeof(int) * ints);
    }
}

static void add_to_counters(struct thread *self, int target)
{
    static const unsigned ones[COUNTERS] = {[0 ... COUNTERS - 1] = 1};
    int count = below(self, 2) ? 1 : 1 + below(self, COUNTERS);
    MPI_Accumulate(ones, count, MPI_UNSIGNED, target,
                   place_of(target, offsetof(struct part, counters)), count, MPI_UNSIGNED, MPI_SUM,
                   window);
    for (int i = 1; i <= count; i++)
        self->added[target][i]++;
}

static void flush(struct thread *self, int target)
{
    int way = below(self, 4);
    if (way < 2)
        (way ? MPI_Win_flush : MPI_Win_flush_local)(target, window);
    else
        (way == 3 ? MPI_Win_flush_all : MPI_Win_flush_local_all)(window);
    settle(self, way < 2 ? target : -1);
    if (way % 2)
        forget_uses(self, target);
}

/* `targets` has a bit for each that may be used. */
static void operate(struct thread *self, unsigned targets, bool is_passive)
{
    for (int left = below(self, MOST_PENDING); left > 0; left--) {
        int target = below(self, RANKS), choice = below(self, 8);
        if (!(targets >> target & 1))
            continue;
        if (choice == 0 && is_passive)
            flush(self, target);
        else if (choice == 1)
            add_to_counters(self, target);
        else
            use_slot(self, target, is_passive);
    }
}

static void lock_and_operate(struct thread *self, int target)
{
    bool is_alone = below(self, 2);
    MPI_Aint place = place_of(target, offsetof(struct part, guarded));
    unsigned value;
    MPI_Win_lock(is_alone ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, window);
    MPI_Get(&value, 1, MPI_UNSIGNED, target, place, 1, MPI_UNSIGNED, window);
    operate(self, 1U << target, true);
    MPI_Win_flush(target, window);
    unsigned again = value + 1;
    if (is_alone)
        MPI_Put(&again, 1, MPI_UNSIGNED, target, place, 1, MPI_UNSIGNED, window);
    else
        MPI_Get(&again, 1, MPI_UNSIGNED, target, place, 1, MPI_UNSIGNED, window);
    MPI_Win_unlock(target, window);
    expect(again, value + is_alone);
    self->added[target][0] += is_alone;
    settle(self, target);
    forget_uses(self, target);
}

/* The ranks at these distances from this one, in one direction. */
static MPI_Group group_at(unsigned distances, int direction, unsigned *members)
{
    int ranks[RANKS], count = 0;
    MPI_Group all, group;
    *members = 0;
    for (int distance = 0; distance < RANKS; distance++) {
        if (distances >> distance & 1)
            *members |= 1U << (ranks[count++] = (rank + RANKS + direction * distance) % RANKS);
    }
    MPI_Win_get_group(window, &all);
    MPI_Group_incl(all, count, ranks, &group);
    MPI_Group_free(&all);
    return group;
}

static unsigned begin(enum epoch epoch, unsigned distances)
{
    unsigned targets = (1U << RANKS) - 1;
    if (epoch == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    } else if (epoch == LOCK_ALL) {
        MPI_Win_lock_all(0, window);
    } else if (epoch == POST) {
        MPI_Group origins = group_at(distances, -1, &targets),
                  group = group_at(distances, 1, &targets);
        MPI_Win_post(origins, 0, window);
        MPI_Win_start(group, 0, window);
        MPI_Group_free(&origins);
        MPI_Group_free(&group);
    }
    return targets;
}

static void run_epoch(enum epoch epoch, unsigned distances)
{
    unsigned targets = begin(epoch, distances);
#pragma omp parallel for num_threads(THREADS)
    for (int t = 0; t < THREADS; t++) {
        if (epoch != LOCK)
            operate(&threads[t], targets, epoch == LOCK_ALL);
        for (int n = 0; epoch == LOCK && n < 2 * RANKS; n++) {
            if ((n % RANKS + distances) % THREADS == (unsigned)t)
                lock_and_operate(&threads[t], n % RANKS);
        }
    }
    if (epoch == FENCE)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (epoch == LOCK_ALL)
        MPI_Win_unlock_all(window);
    if (epoch == POST)
        MPI_Win_complete(window);
    for (struct thread *self = threads; self < threads + THREADS; self++) {
        settle(self, -1);
        memset(self->use, 0, sizeof self->use);
    }
    if (epoch == POST)
        MPI_Win_wait(window);
}

static void compare_with_models(const struct part *own)
{
    static unsigned slots[RANKS][SLOTS][SLOT_INTS];
    unsigned added[RANKS][1 + COUNTERS] = {0}, sums[1 + COUNTERS];
    for (int t = 0; t < THREADS; t++) {
        MPI_Alltoall(threads[t].model, SLOTS * SLOT_INTS, MPI_UNSIGNED, slots, SLOTS * SLOT_INTS,
                     MPI_UNSIGNED, world);
        for (int origin = 0; origin < RANKS; origin++)
            expect(memcmp(slots[origin], own->slots[origin][t], sizeof slots[origin]), 0);
        for (int target = 0; target < RANKS; target++) {
            for (int i = 0; i <= COUNTERS; i++)
                added[target][i] += threads[t].added[target][i];
        }
    }
    MPI_Reduce_scatter_block(added, sums, 1 + COUNTERS, MPI_UNSIGNED, MPI_SUM, world);
    expect(own->guarded, sums[0]);
    expect(memcmp(own->counters, sums + 1, sizeof own->counters), 0);
}

/* With `differ`, no two neighbours have parts of one size or unit. */
static struct part *create(enum flavour flavour, bool differ)
{
    struct part *own = NULL;
    int unit = flavour == DYNAMIC || (differ && rank % 2) ? 1 : sizeof(int);
    MPI_Aint bytes = (MPI_Aint)sizeof *own + (differ ? rank : 0), start = 0;
    if (flavour == CREATED_ON_MPI_MEMORY)
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &own);
    else if (flavour != ALLOCATED)
        own = malloc(bytes);
    if (flavour == ALLOCATED) {
        MPI_Win_allocate(bytes, unit, MPI_INFO_NULL, world, &own, &window);
    } else if (flavour == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, world, &window);
        MPI_Win_attach(window, own, bytes);
        MPI_Get_address(own, &start);
    } else {
        MPI_Win_create(own, bytes, unit, MPI_INFO_NULL, world, &window);
    }
    memset(own, 0, sizeof *own);
    MPI_Allgather(&start, 1, MPI_AINT, starts, 1, MPI_AINT, world);
    MPI_Allgather(&unit, 1, MPI_INT, units, 1, MPI_INT, world);
    return own;
}

static void run_window(enum flavour flavour, uint64_t *plan, int rounds)
{
    struct part *own = create(flavour, next_random(plan) % 2);
    memset(threads, 0, sizeof threads);
    for (int t = 0; t < THREADS; t++)
        threads[t].random = next_random(plan) + 1000 * rank;
    enum epoch last = FENCE;
    for (int round = 0; round < rounds; round++) {
        enum epoch epoch = next_random(plan) % EPOCHS;
        /* Locks of both kinds may meet, but none an exposure. */
        if ((epoch >= LOCK) != (last >= LOCK))
            MPI_Barrier(world);
        run_epoch(last = epoch, next_random(plan) % (1U << RANKS));
    }
    MPI_Barrier(world);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    compare_with_models(own);
    MPI_Win_free(&window);
    if (flavour == CREATED_ON_MPI_MEMORY)
        MPI_Free_mem(own);
    else if (flavour != ALLOCATED)
        free(own);
}

int main(void)
{
    const char *seed = getenv("TEST_SEED"), *seconds = getenv("TEST_SECONDS");
    uint64_t plan = seed ? strtoull(seed, NULL, 0) : 1;
    start(MPI_THREAD_MULTIPLE);
    expect(size, RANKS);
    if (rank == 0)
        printf("seed %llu\n", (unsigned long long)plan);
    double end = MPI_Wtime() + (seconds ? strtod(seconds, NULL) : 0);
    for (int goes_on = true; goes_on;) {
        for (enum flavour flavour = 0; flavour < FLAVOURS; flavour++)
            run_window(flavour, &plan, 30);
        goes_on = MPI_Wtime() < end;
        MPI_Bcast(&goes_on, 1, MPI_INT, 0, world);
    }
    return MPI_Finalize();
}

#include "profile/tallies.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct mep_tally nobody;
_Thread_local struct mep_tally *mep_tally = &nobody;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mep_tally *first; /* in the order of their threads' numbers */
static pthread_key_t departures;
static uint32_t peer_count;

static void depart(void *tally)
{
    mep_tally = &nobody;
    pthread_mutex_lock(&lock);
    ((struct mep_tally *)tally)->vacant = true;
    pthread_mutex_unlock(&lock);
}

void mep_tallies_start(uint32_t rank_count, uint64_t start_ns, mep_polls_fn *polls_of)
{
    peer_count = rank_count;
    mep_tally_setup(start_ns, polls_of);
    int error = pthread_key_create(&departures, depart);
    if (error)
        mep_die("the profile cannot follow threads: %s", strerror(error));
}

static __attribute__((noinline)) void arrive(void)
{
    pthread_mutex_lock(&lock);
    struct mep_tally **place = &first;
    while (*place && !(*place)->vacant)
        place = &(*place)->next;
    if (!*place) {
        *place = mep_alloc_pages(sizeof **place);
        (*place)->peers = mep_alloc_pages(peer_count * sizeof *(*place)->peers);
        (*place)->current = &(*place)->timed;
    }
    mep_tally = *place;
    mep_tally->vacant = false;
    mep_tally->owners++;
    pthread_mutex_unlock(&lock);
    pthread_setspecific(departures, mep_tally);
}

struct mep_tally *mep_tallies_own(void)
{
    if (MEP_UNLIKELY(mep_tally == &nobody))
        arrive();
    return mep_tally;
}

void mep_tallies_stall(uint64_t from_ns, uint64_t to_ns)
{
    if (mep_tally != &nobody)
        mep_tally_stall(mep_tally, from_ns, to_ns);
}

static const struct mep_tally_site *sites_of(struct mep_tally *tally, unsigned function)
{
    return atomic_load_explicit(&tally->sites[function], memory_order_relaxed);
}

/* Relaxed: whoever gives a thread the handle's next object has ordered that thread after this. */
void mep_tallies_forget(int object)
{
    pthread_mutex_lock(&lock);
    for (struct mep_tally *tally = first; tally; tally = tally->next) {
        for (int function = 0; function < MEP_SAMPLED_FUNCTIONS; function++) {
            for (int i = 0; sites_of(tally, function) && i < MEP_MEMOS; i++) {
                atomic_int *remembered = &tally->memos[function * MEP_MEMOS + i].object;
                if (atomic_load_explicit(remembered, memory_order_relaxed) == object)
                    atomic_store_explicit(remembered, 0, memory_order_relaxed);
            }
        }
    }
    pthread_mutex_unlock(&lock);
}

/* A record while it grows. */
struct draft {
    struct mep_record *record;
    uint32_t count, room;
    char *text;
    size_t text_bytes;
};

static void append(struct draft *draft, uint32_t key, uint32_t second, struct mep_amount amount)
{
    if (!amount.calls)
        return;
    if (draft->count == draft->room) {
        draft->room = 2 * draft->room + 64;
        struct mep_record *larger = mep_alloc(sizeof *larger + draft->room * sizeof *larger->rows);
        memcpy(larger, draft->record, sizeof *larger + draft->count * sizeof *larger->rows);
        free(draft->record);
        draft->record = larger;
    }
    draft->record->rows[draft->count++] = (struct mep_row){key, second, amount};
}

static struct mep_amount site_amount(const struct mep_tally_site *site)
{
    struct mep_amount sum = {0};
    for (int i = 0; i < MEP_SIZE_CLASSES; i++)
        mep_amount_add(&sum, site->cells[i].amount);
    return sum;
}

static struct mep_amount function_amount(struct mep_tally *tally, unsigned function)
{
    struct mep_amount sum = {0};
    for (const struct mep_tally_site *site = sites_of(tally, function); site;
         site = site->next_of_function)
        mep_amount_add(&sum, site_amount(site));
    return sum;
}

static void list_functions(struct draft *draft)
{
    for (unsigned function = 0; function < MEP_MAX_FUNCTIONS; function++) {
        struct mep_amount sum = {0};
        for (struct mep_tally *tally = first; tally; tally = tally->next)
            mep_amount_add(&sum, function_amount(tally, function));
        append(draft, function, 0, sum);
    }
    draft->record->ends[MEP_BY_FUNCTION] = draft->count;

    for (unsigned function = 0; function < MEP_MAX_FUNCTIONS; function++) {
        for (unsigned size = 0; size < MEP_SIZE_CLASSES; size++) {
            struct mep_amount sum = {0};
            for (struct mep_tally *tally = first; tally; tally = tally->next) {
                for (const struct mep_tally_site *site = sites_of(tally, function); site;
                     site = site->next_of_function)
                    mep_amount_add(&sum, site->cells[size].amount);
            }
            append(draft, function, size, sum);
        }
    }
    draft->record->ends[MEP_BY_SIZE] = draft->count;
}

static void list_threads(struct draft *draft)
{
    unsigned thread = 0;
    for (struct mep_tally *tally = first; tally; tally = tally->next) {
        struct mep_amount sum = {0};
        for (unsigned function = 0; function < MEP_MAX_FUNCTIONS; function++)
            mep_amount_add(&sum, function_amount(tally, function));
        append(draft, thread++, tally->owners, sum);
    }
    draft->record->ends[MEP_BY_THREAD] = draft->count;

    thread = 0;
    for (struct mep_tally *tally = first; tally; tally = tally->next, thread++) {
        for (unsigned function = 0; function < MEP_MAX_FUNCTIONS; function++)
            append(draft, thread, function, function_amount(tally, function));
    }
    draft->record->ends[MEP_BY_THREAD_FUNCTION] = draft->count;
}

static void list_endpoints(struct draft *draft)
{
    for (unsigned endpoint = 0; endpoint < MEP_MAX_ENDPOINTS; endpoint++) {
        struct mep_amount sum = {0};
        unsigned users = 0;
        for (struct mep_tally *tally = first; tally; tally = tally->next) {
            mep_amount_add(&sum, tally->endpoints[endpoint]);
            users += tally->endpoints[endpoint].calls != 0;
        }
        append(draft, endpoint, users, sum);
    }
    draft->record->ends[MEP_BY_ENDPOINT] = draft->count;
}

static struct mep_amount sent_to(uint32_t from, uint32_t end)
{
    struct mep_amount sum = {0};
    for (struct mep_tally *tally = first; tally; tally = tally->next) {
        for (uint32_t peer = from; peer < end; peer++)
            mep_amount_add(&sum, tally->peers[peer]);
    }
    return sum;
}

static void list_peers(struct draft *draft, uint32_t most)
{
    uint32_t used = 0;
    for (uint32_t peer = 0; peer < peer_count; peer++)
        used += sent_to(peer, peer + 1).calls != 0;
    uint32_t step = used <= most || !most ? 1 : (peer_count + most - 1) / most;
    for (uint32_t peer = 0; peer < peer_count; peer += step) {
        uint32_t end = mep_min(peer + step, peer_count);
        append(draft, peer, end - 1, sent_to(peer, end));
    }
    draft->record->ends[MEP_BY_PEER] = draft->count;
}

/* Returns where the text has it. */
static uint32_t add_path(struct draft *draft, const char *path)
{
    size_t offset = 0, bytes = strlen(path) + 1;
    while (offset < draft->text_bytes && strcmp(draft->text + offset, path) != 0)
        offset += strlen(draft->text + offset) + 1;
    if (offset == draft->text_bytes) {
        draft->text = mep_realloc(draft->text, draft->text_bytes += bytes);
        memcpy(draft->text + offset, path, bytes);
    }
    return (uint32_t)offset;
}

static void list_site(struct draft *draft, const struct mep_tally_site *site)
{
    /* A return address may lie in the next line or function. */
    const char *address = (const char *)site->caller - 1;
    char path[PATH_MAX];
    Dl_info symbol;
    struct link_map *object;
    bool is_loaded = dladdr1(address, &symbol, (void **)&object, RTLD_DL_LINKMAP);
    if (!is_loaded || !realpath(*object->l_name ? object->l_name : "/proc/self/exe", path))
        snprintf(path, sizeof path, "%s", is_loaded ? symbol.dli_fname : "");
    append(draft, mep_site_key(site->function, add_path(draft, path)),
           (uint32_t)((uintptr_t)address - (is_loaded ? object->l_addr : 0)), site_amount(site));
}

static void list_sites(struct draft *draft)
{
    for (struct mep_tally *tally = first; tally; tally = tally->next) {
        for (unsigned function = 0; function < MEP_MAX_FUNCTIONS; function++) {
            for (const struct mep_tally_site *site = sites_of(tally, function); site;
                 site = site->next_of_function)
                list_site(draft, site);
        }
    }
    draft->record->ends[MEP_BY_SITE] = draft->count;
    size_t start = mep_record_bytes(draft->record), room = mep_round_up(draft->text_bytes, 8);
    draft->record = mep_realloc(draft->record, start + room);
    draft->record->text_bytes = (uint32_t)room;
    if (room)
        memcpy(memset((char *)draft->record + start, 0, room), draft->text, draft->text_bytes);
    free(draft->text);
}

/* The tallies themselves stay, since their threads still point to them. */
struct mep_record *mep_tallies_finish(uint32_t most_peers)
{
    struct draft draft = {.record = mep_alloc_lines(sizeof *draft.record)};
    /* The library may be unloaded before its threads end. */
    pthread_key_delete(departures);
    pthread_mutex_lock(&lock);
    for (struct mep_tally *tally = first; tally; tally = tally->next)
        mep_tally_settle(tally);
    list_functions(&draft);
    list_threads(&draft);
    list_endpoints(&draft);
    list_peers(&draft, most_peers);
    list_sites(&draft);
    pthread_mutex_unlock(&lock);
    return draft.record;
}

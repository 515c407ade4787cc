/* The matcher gives the answers of a list that is searched from its oldest entry. */
#include "harness.h"
#include "p2p/match.h"
#include <stdlib.h>

enum { MAX_LENGTH = 3000 };
enum holds { RECEIVES, MESSAGES };

struct subject {
    enum holds holds;
    struct mep_queue queue;
    struct mep_entry *model[MAX_LENGTH];
    unsigned length;
};

/* Apart from mep_key_accepts, which is under test too. */
static bool model_accepts(struct mep_key receive, struct mep_key message)
{
    if (receive.source == MEP_ANY_SOURCE)
        receive.source = message.source;
    if (receive.tag == MEP_ANY_TAG)
        receive.tag = message.tag;
    return receive.context == message.context && receive.source == message.source &&
           receive.tag == message.tag;
}

static void append(struct subject *subject, struct mep_key key)
{
    /* Each on its own, so that the sanitizer sees any use after removal. */
    struct mep_entry *entry = mep_alloc(sizeof *entry);
    entry->key = key;
    mep_queue_append(&subject->queue, entry);
    subject->model[subject->length++] = entry;
}

static void remove_at(struct subject *subject, unsigned place)
{
    mep_queue_remove(&subject->queue, subject->model[place]);
    free(subject->model[place]);
    for (subject->length--; place < subject->length; place++)
        subject->model[place] = subject->model[place + 1];
    CHECK_EQ(mep_queue_empty(&subject->queue), subject->length == 0);
}

/* Returns the place of the entry on which queue and model agree, or -1 for none. */
static int find(struct subject *subject, struct mep_key key)
{
    bool receives = subject->holds == RECEIVES;
    struct mep_entry *found = receives ? mep_queue_find_receive(&subject->queue, key)
                                       : mep_queue_find_message(&subject->queue, key);
    for (unsigned place = 0; place < subject->length; place++) {
        struct mep_key held = subject->model[place]->key;
        if (receives ? model_accepts(held, key) : model_accepts(key, held)) {
            CHECK(found == subject->model[place]);
            return (int)place;
        }
    }
    CHECK(found == NULL);
    return -1;
}

static void begin(struct subject *subject, enum holds holds)
{
    subject->holds = holds;
    subject->length = 0;
    mep_queue_init(&subject->queue);
}

static void end(struct subject *subject)
{
    mep_queue_destroy(&subject->queue);
    while (subject->length)
        free(subject->model[--subject->length]);
}

struct mix {
    unsigned length, keys_per_field, wildcard_percent;
};

static struct mep_key random_key(struct random *random, struct mix mix, bool of_receive)
{
    struct mep_key key;
    key.context = random_below(random, 2) << 31;
    key.source = (int32_t)random_below(random, mix.keys_per_field);
    key.tag = (int32_t)random_below(random, mix.keys_per_field);
    if (of_receive && random_below(random, 100) < mix.wildcard_percent)
        key.source = MEP_ANY_SOURCE;
    if (of_receive && random_below(random, 100) < mix.wildcard_percent)
        key.tag = MEP_ANY_TAG;
    return key;
}

/* Returns whether it was a search that found something. */
static bool random_step(struct subject *subject, struct random *random, struct mix mix, bool grow)
{
    if (random_below(random, 100) < (grow ? 60 : 10) && subject->length < mix.length) {
        append(subject, random_key(random, mix, subject->holds == RECEIVES));
        return false;
    }
    if (random_below(random, 4) == 0 && subject->length) {
        remove_at(subject, random_below(random, subject->length));
        return false;
    }
    int place = find(subject, random_key(random, mix, subject->holds == MESSAGES));
    /* A probe leaves its entry in the queue. */
    if (place >= 0 && random_below(random, 4))
        remove_at(subject, (unsigned)place);
    return place >= 0;
}

static void follow_model(enum holds holds)
{
    static const struct mix mixes[] = {
        {4, 2, 30},   {12, 3, 20},   {100, 1, 30},        {100, 8, 0},
        {100, 8, 90}, {500, 20, 10}, {MAX_LENGTH, 60, 2},
    };
    static struct subject subject;
    for (size_t m = 0; m < COUNT_OF(mixes); m++) {
        struct random random = random_stream(m);
        unsigned hits = 0;
        begin(&subject, holds);
        for (unsigned wave = 0; wave < MAX_LENGTH / mixes[m].length; wave++) {
            while (subject.length > 0)
                hits += random_step(&subject, &random, mixes[m], false);
            while (subject.length < mixes[m].length)
                hits += random_step(&subject, &random, mixes[m], true);
        }
        CHECK(hits > 100);
        end(&subject);
    }
}

static void posted_receives_follow_the_model(void)
{
    follow_model(RECEIVES);
}

static void unexpected_messages_follow_the_model(void)
{
    follow_model(MESSAGES);
}

static void oldest_receive_wins_whatever_its_wildcards(void)
{
    enum { BYSTANDERS = 50 };
    const struct mep_key message = {7, 3, 5};
    const struct mep_key receives[] = {
        message, {7, MEP_ANY_SOURCE, 5}, {7, 3, MEP_ANY_TAG}, {7, MEP_ANY_SOURCE, MEP_ANY_TAG}};
    static struct subject subject;
    for (size_t first = 0; first < COUNT_OF(receives); first++) {
        begin(&subject, RECEIVES);
        for (int i = 0; i < BYSTANDERS; i++)
            append(&subject, (struct mep_key){8, MEP_ANY_SOURCE, MEP_ANY_TAG});
        for (size_t i = 0; i < COUNT_OF(receives); i++)
            append(&subject, receives[(first + i) % COUNT_OF(receives)]);
        for (size_t i = 0; i < COUNT_OF(receives); i++) {
            CHECK_EQ(find(&subject, message), BYSTANDERS);
            remove_at(&subject, BYSTANDERS);
        }
        CHECK_EQ(find(&subject, message), -1);
        end(&subject);
    }
}

static void matching_in_order_builds_no_table(void)
{
    static struct subject subject;
    begin(&subject, MESSAGES);
    for (int tag = 0; tag < 1000; tag++)
        append(&subject, (struct mep_key){0, 1, tag});
    for (int tag = 0; tag < 1000; tag++) {
        CHECK_EQ(find(&subject, (struct mep_key){0, MEP_ANY_SOURCE, tag}), 0);
        remove_at(&subject, 0);
    }
    CHECK_EQ(subject.queue.bucket_count, 0);
    end(&subject);
}

/* Searching a list of this length from the wrong end would overrun the time limit. */
static void long_queue_is_matched_in_reverse(void)
{
    enum { LENGTH = 400000 };
    static struct mep_entry entries[LENGTH];
    struct mep_queue queue;
    mep_queue_init(&queue);
    for (int tag = 0; tag < LENGTH; tag++) {
        entries[tag].key = (struct mep_key){0, 1, tag};
        mep_queue_append(&queue, &entries[tag]);
    }
    for (int tag = LENGTH - 1; tag >= 0; tag--) {
        CHECK(mep_queue_find_receive(&queue, (struct mep_key){0, 1, tag}) == &entries[tag]);
        mep_queue_remove(&queue, &entries[tag]);
    }
    CHECK(mep_queue_empty(&queue));
    CHECK_EQ(queue.key_count, 0);
    mep_queue_destroy(&queue);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(posted_receives_follow_the_model),
        CASE(unexpected_messages_follow_the_model),
        CASE(oldest_receive_wins_whatever_its_wildcards),
        CASE(matching_in_order_builds_no_table),
        CASE(long_queue_is_matched_in_reverse),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}

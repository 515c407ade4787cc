/* Puts the threads that change or copy one attribute in order, callbacks included. So each value is
 * deleted once, and never while it is being copied.
 *
 * A callback may change any attribute, its own too. A thread therefore does not wait for itself,
 * nor for one that waits for it. */
#include "adapter/adapter.h"

#include "mep_guard.h"

struct attribute {
    int object, key;
};

struct claimant {
    const struct attribute *awaited;
};

struct mep_claim {
    struct attribute attribute;
    const struct claimant *holder;
    struct mep_claim *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static struct mep_claim *claims; /* the latest first */
static _Thread_local struct claimant self;

static const struct claimant *holder_of(const struct attribute *attribute)
{
    for (struct mep_claim *claim = claims; attribute && claim; claim = claim->next)
        if (claim->attribute.object == attribute->object && claim->attribute.key == attribute->key)
            return claim->holder;
    return NULL;
}

static bool must_wait(const struct attribute *attribute)
{
    const struct claimant *first = holder_of(attribute), *holder = first;
    while (holder && holder != &self)
        holder = holder_of(holder->awaited);
    return first && !holder;
}

struct mep_claim *mep_hook_claim_attribute(int object, const struct MPII_Keyval *key)
{
    /* Without callbacks, the object's lock is held from start to end. */
    if (!MPIR_IS_THREADED || (!key->copyfn.user_function && !key->delfn.user_function))
        return NULL;

    struct mep_claim *claim = mep_alloc(sizeof *claim);
    *claim = (struct mep_claim){{object, key->handle}, &self, NULL};
    MEP_GUARD(&lock);
    self.awaited = &claim->attribute;
    while (must_wait(&claim->attribute))
        pthread_cond_wait(&released, &lock);
    self.awaited = NULL;
    claim->next = claims;
    claims = claim;
    return claim;
}

void mep_hook_release_attribute(struct mep_claim *const *claim)
{
    if (!*claim)
        return;
    MEP_GUARD(&lock);
    struct mep_claim **link = &claims;
    while (*link != *claim)
        link = &(*link)->next;
    *link = (*claim)->next;
    free(*claim);
    pthread_cond_broadcast(&released);
}

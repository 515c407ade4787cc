/* Locks for what MPICH protects only with its global lock, which a build with endpoints lacks.
 * None is held while a user's callback runs or a message is awaited. */
#ifndef MEP_GUARD_H
#define MEP_GUARD_H

#include <pthread.h>

/* guard.c: objects may share a lock, so whoever holds one of these takes no second. */
pthread_mutex_t *mep_hook_lock_of(int handle);

static inline pthread_mutex_t *mep_guard_enter(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    return lock;
}

static inline void mep_guard_leave(pthread_mutex_t *const *lock)
{
    pthread_mutex_unlock(*lock);
}

/* Each holds a lock to the end of the block, however that is left: the one given, that of an
 * object, or one for this block alone. */
#define MEP_GUARD(lock)                                                                            \
    pthread_mutex_t *const mep_guard __attribute__((cleanup(mep_guard_leave), unused)) =           \
        mep_guard_enter(lock)
#define MEP_GUARD_OBJECT(handle) MEP_GUARD(mep_hook_lock_of(handle))
#define MEP_GUARD_BLOCK()                                                                          \
    static pthread_mutex_t mep_block_lock = PTHREAD_MUTEX_INITIALIZER;                             \
    MEP_GUARD(&mep_block_lock)

/* attributes.c: keeps other threads from changing or copying an attribute until the end of the
 * block. It may wait for their callbacks, so it comes before the object's lock. */
#define MEP_CLAIM_ATTRIBUTE(object, key)                                                           \
    struct mep_claim *const mep_claim                                                              \
        __attribute__((cleanup(mep_hook_release_attribute), unused)) =                             \
            mep_hook_claim_attribute(object, key)
struct MPII_Keyval;
struct mep_claim *mep_hook_claim_attribute(int object, const struct MPII_Keyval *key);
void mep_hook_release_attribute(struct mep_claim *const *claim);

#endif

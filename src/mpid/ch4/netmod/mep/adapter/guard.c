/* A lock for each of MPICH's objects, without a field in them. */
#include "mep_guard.h"

#include <stdalign.h>

/* Handles of one kind count up, so the communicators of a team of threads get different locks. */
enum { LOCKS = 256, APART_BYTES = 128 };

static struct {
    alignas(APART_BYTES) pthread_mutex_t mutex;
} locks[LOCKS];

static void create_locks(void)
{
    for (int i = 0; i < LOCKS; i++)
        pthread_mutex_init(&locks[i].mutex, NULL);
}

pthread_mutex_t *mep_hook_lock_of(int handle)
{
    /* Infos may be used before MPI starts. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_locks);
    /* The top bits tell the kinds apart, and the first objects of a kind from the later ones. */
    unsigned bits = (unsigned)handle;
    return &locks[(bits + (bits >> 24)) % LOCKS].mutex;
}

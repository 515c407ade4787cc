#include "binding/session.h"

#include "binding/bsend.h"
#include "binding/memory_kinds.h"

#include <pthread.h>

/* An entry outlives its object: the next object to get the handle overwrites or removes it. */
struct member {
    int handle;
    MPI_Session session;
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct member *members;
/* Keeps programs without sessions off the lock. Relaxed: whoever passes a session's object to
 * another thread has ordered that thread after the session's start. */
static atomic_int open_sessions;

MPI_Session mep_session_of(int handle)
{
    if (!atomic_load_explicit(&open_sessions, memory_order_relaxed))
        return MPI_SESSION_NULL;
    struct member *member;
    pthread_mutex_lock(&lock);
    HASH_FIND_INT(members, &handle, member);
    MPI_Session session = member ? member->session : MPI_SESSION_NULL;
    pthread_mutex_unlock(&lock);
    return session;
}

bool mep_sessions_are_open(void)
{
    return atomic_load_explicit(&open_sessions, memory_order_relaxed) != 0;
}

static void record(int handle, MPI_Session session)
{
    struct member *member;
    pthread_mutex_lock(&lock);
    HASH_FIND_INT(members, &handle, member);
    if (!member && session != MPI_SESSION_NULL) {
        member = mep_alloc(sizeof *member);
        member->handle = handle;
        HASH_ADD_INT(members, handle, member, MPL_MEM_OTHER);
    }
    if (member)
        member->session = session;
    pthread_mutex_unlock(&lock);
}

void mep_hook_session_inherit(int child, int parent)
{
    if (atomic_load_explicit(&open_sessions, memory_order_relaxed))
        record(child, mep_session_of(parent));
}

int mep_hook_group_create(int parent, int size, MPIR_Group **group)
{
    int error = MPIR_Group_create(size, group);
    if (!error)
        mep_hook_session_inherit((*group)->handle, parent);
    return error;
}

void mep_hook_session_open(MPIR_Session *session)
{
    atomic_fetch_add_explicit(&open_sessions, 1, memory_order_relaxed);
    record(session->handle, session->handle);
}

int mep_hook_session_close(MPIR_Session *session)
{
    int error = mep_hook_bsend_release(session->handle);
    if (error)
        return error;
    mep_kinds_forget(session->handle);

    struct member *member, *next;
    pthread_mutex_lock(&lock);
    HASH_ITER(hh, members, member, next)
    {
        if (member->session == session->handle)
            member->session = MPI_SESSION_NULL;
    }
    if (atomic_fetch_sub_explicit(&open_sessions, 1, memory_order_relaxed) == 1) {
        member = members;
        HASH_CLEAR(hh, members);
        for (; member; member = next) {
            next = member->hh.next;
            free(member);
        }
    }
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
}

/* Threads set, delete and copy one attribute at once. Each value is deleted once, and is not copied
 * during or after that. Callbacks that change each other's attributes do not deadlock.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/check.h"
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>

enum { THREADS = 3, ROUNDS = 300 };

/* All three kinds of handle are int in MPICH's ABI. */
static const struct kind {
    int (*create_key)(MPI_Comm_copy_attr_function *, MPI_Comm_delete_attr_function *, int *,
                      void *);
    int (*set)(int, int, void *);
    int (*delete)(int, int);
    int (*free_key)(int *);
    int (*duplicate)(int, int *);
    int (*free)(int *);
} kinds[] = {
    {MPI_Comm_create_keyval, MPI_Comm_set_attr, MPI_Comm_delete_attr, MPI_Comm_free_keyval,
     MPI_Comm_dup, MPI_Comm_free},
    {MPI_Type_create_keyval, MPI_Type_set_attr, MPI_Type_delete_attr, MPI_Type_free_keyval,
     MPI_Type_dup, MPI_Type_free},
    {MPI_Win_create_keyval, MPI_Win_set_attr, MPI_Win_delete_attr, MPI_Win_free_keyval, NULL,
     MPI_Win_free},
};

static int copy(int object, int key, void *state, void *deletions, void *new_value, int *copied)
{
    (void)object, (void)key, (void)state, (void)new_value;
    sched_yield();
    expect(atomic_load((atomic_int *)deletions), 0);
    *copied = false;
    return MPI_SUCCESS;
}

static int delete (int object, int key, void *deletions, void *state)
{
    (void)object, (void)key, (void)state;
    atomic_fetch_add((atomic_int *)deletions, 1);
    sched_yield();
    return MPI_SUCCESS;
}

static void share(const struct kind *kind, int object)
{
    atomic_int deletions[THREADS][ROUNDS] = {0};
    int key, made;
    kind->create_key(copy, delete, &key, NULL);
#pragma omp parallel num_threads(THREADS)
    for (int i = 0, me = omp_get_thread_num(); i < ROUNDS; i++) {
        kind->set(object, key, &deletions[me][i]);
        if (me == 0 && kind->duplicate) {
            kind->duplicate(object, &made);
            kind->free(&made);
        } else if (i % 3 == me)
            kind->delete (object, key);
    }
    kind->free(&object);
    kind->free_key(&key);
    for (int thread = 0; thread < THREADS; thread++)
        for (int i = 0; i < ROUNDS; i++)
            expect(deletions[thread][i], 1);
}

static atomic_int arrived;

static int delete_other(MPI_Comm comm, int key, void *other_key, void *state)
{
    (void)key, (void)state;
    for (arrived++; arrived < 2;)
        sched_yield();
    return MPI_Comm_delete_attr(comm, *(int *)other_key);
}

static void cross(void)
{
    int keys[2];
    for (int i = 0; i < 2; i++) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_other, &keys[i], NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, keys[i], &keys[1 - i]);
    }
#pragma omp parallel num_threads(2)
    MPI_Comm_delete_attr(MPI_COMM_SELF, keys[omp_get_thread_num()]);
    expect(arrived, 2);
    for (int i = 0; i < 2; i++)
        MPI_Comm_free_keyval(&keys[i]);
}

int main(void)
{
    MPI_Datatype type;
    MPI_Win window;
    start(MPI_THREAD_MULTIPLE);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &window);
    share(&kinds[0], duplicate(MPI_COMM_SELF));
    share(&kinds[1], type);
    share(&kinds[2], window);
    cross();
    return MPI_Finalize();
}

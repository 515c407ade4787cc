/* On communicators, datatypes and windows alike, a delete callback may delete other attributes of
 * its object, whether it runs for a deletion, a replacement or the object's end. Each value is
 * deleted once.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/check.h"

enum { KEYS = 3 };
enum cause { DELETE, REPLACE, FREE, CAUSES };

/* All three kinds of handle are int in MPICH's ABI. */
static const struct kind {
    int (*create_key)(MPI_Comm_copy_attr_function *, MPI_Comm_delete_attr_function *, int *,
                      void *);
    int (*set)(int, int, void *);
    int (*get)(int, int, void *, int *);
    int (*delete)(int, int);
    int (*free_key)(int *);
    int (*free)(int *);
} kinds[] = {
    {MPI_Comm_create_keyval, MPI_Comm_set_attr, MPI_Comm_get_attr, MPI_Comm_delete_attr,
     MPI_Comm_free_keyval, MPI_Comm_free},
    {MPI_Type_create_keyval, MPI_Type_set_attr, MPI_Type_get_attr, MPI_Type_delete_attr,
     MPI_Type_free_keyval, MPI_Type_free},
    {MPI_Win_create_keyval, MPI_Win_set_attr, MPI_Win_get_attr, MPI_Win_delete_attr,
     MPI_Win_free_keyval, MPI_Win_free},
};

static const struct kind *kind;
static int keys[KEYS], deletions[KEYS], replacement_deletions;
static int victims[KEYS]; /* whose attribute each callback deletes */

static int on_delete(int object, int key, void *value, void *state)
{
    int *victim = state, found;
    void *own;
    kind->get(object, key, &own, &found);
    expect(found && own == value, true);
    ++*(int *)value;
    return kind->delete (object, keys[*victim]);
}

static int make_object(void)
{
    int object;
    if (kind == &kinds[0])
        MPI_Comm_dup(MPI_COMM_WORLD, &object);
    else if (kind == &kinds[1])
        MPI_Type_contiguous(2, MPI_INT, &object);
    else
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &object);
    return object;
}

static void run(enum cause cause, int first, bool backwards)
{
    int object = make_object(), found;
    void *value;
    replacement_deletions = 0;
    for (int i = 0; i < KEYS; i++) {
        int next = backwards ? KEYS - 1 - i : i;
        deletions[next] = 0;
        kind->set(object, keys[next], &deletions[next]);
    }
    if (cause == DELETE)
        kind->delete (object, keys[first]);
    else if (cause == REPLACE)
        kind->set(object, keys[first], &replacement_deletions);

    if (cause != FREE) {
        bool deleted[KEYS] = {false};
        for (int i = first; !deleted[i]; i = victims[i])
            deleted[i] = true;
        for (int i = 0; i < KEYS; i++) {
            expect(deletions[i], deleted[i]);
            kind->get(object, keys[i], &value, &found);
            expect(found, !deleted[i] || (cause == REPLACE && i == first));
        }
    }
    kind->free(&object);
    for (int i = 0; i < KEYS; i++)
        expect(deletions[i], 1);
    expect(replacement_deletions, cause == REPLACE);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    for (kind = kinds; kind < kinds + LENGTH(kinds); kind++) {
        for (int i = 0; i < KEYS; i++)
            kind->create_key(NULL, on_delete, &keys[i], &victims[i]);
        for (int choice = 0; choice < KEYS * KEYS * KEYS; choice++) {
            for (int i = 0, digits = choice; i < KEYS; i++, digits /= KEYS)
                victims[i] = digits % KEYS;
            for (int i = 0; i < CAUSES * KEYS * 2; i++)
                run(i % CAUSES, i / CAUSES % KEYS, i / CAUSES / KEYS);
        }
        for (int i = 0; i < KEYS; i++)
            kind->free_key(&keys[i]);
    }
    return MPI_Finalize();
}

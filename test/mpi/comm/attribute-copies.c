/* If a copy callback fails, the values that the others have copied are deleted, once. A failure in
 * one process leaves no other waiting in MPI_Comm_dup.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/check.h"

enum { KEYS = 4 };

static int values, failing;

/* Handles of communicators and datatypes are both integers. */
static int copy(int object, int key, void *state, void *value, void *new_value, int *copied)
{
    (void)object, (void)state;
    if (key == failing)
        return MPI_ERR_IO;
    *(void **)new_value = value;
    *copied = true;
    values++;
    return MPI_SUCCESS;
}

static int delete (int object, int key, void *value, void *state)
{
    (void)object, (void)key, (void)value, (void)state;
    values--;
    return MPI_SUCCESS;
}

static void communicators(void)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD), made;
    MPI_Request request;
    int keys[KEYS];
    for (int i = 0; i < KEYS; i++, values++) {
        MPI_Comm_create_keyval(copy, delete, &keys[i], NULL);
        MPI_Comm_set_attr(comm, keys[i], NULL);
    }
    for (int i = 0; i < KEYS; i++) {
        failing = keys[i];
        expect(MPI_Comm_dup_with_info(comm, MPI_INFO_NULL, &made), MPI_ERR_IO);
        expect(MPI_Comm_idup(comm, &made, &request), MPI_ERR_IO);
        expect(made, MPI_COMM_NULL);
        failing = rank ? keys[i] : MPI_KEYVAL_INVALID;
        expect(MPI_Comm_dup(comm, &made), rank ? MPI_ERR_IO : MPI_SUCCESS);
        if (!rank)
            MPI_Comm_free(&made);
        expect(values, KEYS);
    }
    MPI_Comm_free(&comm);
    for (int i = 0; i < KEYS; i++)
        MPI_Comm_free_keyval(&keys[i]);
}

static void datatypes(void)
{
    MPI_Datatype type, made;
    int keys[KEYS];
    MPI_Type_contiguous(2, MPI_INT, &type);
    for (int i = 0; i < KEYS; i++, values++) {
        MPI_Type_create_keyval(copy, delete, &keys[i], NULL);
        MPI_Type_set_attr(type, keys[i], NULL);
    }
    for (int i = 0; i < KEYS; i++) {
        failing = keys[i];
        expect(MPI_Type_dup(type, &made), MPI_ERR_IO);
        expect(values, KEYS);
    }
    MPI_Type_free(&type);
    for (int i = 0; i < KEYS; i++)
        MPI_Type_free_keyval(&keys[i]);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    communicators();
    datatypes();
    expect(values, 0);
    return MPI_Finalize();
}

/* Datatypes that are nested deeply. MPICH would recurse through all their parts to commit them and
 * to free them, and run out of stack. */
#include "adapter/adapter.h"
#include "mep_guard.h"

#include <../mpi/datatype/typerep/dataloop/dataloop_internal.h>

/* Each part keeps a copy of the loops below it, so memory grows with the square of this. */
enum { MAX_LOOPS = 1024 };

struct pile {
    MPIR_Datatype **types;
    size_t count, room;
};

static void push(struct pile *pile, MPIR_Datatype *type)
{
    if (pile->count == pile->room) {
        pile->room = 2 * pile->room + 8;
        pile->types = mep_realloc(pile->types, pile->room * sizeof(MPIR_Datatype *));
    }
    pile->types[pile->count++] = type;
}

/* Threads may commit datatypes that have a part in common. */
static bool has_loops(const MPIR_Datatype *type)
{
    MEP_GUARD_OBJECT(type->handle);
    return type->typerep.handle;
}

/* Adds the derived datatypes that `type` was made of: all, or those that have no loops yet. */
static void push_parts(struct pile *pile, const MPIR_Datatype *type, bool all)
{
    int *integers;
    MPI_Aint *addresses, *counts;
    MPI_Datatype *handles;
    MPIR_Datatype_access_contents(type->contents, &integers, &addresses, &counts, &handles);
    for (int i = 0; i < type->contents->nr_types; i++) {
        MPIR_Datatype *part;
        if (HANDLE_IS_BUILTIN(handles[i]))
            continue;
        MPIR_Datatype_get_ptr(handles[i], part);
        if (all || !has_loops(part))
            push(pile, part);
    }
}

static int build_loops(MPIR_Datatype *type)
{
    MEP_GUARD_OBJECT(type->handle);
    if (type->typerep.handle)
        return MPI_SUCCESS;
    MPIR_Typerep_commit(type->handle);
    const MPII_Dataloop *loop = type->typerep.handle;
    if (!loop)
        return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                    MPI_ERR_OTHER, "**nomem", NULL);
    for (int depth = 0; depth < MAX_LOOPS; depth++, loop = loop->loop_params.cm_t.dataloop) {
        if (loop->kind & MPII_DATALOOP_FINAL_MASK)
            return MPI_SUCCESS;
    }
    MPIR_Typerep_free(type);
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__, MPI_ERR_TYPE,
                                "**fail", "the datatype nests more than %d loops", MAX_LOOPS);
}

int mep_hook_type_prepare(MPI_Datatype handle)
{
    struct pile pile = {0};
    MPIR_Datatype *type;
    int error = MPI_SUCCESS;
    MPIR_Datatype_get_ptr(handle, type);
    for (push(&pile, type); pile.count && !error;) {
        size_t count = pile.count;
        type = pile.types[count - 1];
        /* An empty datatype needs nothing of its parts. */
        if (type->size && !has_loops(type))
            push_parts(&pile, type, false);
        if (pile.count > count)
            continue;
        pile.count--;
        error = build_loops(type);
    }
    free(pile.types);
    return error;
}

void mep_type_release_parts(MPIR_Datatype *type)
{
    /* The outermost call releases them all, and the calls that this causes only add to its pile. */
    static _Thread_local struct pile *outermost;
    if (!type->contents)
        return;
    struct pile own = {0}, *pile = outermost ? outermost : &own;
    size_t first = pile->count;
    push_parts(pile, type, true);
    for (size_t i = first; i < pile->count; i++)
        MPIR_Datatype_ptr_add_ref(pile->types[i]);
    MPIR_Datatype_free_contents(type);
    if (outermost)
        return;
    for (outermost = &own; own.count;) {
        MPIR_Datatype *part = own.types[--own.count];
        MPIR_Datatype_ptr_release(part);
    }
    outermost = NULL;
    free(own.types);
}

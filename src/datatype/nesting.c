/* Committing and freeing a datatype with all its parts. Neither recurses, since a datatype may be
 * nested more deeply than a stack allows. */
#include "datatype/describe.h"

#include <errno.h>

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

static bool lacks_layout(const MPIR_Datatype *type)
{
    return mep_type_has_gaps(type) && !mep_type_layout(type);
}

/* Adds the derived datatypes that `type` was made of: all, or those that lack their layouts. */
static void push_parts(struct pile *pile, const MPIR_Datatype *type, bool all)
{
    const MPI_Datatype *handles = mep_contents_of(type->handle).types;
    for (MPI_Aint i = 0; i < type->contents->nr_types; i++) {
        MPIR_Datatype *part = mep_type_of(handles[i]);
        if (all ? !HANDLE_IS_BUILTIN(handles[i]) : lacks_layout(part))
            push(pile, part);
    }
}

int mep_type_adopt(MPIR_Datatype *type, struct mep_layout *layout)
{
    /* On lines of its own, as threads that share nothing else read it. */
    struct mep_layout *kept =
        aligned_alloc(MEP_LINE_BYTES, mep_round_up(sizeof *kept, MEP_LINE_BYTES));
    if (!kept) {
        mep_layout_destroy(layout);
        return -ENOMEM;
    }
    *kept = *layout;
    /* Release, paired with the acquire in mep_type_layout. */
    if (!atomic_compare_exchange_strong(mep_type_slot(type), &(struct mep_layout *){NULL}, kept)) {
        mep_layout_destroy(kept);
        free(kept);
    }
    return 0;
}

/* Parts come before what is made of them. */
static int describe_all(MPIR_Datatype *whole)
{
    struct pile pile = {0};
    int error = 0;
    for (push(&pile, whole); pile.count && !error;) {
        size_t count = pile.count;
        MPIR_Datatype *type = pile.types[count - 1];
        bool lacks = lacks_layout(type);
        if (lacks && type->contents)
            push_parts(&pile, type, false);
        if (pile.count > count)
            continue;
        pile.count--;
        struct mep_layout layout;
        if (lacks)
            error = mep_type_describe(type, &layout) ?: mep_type_adopt(type, &layout);
    }
    free(pile.types);
    return error;
}

int mep_hook_type_prepare(MPI_Datatype handle)
{
    int error = describe_all(mep_type_of(handle));
    if (error == -ELOOP)
        return mep_error(MPI_ERR_TYPE, "the datatype nests more than %d loops",
                         MEP_MAX_LAYOUT_DEPTH);
    if (error == -ENOMEM)
        return mep_error(MPI_ERR_OTHER, "no memory is left to commit the datatype");
    return error ? mep_error(MPI_ERR_TYPE, "the datatype's blocks do not add up to its size")
                 : MPI_SUCCESS;
}

/* A program's datatype has been prepared, so only one of MPI's own can fail here. */
void MPIR_Typerep_commit(MPI_Datatype type)
{
    int error = describe_all(mep_type_of(type));
    if (error)
        mep_die("a datatype cannot be committed: %s", strerror(-error));
}

void MPIR_Typerep_free(MPIR_Datatype *typeptr)
{
    struct mep_layout *layout = atomic_exchange(mep_type_slot(typeptr), NULL);
    mep_layout_destroy(layout);
    free(layout);
}

int mep_type_freed(MPIR_Datatype *type)
{
    /* The outermost call releases them all, and the calls that this causes only add to its pile. */
    static _Thread_local struct pile *outermost;
    if (!type->contents)
        return MPI_SUCCESS;
    struct pile own = {0}, *pile = outermost ? outermost : &own;
    size_t first = pile->count;
    push_parts(pile, type, true);
    for (size_t i = first; i < pile->count; i++)
        MPIR_Datatype_ptr_add_ref(pile->types[i]);
    MPIR_Datatype_free_contents(type);
    if (outermost)
        return MPI_SUCCESS;
    for (outermost = &own; own.count;) {
        MPIR_Datatype *part = own.types[--own.count];
        MPIR_Datatype_ptr_release(part);
    }
    outermost = NULL;
    free(own.types);
    return MPI_SUCCESS;
}

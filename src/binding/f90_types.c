/* The datatypes of Fortran's kinds, chosen as selected_real_kind and selected_int_kind do. */
#include "binding/call.h"

#include <float.h>

#include "mep_guard.h"

struct f90_kind {
    int precision, range;
    MPI_Datatype type, complex_type;
};

/* Each list ends with a null datatype. That of the last real is null if the compiler lacks it. */
static const struct f90_kind reals[] = {
    {FLT_DIG, -FLT_MIN_10_EXP, MPI_REAL, MPI_COMPLEX},
    {DBL_DIG, -DBL_MIN_10_EXP, MPI_DOUBLE_PRECISION, MPI_DOUBLE_COMPLEX},
    {LDBL_DIG, -LDBL_MIN_10_EXP, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
    {33, 4931, MPI_REAL16, MPI_COMPLEX32},
    {.type = MPI_DATATYPE_NULL, .complex_type = MPI_DATATYPE_NULL},
};
static const struct f90_kind integers[] = {
    {.range = 2, .type = MPI_INTEGER1},   {.range = 4, .type = MPI_INTEGER2},
    {.range = 9, .type = MPI_INTEGER4},   {.range = 18, .type = MPI_INTEGER8},
    {.range = 38, .type = MPI_INTEGER16}, {.type = MPI_DATATYPE_NULL},
};

/* The same arguments must give the same handle, and the handle must give them back. */
static struct made {
    struct made *next;
    int combiner, precision, range;
    MPI_Datatype handle;
} * made_types;

static int make(struct made *made, MPI_Datatype named)
{
    MPIR_Datatype *type;
    int error = MPIR_Type_contiguous(1, named, &made->handle);
    if (error)
        return error;
    MPIR_Datatype_get_ptr(made->handle, type);
    /* It is predefined, and so outlives a program's attempt to free it. */
    MPIR_Object_set_ref(type, INT_MAX / 2);
    int arguments[] = {made->precision, made->range};
    int skipped = made->combiner == MPI_COMBINER_F90_INTEGER;
    error = MPIR_Datatype_set_contents(type, made->combiner, 2 - skipped, 0, 0, 0,
                                       arguments + skipped, NULL, NULL, NULL);
    return error ? error : MPIR_Type_commit_impl(&made->handle);
}

static int find_or_make(struct made wanted, MPI_Datatype named, MPI_Datatype *newtype)
{
    MEP_GUARD_BLOCK();
    struct made *made = made_types;
    while (made && (made->combiner != wanted.combiner || made->precision != wanted.precision ||
                    made->range != wanted.range))
        made = made->next;
    if (!made) {
        int error = make(&wanted, named);
        if (error)
            return error;
        wanted.next = made_types;
        made = made_types = mep_alloc(sizeof *made);
        *made = wanted;
    }
    *newtype = made->handle;
    return MPI_SUCCESS;
}

/* MPI_UNDEFINED is negative, and so asks for nothing. */
static int select_kind(int combiner, int precision, int range, MPI_Datatype *newtype)
{
    int error = mep_check_running();
    if (error || (error = mep_check_pointer(newtype)))
        return error;
    const struct f90_kind *kind = combiner == MPI_COMBINER_F90_INTEGER ? integers : reals;
    while (kind->type != MPI_DATATYPE_NULL && (kind->precision < precision || kind->range < range))
        kind++;
    MPI_Datatype named = combiner == MPI_COMBINER_F90_COMPLEX ? kind->complex_type : kind->type;
    if (named != MPI_DATATYPE_NULL)
        return find_or_make((struct made){NULL, combiner, precision, range, 0}, named, newtype);
    *newtype = MPI_DATATYPE_NULL;
    if (combiner == MPI_COMBINER_F90_INTEGER)
        return mep_error(MPI_ERR_ARG, "Fortran has no integer of range %d", range);
    return mep_error(MPI_ERR_ARG, "Fortran has no real of precision %d and range %d",
                     MPL_MAX(precision, 0), MPL_MAX(range, 0));
}

MEP_PROFILED(MPI_Type_create_f90_integer);
int PMPI_Type_create_f90_integer(int range, MPI_Datatype *newtype)
{
    return mep_raise(MEP_NO_HANDLE, select_kind(MPI_COMBINER_F90_INTEGER, 0, range, newtype));
}

MEP_PROFILED(MPI_Type_create_f90_real);
int PMPI_Type_create_f90_real(int precision, int range, MPI_Datatype *newtype)
{
    return mep_raise(MEP_NO_HANDLE, select_kind(MPI_COMBINER_F90_REAL, precision, range, newtype));
}

MEP_PROFILED(MPI_Type_create_f90_complex);
int PMPI_Type_create_f90_complex(int precision, int range, MPI_Datatype *newtype)
{
    return mep_raise(MEP_NO_HANDLE,
                     select_kind(MPI_COMBINER_F90_COMPLEX, precision, range, newtype));
}

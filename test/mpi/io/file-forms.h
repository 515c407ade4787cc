/* Every way to read and write a file, behind one call. */
#ifndef FILE_FORMS_H
#define FILE_FORMS_H

#include "../../support/check.h"

// clang-format off
enum form {
    PLAIN, AT, I_PLAIN, I_AT, ALL, AT_ALL, I_ALL, I_AT_ALL, ALL_SPLIT, AT_ALL_SPLIT,
    SHARED, I_SHARED, ORDERED, ORDERED_SPLIT, FORMS
};
// clang-format on

enum { SCRATCH_MODE = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE };

struct call {
    enum form form;
    bool writing, large;
    MPI_Offset offset; /* for the forms that take one */
    void *data;
    MPI_Count count;
    MPI_Datatype type;
};

static inline bool has_offset(enum form form)
{
    return form == AT || form == I_AT || form == AT_ALL || form == I_AT_ALL || form == AT_ALL_SPLIT;
}

#define EITHER(before, after, ...)                                                                 \
    (call.writing ? MPI_File_##before##write##after(file, __VA_ARGS__)                             \
                  : MPI_File_##before##read##after(file, __VA_ARGS__))
#define ANY(before, after, ...)                                                                    \
    (call.large ? EITHER(before, after##_c, __VA_ARGS__) : EITHER(before, after, __VA_ARGS__))
#define DATA call.data, call.count, call.type

static inline int begin_call(MPI_File file, struct call call, MPI_Request *request,
                             MPI_Status *status)
{
    // clang-format off
    switch (call.form) {
    case PLAIN: return ANY(, , DATA, status);
    case AT: return ANY(, _at, call.offset, DATA, status);
    case I_PLAIN: return ANY(i, , DATA, request);
    case I_AT: return ANY(i, _at, call.offset, DATA, request);
    case ALL: return ANY(, _all, DATA, status);
    case AT_ALL: return ANY(, _at_all, call.offset, DATA, status);
    case I_ALL: return ANY(i, _all, DATA, request);
    case I_AT_ALL: return ANY(i, _at_all, call.offset, DATA, request);
    case ALL_SPLIT: return ANY(, _all_begin, DATA);
    case AT_ALL_SPLIT: return ANY(, _at_all_begin, call.offset, DATA);
    case SHARED: return ANY(, _shared, DATA, status);
    case I_SHARED: return ANY(i, _shared, DATA, request);
    case ORDERED: return ANY(, _ordered, DATA, status);
    default: return ANY(, _ordered_begin, DATA);
    }
    // clang-format on
}

/* Makes the call with a copy of its datatype, which is freed before the access ends. */
static inline int make_call(MPI_File file, struct call call, MPI_Status *status)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Type_dup(call.type, &call.type);
    int error = begin_call(file, call, &request, status);
    MPI_Type_free(&call.type);
    if (error)
        return error;
    if (call.form == ALL_SPLIT)
        return EITHER(, _all_end, call.data, status);
    if (call.form == AT_ALL_SPLIT)
        return EITHER(, _at_all_end, call.data, status);
    if (call.form == ORDERED_SPLIT)
        return EITHER(, _ordered_end, call.data, status);
    return request == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_Wait(&request, status);
}

static inline MPI_Count elements_of(const MPI_Status *status, MPI_Datatype type)
{
    MPI_Count elements;
    MPI_Get_elements_x(status, type, &elements);
    return elements;
}

/* `block` of `type` in every `period` bytes. The caller frees it. */
static inline MPI_Datatype new_comb(int block, MPI_Datatype type, MPI_Aint period)
{
    MPI_Datatype tooth, comb;
    MPI_Type_contiguous(block, type, &tooth);
    MPI_Type_create_resized(tooth, 0, period, &comb);
    MPI_Type_commit(&comb);
    MPI_Type_free(&tooth);
    return comb;
}

static inline void set_comb_view(MPI_File file, MPI_Offset displacement, int block, MPI_Aint period)
{
    MPI_Datatype comb = new_comb(block, MPI_BYTE, period);
    expect(MPI_File_set_view(file, displacement, MPI_BYTE, comb, "native", MPI_INFO_NULL), 0);
    MPI_Type_free(&comb);
}

#endif

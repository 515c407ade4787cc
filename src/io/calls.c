/* The entry points that read and write. They differ only in what they put into a mep_access. */
#include "io/access.h"

/* What a form adds to the parameters, and to the access. */
#define NO_OFFSET
#define NO_OFFSET_VALUE 0
#define OFFSET MPI_Offset offset,
#define OFFSET_VALUE offset
#define ACCESS(how, at)                                                                            \
    (struct mep_access)                                                                            \
    {                                                                                              \
        .function = __func__ + 1, .file = fh, .form = (how), .offset = (at),                       \
        .buffer = (void *)buf, .count = count, .type = datatype                                    \
    }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameters
#define BLOCKING(name, Count, Buffer, place, how)                                                  \
    MEP_PROFILED(MPI_File_##name);                                                                 \
    int PMPI_File_##name(MPI_File fh, place Buffer *buf, Count count, MPI_Datatype datatype,       \
                         MPI_Status *status)                                                       \
    {                                                                                              \
        return mep_access_blocking(ACCESS(how, place##_VALUE), status);                            \
    }

#define NONBLOCKING(name, Count, Buffer, place, how)                                               \
    MEP_PROFILED(MPI_File_##name);                                                                 \
    int PMPI_File_##name(MPI_File fh, place Buffer *buf, Count count, MPI_Datatype datatype,       \
                         MPI_Request *request)                                                     \
    {                                                                                              \
        return mep_access_nonblocking(ACCESS(how, place##_VALUE), request);                        \
    }

#define BEGIN(name, Count, Buffer, place, how)                                                     \
    MEP_PROFILED(MPI_File_##name);                                                                 \
    int PMPI_File_##name(MPI_File fh, place Buffer *buf, Count count, MPI_Datatype datatype)       \
    {                                                                                              \
        return mep_access_split_begin(ACCESS(how, place##_VALUE));                                 \
    }

#define END(name, Buffer)                                                                          \
    MEP_PROFILED(MPI_File_##name);                                                                 \
    int PMPI_File_##name(MPI_File fh, Buffer *buf, MPI_Status *status)                             \
    {                                                                                              \
        (void)buf;                                                                                 \
        return mep_access_split_end(__func__ + 1, fh, status);                                     \
    }

#define FORMS(verb, c, Count, Buffer, how)                                                         \
    BLOCKING(verb##c, Count, Buffer, NO_OFFSET, how)                                               \
    BLOCKING(verb##_at##c, Count, Buffer, OFFSET, how | MEP_AT)                                    \
    BLOCKING(verb##_shared##c, Count, Buffer, NO_OFFSET, how | MEP_SHARED)                         \
    BLOCKING(verb##_all##c, Count, Buffer, NO_OFFSET, how | MEP_COLLECTIVE)                        \
    BLOCKING(verb##_at_all##c, Count, Buffer, OFFSET, how | MEP_COLLECTIVE | MEP_AT)               \
    BLOCKING(verb##_ordered##c, Count, Buffer, NO_OFFSET, how | MEP_COLLECTIVE | MEP_SHARED)       \
    NONBLOCKING(i##verb##c, Count, Buffer, NO_OFFSET, how)                                         \
    NONBLOCKING(i##verb##_at##c, Count, Buffer, OFFSET, how | MEP_AT)                              \
    NONBLOCKING(i##verb##_shared##c, Count, Buffer, NO_OFFSET, how | MEP_SHARED)                   \
    NONBLOCKING(i##verb##_all##c, Count, Buffer, NO_OFFSET, how | MEP_COLLECTIVE)                  \
    NONBLOCKING(i##verb##_at_all##c, Count, Buffer, OFFSET, how | MEP_COLLECTIVE | MEP_AT)         \
    BEGIN(verb##_all_begin##c, Count, Buffer, NO_OFFSET, how | MEP_COLLECTIVE)                     \
    BEGIN(verb##_at_all_begin##c, Count, Buffer, OFFSET, how | MEP_COLLECTIVE | MEP_AT)            \
    BEGIN(verb##_ordered_begin##c, Count, Buffer, NO_OFFSET, how | MEP_COLLECTIVE | MEP_SHARED)
// NOLINTEND(bugprone-macro-parentheses)

FORMS(read, , int, void, MEP_READ)
FORMS(read, _c, MPI_Count, void, MEP_READ)
FORMS(write, , int, const void, MEP_WRITE)
FORMS(write, _c, MPI_Count, const void, MEP_WRITE)
END(read_all_end, void)
END(read_at_all_end, void)
END(read_ordered_end, void)
END(write_all_end, const void)
END(write_at_all_end, const void)
END(write_ordered_end, const void)

/* One read or write of any form, from its call to its end. One thread at a time works on it. */
#ifndef MEP_IO_ACCESS_H
#define MEP_IO_ACCESS_H

#include "io/file.h"

enum mep_form {
    MEP_READ = 0,
    MEP_WRITE = 1,
    MEP_COLLECTIVE = 2,
    /* With neither of these two, the individual pointer says where. */
    MEP_AT = 4,
    MEP_SHARED = 8,
};

struct mep_access {
    /* The call. */
    const char *function;
    MPI_File file;
    unsigned form;
    MPI_Offset offset;
    void *buffer;
    MPI_Count count;
    MPI_Datatype type;

    struct mep_file_transfer transfer;
    struct mep_shadow *shadow; /* of a device's buffer */
    char *external;            /* the data in external32 */

    struct mep_list link;
    MPIR_Request *request;
};

/* access.c. If the first succeeds, the second must follow the transfer. */
int mep_access_begin(struct mep_access *access);
int mep_access_end(struct mep_access *access, MPI_Status *status);
/* These call the error handler. */
int mep_access_blocking(struct mep_access access, MPI_Status *status);
int mep_access_split_begin(struct mep_access access);
int mep_access_split_end(const char *function, MPI_File file, MPI_Status *status);

/* requests.c */
int mep_access_nonblocking(struct mep_access access, MPI_Request *request);

/* exchange.c: two-phase I/O. A file has one exchange at a time. */
enum mep_exchange_state {
    MEP_EXCHANGE_WAITS,
    MEP_EXCHANGE_ADVANCED,
    MEP_EXCHANGE_DONE,
    MEP_EXCHANGE_DECLINED, /* each rank is to make its own transfer */
};
/* The same on all ranks, with no communication. */
bool mep_exchange_is_possible(const struct mep_access *access);
/* Starts the access or goes on with it. If `blocking`, the result is one of the last two. */
enum mep_exchange_state mep_exchange_advance(struct mep_access *access, bool blocking);

#endif

/* An open file. Any threads may make independent calls on it at once, and one at a time collective
 * ones. Files share no lock that is held during I/O or communication.
 *
 * A "cause" is 0 or an errno, and an "error" is an MPI error code that no handler has seen yet. */
#ifndef MEP_IO_FILE_H
#define MEP_IO_FILE_H

#include "binding/call.h"
#include "io/drivers.h"
#include "io/map.h"
#include "io/sieving.h"
#include "mep_guard.h"
#include "util/list.h"

enum mep_hint_word { MEP_AUTOMATIC, MEP_ENABLE, MEP_DISABLE };

/* Every rank has those of rank 0. The arrays have reading first and writing second. */
struct mep_hints {
    int64_t aggregating[2], sieving[2]; /* enum mep_hint_word */
    int64_t sieve_bytes[2];
    int64_t window_bytes;
    struct mep_striping striping;
    int64_t aggregators, aggregators_per_node, aggregators_per_server;
    int64_t only_collective;
};

struct mep_view {
    MPI_Offset displacement;
    MPI_Datatype etype, filetype;
    MPI_Datatype external_filetype; /* MPI_DATATYPE_NULL unless the data is in external32 */
    const char *representation;
    size_t etype_bytes; /* in the file */
    struct mep_file_map map;
    bool empty, ascends;
    bool any_has_gaps; /* the view of any rank */
};

/* The pointer is `base` plus all that the ranks' independent calls have ever added. So a collective
 * call can read and move it without the counter, which is a file that the first such call makes. */
struct mep_shared_pointer {
    pthread_mutex_t lock;
    int64_t base, added; /* the second by this rank */
    char *counter_name;
    int counter; /* a descriptor, or -1 */
};

/* Nonblocking accesses that have not ended. The lock in requests.c guards all but the counts. */
struct mep_file_backlog {
    struct mep_list link;
    struct mep_list collective, for_worker, transferred;
    _Atomic unsigned count, collective_count;
    bool claimed, has_worker, worker_runs;
    pthread_t worker;
};

/* The name is that which mpi.h gives to what an MPI_File points to. */
struct ADIOI_FileD {
    uint64_t magic;
    MPI_Fint number; /* for Fortran; 0 until it is asked for */
    MPI_Errhandler handler;
    MPI_Comm comm;
    int rank, size, mode;
    char *name; /* absolute */

    int descriptor;
    const struct mep_file_driver *driver; /* NULL if POSIX is all there is */
    bool readable;                        /* the descriptor is, whatever the mode */
    bool on_nfs, atomic;
    struct mep_markers markers;
    bool has_markers; /* as rank 0 has found */
    /* A range lock belongs to the descriptor, so it does not keep our own threads apart. */
    pthread_mutex_t range_lock;
    _Atomic bool lacks_locks, unsynced;
    bool others_wrote; /* aggregators have, since the last MPI_File_sync */

    struct mep_hints hints;
    int *aggregators; /* their ranks */
    struct mep_view view;
    _Atomic size_t pointer; /* a position */
    struct mep_shared_pointer shared;
    struct mep_file_backlog backlog;
    struct mep_exchange *exchange;

    /* A split collective does all of its work when it begins. */
    struct {
        bool active;
        int error;
        MPI_Status status;
    } split;
};

/* handle.c */
MPI_File mep_file_new(void);
void mep_file_free(MPI_File file);
/* Each call on a file begins with this, and so makes progress. The caller holds no lock. */
int mep_check_file(MPI_File file);
/* Also that its mode allows offsets and the individual pointer. */
int mep_check_seekable(MPI_File file);
int mep_check_committed(MPI_Datatype type);
/* Calls the file's error handler, or that of MPI_FILE_NULL if there is no such file. */
#define mep_file_raise(file, error) mep_file_raise_in(__func__, file, error)
int mep_file_raise_in(const char *function, MPI_File file, int error);
/* The error for a cause, which may be 0, as in "cannot write NAME: No space left on device". */
int mep_file_error(int cause, const char *verb, const char *name);
/* Collective. If any rank has an error, all return one. */
int mep_file_agree(MPI_Comm comm, int error);
/* Likewise, and it is an error if the values differ. */
int mep_file_agree_on(MPI_Comm comm, int error, int64_t value, const char *what);
/* Ends the job if a call on a file's communicator has failed, since other ranks would wait. */
void mep_must(int error);

/* hints.c. Rank 0 reads them before it opens the file. The last two are collective, and the first
 * of those chooses the aggregators. */
int mep_check_info(MPI_Info info);
void mep_hints_read(MPI_File file, MPI_Info info);
void mep_hints_start(MPI_File file, MPI_Info info, int64_t block_bytes);
void mep_hints_update(MPI_File file, MPI_Info info);

/* view.c */
struct mep_view mep_view_of_bytes(void);
void mep_view_destroy(struct mep_view *view);
int mep_view_position(const struct mep_view *view, MPI_Offset etypes, size_t *position);

/* pointers.c. Each moves the shared pointer, and says where this rank's data goes. */
int mep_shared_add(MPI_File file, size_t bytes, size_t *position);
size_t mep_shared_add_in_order(MPI_File file, size_t bytes);
/* No rank may use the pointer again. */
void mep_shared_destroy(struct mep_shared_pointer *shared);

/* transfer.c: moves data between host memory and the file, with no call of MPI's. */
struct mep_file_transfer {
    bool writing;
    struct mep_span data;
    struct mep_file_map map;
    size_t position;
    size_t sieve_bytes;
    /* The result. A read that meets the end of the file is short and has no cause. */
    size_t done;
    int cause;
};
void mep_file_transfer_run(MPI_File file, struct mep_file_transfer *transfer);
int mep_file_size(MPI_File file, MPI_Offset *size);
/* `type` is F_RDLCK, F_WRLCK or F_UNLCK, and 0 bytes are all. Returns a cause. */
int mep_lock_range(int descriptor, int type, int64_t offset, int64_t bytes);

/* requests.c: these wait for the file's nonblocking accesses. The collective ones must end before
 * its communicator has another use. */
void mep_file_backlog_await_collective(MPI_File file);
void mep_file_backlog_await(MPI_File file);
void mep_file_backlog_destroy(MPI_File file);
/* A program may repeat a local call until it shows what another rank does, and that rank may first
 * need this one's part in a collective. */
void mep_file_backlog_advance(MPI_File file);

/* exchange.c */
void mep_exchange_free(struct mep_exchange *exchange);

#endif

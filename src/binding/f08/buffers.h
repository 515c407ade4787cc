/* The buffers of one call of mpi_f08, of which at least one is an array section with gaps.
 *
 * MPI has a section behave like its copy in a contiguous buffer, on which the count and the
 * datatype act. The wrappers that ./generate-wrappers writes describe each buffer here, and libmpi
 * gives them the address, count and datatype with which C's function does just that.
 *
 * Messages and RMA describe a section by a datatype. Collectives, partitions, packing and files get
 * a real copy: see copies.h. Nonblocking procedures are BIND(C), or gfortran would pass a(:)%x as a
 * temporary that is gone when the call returns; ./generate-polymorphic makes up for what that
 * cannot take. Behind both, buffers travel in GNU's own descriptor, since ISO's loses the length of
 * a polymorphic element. */
#ifndef MEP_BINDING_F08_BUFFERS_H
#define MEP_BINDING_F08_BUFFERS_H

#include <mpichconf.h>

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

enum { MEP_MAX_FORTRAN_RANK = 15, MEP_MAX_CALL_BUFFERS = 3 };

struct mep_dimension {
    ptrdiff_t extent, stride_bytes;
};

/* An array as Fortran describes it. */
struct mep_fortran_array {
    ptrdiff_t element_bytes;
    ptrdiff_t dynamic_bytes; /* of the extended type in class(t), or of a component's parent */
    bool polymorphic;        /* class(*): `element_bytes` is 0 if unknown, and 1 for any string */
    bool temporary;          /* the compiler's copy, in a call that would keep its address */
    int rank;
    struct mep_dimension dimensions[MEP_MAX_FORTRAN_RANK];
};

/* How the call reaches a section. */
enum mep_buffer_access {
    /* Through a datatype, which MPI keeps as long as it needs. For calls that only move bytes. */
    MEP_BY_DATATYPE,
    /* The same if that datatype can be made of the user's, and else through a copy. */
    MEP_BY_SIGNATURE,
    /* Through a contiguous copy, for what no datatype can say, such as a collective's blocks. */
    MEP_BY_COPY,
    /* MPI keeps the address and uses it as it likes, so gaps are an error. */
    MEP_BY_ADDRESS,
};

/* How many blocks a buffer has. */
enum mep_block_count {
    MEP_ONE_BLOCK,
    MEP_PER_PEER,      /* the remote group of an intercommunicator */
    MEP_PER_MEMBER,    /* the local one */
    MEP_PER_SOURCE,    /* of the topology */
    MEP_PER_TARGET,    /* likewise */
    MEP_OWN_BLOCK,     /* of those per member */
    MEP_PER_PARTITION, /* each is copied by itself */
    MEP_PACKED,        /* one, in its packed form */
    MEP_EXTERNAL,      /* one, in external32 */
};

/* The ranks of a collective at which a buffer counts. */
enum mep_users { MEP_ALL_RANKS, MEP_ONLY_ROOT, MEP_ROOTS_PEERS, MEP_BROADCAST };

/* An array of int, MPI_Aint or MPI_Count. */
struct mep_integers {
    const void *values;
    size_t width;
};
#define MEP_INTEGERS(array)                                                                        \
    {                                                                                              \
        array, sizeof *(array)                                                                     \
    }

struct mep_f08_buffer {
    /* These three are replaced by what the call is to pass. */
    void *address;
    MPI_Count count;
    MPI_Datatype type;

    struct mep_fortran_array array;
    enum mep_buffer_access access;
    enum mep_block_count blocks;
    enum mep_users users;
    bool written;
    bool unused; /* as when the peer is MPI_PROC_NULL */

    /* Without displacements, a block follows the one before. With `types`, they are in bytes. */
    struct mep_integers counts, displacements;
    const MPI_Datatype *types;
    MPI_Count position, room_bytes; /* of packed data */

    MPI_Datatype made; /* libmpi's */
};

struct mep_f08_call {
    const char *name;
    MPI_Comm comm; /* one of these three gets the errors; the others are 0 */
    MPI_Win win;
    MPI_File file;
    int root, partitions;
    MPI_Request *request; /* NULL in a blocking call */
    struct mep_f08_buffer buffers[MEP_MAX_CALL_BUFFERS];

    struct mep_f08_copies *copies; /* libmpi's */
};

/* Raises and returns an error, after which the call is not to be made. Invalid arguments are left
 * as they are, for the call to report. */
int mep_f08_begin(struct mep_f08_call *call) MPICH_API_PUBLIC;

/* Follows in any case, and returns `error`. */
int mep_f08_end(struct mep_f08_call *call, int error) MPICH_API_PUBLIC;

#endif

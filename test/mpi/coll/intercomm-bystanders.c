/* A process that passes MPI_PROC_NULL as the root may pass nothing else that makes sense.
 * ranks: 3
 * configurations: shm
 */
#include "../../support/check.h"

int main(void)
{
    MPI_Comm group, inter;
    MPI_Request request;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_split(MPI_COMM_WORLD, rank == 2, 0, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, rank == 2 ? 0 : 2, 1, &inter);
    bool aside = rank == 1;
    int root = aside ? MPI_PROC_NULL : rank == 0 ? MPI_ROOT : 0, got, given = 7 + rank;
    const int *out = aside ? NULL : &given, *one = aside ? NULL : (int[]){1};
    const int *zero = aside ? NULL : (int[]){0};
    int *in = aside ? NULL : &got;
    MPI_Datatype type = aside ? MPI_DATATYPE_NULL : MPI_INT;
    MPI_Op op = aside ? MPI_OP_NULL : MPI_SUM;

/* The rank `receiver` gets what the other end gives, in each of the call's three forms. */
#define TRY(receiver, name, nonblocking, ...)                                                      \
    for (int form = 0; form < 3; form++) {                                                         \
        got = 0, request = MPI_REQUEST_NULL;                                                       \
        if (form == 0)                                                                             \
            MPI_##name(__VA_ARGS__, root, inter);                                                  \
        if (form == 1)                                                                             \
            MPI_##nonblocking(__VA_ARGS__, root, inter, &request);                                 \
        if (form == 2 && !MPI_##name##_init(__VA_ARGS__, root, inter, MPI_INFO_NULL, &request))    \
            MPI_Start(&request);                                                                   \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                     \
        expect(got, rank == (receiver) ? 9 - (receiver) : 0);                                      \
        if (form == 2)                                                                             \
            MPI_Request_free(&request);                                                            \
    }
    TRY(0, Reduce, Ireduce, out, in, 1, type, op)
    TRY(0, Gather, Igather, out, 1, type, in, 1, type)
    TRY(0, Gatherv, Igatherv, out, 1, type, in, one, zero, type)
    TRY(2, Scatter, Iscatter, out, 1, type, in, 1, type)
    TRY(2, Scatterv, Iscatterv, out, one, zero, type, in, 1, type)
    MPI_Comm_free(&inter);
    MPI_Comm_free(&group);
    return MPI_Finalize();
}

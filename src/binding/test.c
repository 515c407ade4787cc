/* MPI_Test, MPI_Testall, MPI_Testsome and MPI_Waitsome, for sends and receives that succeed. Under
 * MEP_TIMEOUT or MEP_REPORT, MPICH's versions keep the notes of what is waited for. */
#include "binding/requests.h"

#include "diag/watch.h"

struct census {
    int done;
    uint64_t endpoints; /* of the pending requests */
    bool has_others;
};

MEP_INLINE bool is_served(int count, const MPI_Request handles[], const MPI_Status statuses[])
{
    return mep_is_running() && count > 0 && handles && statuses && !mep_watch_is_on(&mep_job);
}

/* Lists those that are done in `indices`, which may be NULL. */
MEP_INLINE struct census take_census(int count, const MPI_Request handles[], int indices[])
{
    struct census census = {0};
    for (int i = 0; i < count && !census.has_others; i++) {
        MPIR_Request *real;
        switch (mep_request_state(handles[i], &real)) {
        case MEP_REQUEST_PENDING:
            census.endpoints |= mep_request_attend(real, MEP_NEED_TESTED);
            break;
        case MEP_REQUEST_DONE:
            if (indices)
                indices[census.done] = i;
            census.done++;
            break;
        case MEP_REQUEST_OTHER:
            census.has_others = true;
            break;
        case MEP_REQUEST_IDLE:
            break;
        }
    }
    return census;
}

/* A census after one poll, if there is anything to poll for. */
MEP_INLINE struct census test(int count, const MPI_Request handles[], int indices[], int *error)
{
    struct census census = take_census(count, handles, indices);
    if (!census.endpoints || census.has_others)
        return census;
    *error = mep_progress_test(census.endpoints);
    return take_census(count, handles, indices);
}

MEP_INLINE int test_all(const char *name, int count, MPI_Request handles[], int *flag,
                        MPI_Status statuses[])
{
    if (!flag || !is_served(count, handles, statuses))
        return MEP_UNSERVED;
    int error = MPI_SUCCESS;
    struct census census = test(count, handles, NULL, &error);
    if (error || census.has_others)
        return error ? mep_outcome(name, NULL, error) : MEP_UNSERVED;
    if ((*flag = !census.endpoints))
        mep_requests_finish(count, handles, statuses);
    return MPI_SUCCESS;
}

static int finish_some(const char *name, bool waits, int count, MPI_Request handles[], int *done,
                       int indices[], MPI_Status statuses[])
{
    if (!done || !indices || !is_served(count, handles, statuses))
        return MEP_UNSERVED;
    int error = MPI_SUCCESS;
    struct census census = test(count, handles, indices, &error);
    for (struct mep_wait wait = {0};
         waits && !error && census.endpoints && !census.done && !census.has_others;) {
        error = mep_progress_round(&wait, census.endpoints);
        census = take_census(count, handles, indices);
    }
    if (error || census.has_others)
        return error ? mep_outcome(name, NULL, error) : MEP_UNSERVED;
    for (int i = 0; i < census.done; i++)
        mep_requests_finish(1, &handles[indices[i]],
                            statuses == MPI_STATUSES_IGNORE ? statuses : &statuses[i]);
    *done = census.done || census.endpoints ? census.done : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

MEP_ENTRY(MPI_Test, test);
int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    int result = test_all(__func__, 1, request, flag, status);
    return result == MEP_UNSERVED ? mep_general_test(request, flag, status) : result;
}

MEP_ENTRY(MPI_Testall, testall);
int PMPI_Testall(int count, MPI_Request array_of_requests[], int *flag,
                 MPI_Status array_of_statuses[])
{
    int result = test_all(__func__, count, array_of_requests, flag, array_of_statuses);
    return result == MEP_UNSERVED
               ? mep_general_testall(count, array_of_requests, flag, array_of_statuses)
               : result;
}

MEP_ENTRY(MPI_Testsome, testsome);
int PMPI_Testsome(int incount, MPI_Request array_of_requests[], int *outcount,
                  int array_of_indices[], MPI_Status array_of_statuses[])
{
    int result = finish_some(__func__, false, incount, array_of_requests, outcount,
                             array_of_indices, array_of_statuses);
    return result == MEP_UNSERVED ? mep_general_testsome(incount, array_of_requests, outcount,
                                                         array_of_indices, array_of_statuses)
                                  : result;
}

MEP_ENTRY(MPI_Waitsome, waitsome);
int PMPI_Waitsome(int incount, MPI_Request array_of_requests[], int *outcount,
                  int array_of_indices[], MPI_Status array_of_statuses[])
{
    int result = finish_some(__func__, true, incount, array_of_requests, outcount, array_of_indices,
                             array_of_statuses);
    return result == MEP_UNSERVED ? mep_general_waitsome(incount, array_of_requests, outcount,
                                                         array_of_indices, array_of_statuses)
                                  : result;
}

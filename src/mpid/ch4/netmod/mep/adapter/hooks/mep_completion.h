/* Calls that the patches add where MPICH completes, cancels and frees requests. The caller holds
 * no lock. */
#ifndef MEP_COMPLETION_H
#define MEP_COMPLETION_H

/* disconnect.c: waits for the operations on a communicator, and deletes its attributes. Requests
 * that are complete or inactive stay valid until the user frees them. */
int mep_hook_comm_settle(MPIR_Comm *comm);
/* Waits for the sends whose requests were freed, in a session or, with NULL, in the world model. */
int mep_hook_session_settle(const MPIR_Session *session);

/* generalized.c: the first takes the user's reference and returns true if the request is pending.
 * The second then frees it. */
bool mep_hook_generalized_abandon(MPIR_Request *request);
int mep_hook_generalized_complete(MPIR_Request *request);

/* sendrecv.c: `schedule` begins with the send and the receive of MPI_Isendrecv. */
void mep_hook_sendrecv_started(MPIR_Request *request, MPIR_Sched_t schedule);
int mep_hook_sendrecv_cancel(MPIR_Request *request);

/* partitioned.c */
void mep_hook_partitioned_freed(MPIR_Request *request);

#endif

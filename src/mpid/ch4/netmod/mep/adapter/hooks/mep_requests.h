/* For the files of MPICH's that make requests: has them take those from MEP's pools, which hold
 * four times as many, and fail at the end instead of asserting. See adapter/request.c. */
#ifndef MEP_REQUESTS_H
#define MEP_REQUESTS_H

/* NULL at the limit. */
MPIR_Request *mep_hook_request_create(MPIR_Request_kind_t kind);
int mep_hook_persistent_init(MPIDI_ptype mode, const void *buffer, MPI_Aint count,
                             MPI_Datatype type, int rank, int tag, MPIR_Comm *comm,
                             int context_offset, MPIR_Request **result);

#define MPIR_Request_create mep_hook_request_create
#define MPID_Send_init(...) mep_hook_persistent_init(MPIDI_PTYPE_SEND, __VA_ARGS__)
#define MPID_Rsend_init(...) mep_hook_persistent_init(MPIDI_PTYPE_SEND, __VA_ARGS__)
#define MPID_Ssend_init(...) mep_hook_persistent_init(MPIDI_PTYPE_SSEND, __VA_ARGS__)
#define MPID_Bsend_init(...) mep_hook_persistent_init(MPIDI_PTYPE_BSEND, __VA_ARGS__)
#define MPID_Recv_init(...) mep_hook_persistent_init(MPIDI_PTYPE_RECV, __VA_ARGS__)

#endif

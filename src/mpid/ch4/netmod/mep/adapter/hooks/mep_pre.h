/* What MPICH embeds in its own objects for this netmod.
 *
 * Every MPICH source file includes this header, so a change here rebuilds all of them. The types
 * are therefore plain room: adapter.h gives them their meaning and checks that it fits. */
#ifndef MEP_PRE_H
#define MEP_PRE_H

#include <stdint.h>

#define MPIDI_BUILD_CH4_LOCALITY_INFO 1

typedef struct {
    uint64_t room[20];
} MPIDI_MEP_request_t;

typedef struct {
    uint64_t room[8];
} MPIDI_MEP_comm_t;

typedef struct {
    uint64_t room[2];
} MPIDI_MEP_win_t;

typedef struct {
    uint64_t room[1];
} MPIDI_MEP_dt_t;

typedef uint32_t MPIDI_MEP_addr_t;
typedef char MPIDI_MEP_am_request_t;
typedef char MPIDI_MEP_op_t;
typedef char MPIDI_MEP_part_t;

/* MPICH's lock on a VCI is the lock of the endpoint with that number. */
struct mep_endpoint;
void mep_hook_enter(struct mep_endpoint *endpoint);
void mep_hook_leave(struct mep_endpoint *endpoint);

/* sizes.c: an error if the bytes of these blocks of elements would not fit an MPI_Aint. */
int mep_hook_check_bytes(MPI_Aint blocks, MPI_Aint length, MPI_Datatype type);

#endif

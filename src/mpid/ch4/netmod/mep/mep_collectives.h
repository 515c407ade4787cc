/* MPICH's blocking collectives, passed on to collectives.c. A patch has mpir_coll.c include this.
 */
#ifndef MEP_COLLECTIVES_H
#define MEP_COLLECTIVES_H

__typeof__(MPIR_Barrier) mep_barrier;
__typeof__(MPIR_Bcast) mep_bcast;
__typeof__(MPIR_Gather) mep_gather;
__typeof__(MPIR_Gatherv) mep_gatherv;
__typeof__(MPIR_Scatter) mep_scatter;
__typeof__(MPIR_Scatterv) mep_scatterv;
__typeof__(MPIR_Allgather) mep_allgather;
__typeof__(MPIR_Allgatherv) mep_allgatherv;
__typeof__(MPIR_Alltoall) mep_alltoall;
__typeof__(MPIR_Alltoallv) mep_alltoallv;
__typeof__(MPIR_Alltoallw) mep_alltoallw;
__typeof__(MPIR_Reduce) mep_reduce;
__typeof__(MPIR_Allreduce) mep_allreduce;
__typeof__(MPIR_Reduce_scatter) mep_reduce_scatter;
__typeof__(MPIR_Reduce_scatter_block) mep_reduce_scatter_block;
__typeof__(MPIR_Scan) mep_scan;
__typeof__(MPIR_Exscan) mep_exscan;

/* The algorithm of MPICH's that MEP's rules chose for the call that is starting, or else `usual`.
 */
int mep_hook_algorithm(int usual);

#endif

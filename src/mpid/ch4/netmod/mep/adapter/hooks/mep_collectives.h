/* MPICH's blocking collectives, passed on to adapter/coll. A patch has mpir_coll.c include this. */
#ifndef MEP_COLLECTIVES_H
#define MEP_COLLECTIVES_H

__typeof__(MPIR_Barrier) mep_coll_barrier;
__typeof__(MPIR_Bcast) mep_coll_bcast;
__typeof__(MPIR_Gather) mep_coll_gather;
__typeof__(MPIR_Gatherv) mep_coll_gatherv;
__typeof__(MPIR_Scatter) mep_coll_scatter;
__typeof__(MPIR_Scatterv) mep_coll_scatterv;
__typeof__(MPIR_Allgather) mep_coll_allgather;
__typeof__(MPIR_Allgatherv) mep_coll_allgatherv;
__typeof__(MPIR_Alltoall) mep_coll_alltoall;
__typeof__(MPIR_Alltoallv) mep_coll_alltoallv;
__typeof__(MPIR_Alltoallw) mep_coll_alltoallw;
__typeof__(MPIR_Reduce) mep_coll_reduce;
__typeof__(MPIR_Allreduce) mep_coll_allreduce;
__typeof__(MPIR_Reduce_scatter) mep_coll_reduce_scatter;
__typeof__(MPIR_Reduce_scatter_block) mep_coll_reduce_scatter_block;
__typeof__(MPIR_Scan) mep_coll_scan;
__typeof__(MPIR_Exscan) mep_coll_exscan;

/* The algorithm of MPICH's that MEP's rules chose for the call that is starting, or else `usual`.
 */
int mep_hook_algorithm(int usual);

#endif

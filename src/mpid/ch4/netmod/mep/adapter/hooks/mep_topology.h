/* Keeps what MPICH has found of a communicator's topology. See adapter/comm.c. */
#ifndef MEP_TOPOLOGY_H
#define MEP_TOPOLOGY_H

/* NULL if none has been noted. */
MPIR_Topology *mep_hook_topology_recall(const MPIR_Comm *comm);
/* Returns `topology`. */
MPIR_Topology *mep_hook_topology_note(MPIR_Comm *comm, MPIR_Topology *topology);

#endif

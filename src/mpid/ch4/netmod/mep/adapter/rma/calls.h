/* What calls.c has for ch4's tables, with the types of their entries. */
#ifndef MEP_RMA_CALLS_H
#define MEP_RMA_CALLS_H

#include "adapter/adapter.h"

#define MEP_RMA_CALL(name) __typeof__(*MPIDI_NM_native_func->mpi_##name) mep_rma_##name

MEP_RMA_CALL(put);
MEP_RMA_CALL(get);
MEP_RMA_CALL(accumulate);
MEP_RMA_CALL(get_accumulate);
MEP_RMA_CALL(rput);
MEP_RMA_CALL(rget);
MEP_RMA_CALL(raccumulate);
MEP_RMA_CALL(rget_accumulate);
MEP_RMA_CALL(fetch_and_op);
MEP_RMA_CALL(compare_and_swap);
MEP_RMA_CALL(win_flush);
MEP_RMA_CALL(win_flush_local);
MEP_RMA_CALL(win_flush_all);
MEP_RMA_CALL(win_flush_local_all);
MEP_RMA_CALL(win_start);
MEP_RMA_CALL(win_sync);
MEP_RMA_CALL(win_test);

/* MPICH calls these before it completes its own operations. */
int mep_rma_complete_all(MPIR_Win *window);
int mep_rma_complete_at(int rank, MPIR_Win *window);

#endif

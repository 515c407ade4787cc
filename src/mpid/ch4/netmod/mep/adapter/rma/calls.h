/* What this directory has for ch4's table, with the types of its entries. */
#ifndef MEP_RMA_CALLS_H
#define MEP_RMA_CALLS_H

#include "adapter/adapter.h"

#define MEP_RMA_CALL(name) __typeof__(*MPIDI_NM_native_func->mpi_##name) mep_rma_##name
#define MEP_WIN_CALL(name) __typeof__(*MPIDI_NM_native_func->mpi_win_##name) mep_win_##name

/* window.c and hints.c */
MEP_WIN_CALL(create);
MEP_WIN_CALL(allocate);
MEP_WIN_CALL(allocate_shared);
MEP_WIN_CALL(create_dynamic);
MEP_WIN_CALL(attach);
MEP_WIN_CALL(detach);
MEP_WIN_CALL(shared_query);
MEP_WIN_CALL(free);
MEP_WIN_CALL(set_info);
MEP_WIN_CALL(get_info);

/* calls.c */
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

/* active_target.c, passive_target.c and flush.c */
MEP_WIN_CALL(fence);
MEP_WIN_CALL(post);
MEP_WIN_CALL(start);
MEP_WIN_CALL(complete);
MEP_WIN_CALL(wait);
MEP_WIN_CALL(test);
MEP_WIN_CALL(lock);
MEP_WIN_CALL(unlock);
MEP_WIN_CALL(lock_all);
MEP_WIN_CALL(unlock_all);
MEP_WIN_CALL(flush);
MEP_WIN_CALL(flush_all);
MEP_WIN_CALL(flush_local);
MEP_WIN_CALL(flush_local_all);
MEP_WIN_CALL(sync);

#endif

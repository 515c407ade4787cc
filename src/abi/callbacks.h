/* The user's callbacks, which must get the standard ABI's values. Any thread may call these.
 *
 * They take the arguments of libmpi's functions of the same name. The callbacks among those are the
 * user's, with the other ABI's type. */
#ifndef MEP_ABI_CALLBACKS_H
#define MEP_ABI_CALLBACKS_H

#include "abi/values.h"

__typeof__(PMPI_Op_create) mep_abi_op_create;
__typeof__(PMPI_Op_create_c) mep_abi_op_create_c;
__typeof__(PMPI_Grequest_start) mep_abi_grequest_start;

/* For a key that libmpi has just made. */
void mep_abi_adopt_keyval(int keyval);

/* handlers.c */
__typeof__(PMPI_Comm_create_errhandler) mep_abi_comm_create_errhandler;
__typeof__(PMPI_File_create_errhandler) mep_abi_file_create_errhandler;
__typeof__(PMPI_Session_create_errhandler) mep_abi_session_create_errhandler;
__typeof__(PMPI_Win_create_errhandler) mep_abi_win_create_errhandler;

typedef void mep_abi_any_fn(void);

#endif

/* Calls that the patches in maint/patches add to single source files of MPICH, for src/binding. */
#ifndef MEP_BINDING_H
#define MEP_BINDING_H

/* bsend.c: waits for the buffer of a communicator or session that is about to go, and drops it. */
int mep_hook_bsend_release(int owner);

/* datatypes.c: the alignment is 0 for any type but those of later releases. The other is the entry
 * of MPIX_EQUAL in a table of operations. */
int mep_hook_newer_alignment(MPI_Datatype type);
MPIR_Op_check_dtype_fn mep_hook_check_equal;

/* error_codes.c: the text of a class that MPICH lacks, and of a user's code. The second returns
 * false, and writes nothing, for MPICH's own codes. */
const char *mep_hook_error_class_text(int error_class);
bool mep_hook_error_text(int code, char *text, int room);

/* extensions.c: an error code. */
int mep_hook_no_fault_tolerance(void);

/* adapter/failed.c: whether a communicator's handler is to get an error, and whose if the call has
 * none, as with MPI_Waitall. The second is called when that has returned. */
bool mep_hook_error_route(int error_class, MPIR_Comm **comm);
void mep_hook_error_handled(void);

/* resources.c: the guided kinds and neighbourhoods. The last kind is new since MPICH 4.0.2. */
enum { MEP_LAST_SPLIT_TYPE = 5 };
int mep_hook_split_type(MPIR_Comm *comm, int type, int key, MPIR_Info *info, MPIR_Comm **new_comm);

/* session.c: every new group and communicator names the handle that it is made from. */
void mep_hook_session_open(MPIR_Session *session);
int mep_hook_session_close(MPIR_Session *session);
void mep_hook_session_inherit(int child, int parent);
int mep_hook_group_create(int parent, int size, MPIR_Group **group);

#endif

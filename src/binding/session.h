/* Which session a group or communicator comes from. MPICH 4.0.2 does not record it. Any thread may
 * call this. */
#ifndef MEP_BINDING_SESSION_H
#define MEP_BINDING_SESSION_H

#include "binding/call.h"

/* MPI_SESSION_NULL in the world model. A session that is open comes from itself. */
MPI_Session mep_session_of(int handle);

bool mep_sessions_are_open(void);

#endif

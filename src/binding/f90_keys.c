/* Keys of attributes that Fortran has made. */
#include "binding/call.h"

MPICH_API_PUBLIC void mep_fortran_keep_state(int keyval);

/* The bindings pass the address of the caller's extra_state, which may be gone by the time of a
 * callback. The key keeps its value instead. */
void mep_fortran_keep_state(int keyval)
{
    MPII_Keyval *key;
    MPII_Keyval_get_ptr(keyval, key);
    memcpy(&key->extra_state, key->extra_state, sizeof(MPI_Aint));
}

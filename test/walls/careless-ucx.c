/* A libucp.so.0 in front of the real one: see careless.h. */
#include "careless.h"

#include <ucp/api/ucp.h>

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param)
{
    if (is_chosen("CARELESS_STRANGER", count))
        return REAL(ucp_tag_send_nbx)(ep, stranger, sizeof stranger, tag, param);
    return REAL(ucp_tag_send_nbx)(ep, buffer, count - is_chosen("CARELESS_CUT", count), tag, param);
}

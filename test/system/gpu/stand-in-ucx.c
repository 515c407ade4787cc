/* A libucp.so.0 that claims support for CUDA, and hands the real one a view of the stand-in's
 * device memory. It depends on the real one, in which dlsym finds all other functions. */
#include "stand-in.h"

#include <dlfcn.h>
#include <ucp/api/ucp.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

ucs_status_t ucp_context_query(ucp_context_h context_p, ucp_context_attr_t *attr)
{
    ucs_status_t status = REAL(ucp_context_query)(context_p, attr);
    attr->memory_types |= UCS_BIT(UCS_MEMORY_TYPE_CUDA);
    return status;
}

/* Device memory that is not declared faults. */
static void *reach(const void *buffer, size_t bytes, ucp_request_param_t *params)
{
    if (!(params->op_attr_mask & UCP_OP_ATTR_FIELD_MEMORY_TYPE) ||
        params->memory_type != UCS_MEMORY_TYPE_CUDA)
        return (void *)buffer;
    params->memory_type = UCS_MEMORY_TYPE_HOST;
    return stand_in_reach(buffer, bytes);
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param)
{
    ucp_request_param_t params = *param;
    buffer = reach(buffer, count, &params);
    return REAL(ucp_tag_send_nbx)(ep, buffer, count, tag, &params);
}

ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag,
                                  ucp_tag_t tag_mask, const ucp_request_param_t *param)
{
    ucp_request_param_t params = *param;
    buffer = reach(buffer, count, &params);
    return REAL(ucp_tag_recv_nbx)(worker, buffer, count, tag, tag_mask, &params);
}

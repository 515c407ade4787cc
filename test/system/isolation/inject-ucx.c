/* A libucp.so.0 in front of the real one: see inject.h. */
#include "inject.h"

#include <stdio.h>
#include <ucp/api/ucp.h>

ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                              const ucp_params_t *params, const ucp_config_t *config,
                              ucp_context_h *context_p)
{
    uint64_t rma = UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64;
    printf("context %s RMA\n", params->features & rma ? "with" : "without");
    return REAL(ucp_init_version)(api_major_version, api_minor_version, params, config, context_p);
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param)
{
    bool in_parts = param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE;
    /* A gathered frame has two, which MEP keeps until it has left. */
    ucp_dt_iov_t *parts = (void *)buffer;
    size_t bytes = in_parts ? parts[0].length + parts[1].length : count;
    if (is_chosen("INJECT_GARBAGE", bytes)) {
        ucp_request_param_t plain = *param;
        plain.op_attr_mask &= ~UCP_OP_ATTR_FIELD_DATATYPE;
        return REAL(ucp_tag_send_nbx)(ep, stranger, sizeof stranger, tag, &plain);
    }
    *(in_parts ? &parts[1].length : &count) -= is_chosen("INJECT_CUT", bytes);
    return REAL(ucp_tag_send_nbx)(ep, buffer, count, tag, param);
}

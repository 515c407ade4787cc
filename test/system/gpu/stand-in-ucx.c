/* A libucp.so.0 that claims support for CUDA, and hands the real one a view of the stand-in's
 * device memory. It depends on the real one, in which dlsym finds all other functions.
 *
 * UCX copies and registers device memory in the thread's current context, both when it is given a
 * buffer and in any progress until that request ends. So this demands one, for one worker. */
#include "stand-in.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static _Atomic int requests_on_device;

ucs_status_t ucp_context_query(ucp_context_h context_p, ucp_context_attr_t *attr)
{
    ucs_status_t status = REAL(ucp_context_query)(context_p, attr);
    attr->memory_types |= UCS_BIT(UCS_MEMORY_TYPE_CUDA);
    return status;
}

unsigned ucp_worker_progress(ucp_worker_h worker)
{
    if (requests_on_device)
        need_context();
    return REAL(ucp_worker_progress)(worker);
}

/* Device memory that is not declared faults. */
static bool is_on_device(const ucp_request_param_t *param)
{
    return param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMORY_TYPE &&
           param->memory_type == UCS_MEMORY_TYPE_CUDA;
}

/* Its `user_data` is a copy of the caller's. */
static ucp_request_param_t begin(const ucp_request_param_t *param)
{
    ucp_request_param_t ours = *param, *theirs = malloc(sizeof *theirs);
    need_context();
    if (!theirs)
        stand_in_fail("out of memory");
    *theirs = *param;
    ours.memory_type = UCS_MEMORY_TYPE_HOST;
    ours.user_data = theirs;
    requests_on_device++;
    return ours;
}

static void end(ucp_request_param_t *theirs)
{
    requests_on_device--;
    free(theirs);
}

static ucs_status_ptr_t end_unless_pending(ucs_status_ptr_t result, ucp_request_param_t *theirs)
{
    if (!UCS_PTR_IS_PTR(result))
        end(theirs);
    return result;
}

static void sent(void *request, ucs_status_t status, void *user_data)
{
    ucp_request_param_t *theirs = user_data;
    theirs->cb.send(request, status, theirs->user_data);
    end(theirs);
}

static void received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                     void *user_data)
{
    ucp_request_param_t *theirs = user_data;
    theirs->cb.recv(request, status, info, theirs->user_data);
    end(theirs);
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param)
{
    if (!is_on_device(param))
        return REAL(ucp_tag_send_nbx)(ep, buffer, count, tag, param);
    ucp_request_param_t ours = begin(param);
    ours.cb.send = sent;
    return end_unless_pending(
        REAL(ucp_tag_send_nbx)(ep, stand_in_reach(buffer, count), count, tag, &ours),
        ours.user_data);
}

ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag,
                                  ucp_tag_t tag_mask, const ucp_request_param_t *param)
{
    if (!is_on_device(param))
        return REAL(ucp_tag_recv_nbx)(worker, buffer, count, tag, tag_mask, param);
    ucp_request_param_t ours = begin(param);
    ours.cb.recv = received;
    return end_unless_pending(
        REAL(ucp_tag_recv_nbx)(worker, stand_in_reach(buffer, count), count, tag, tag_mask, &ours),
        ours.user_data);
}

/* Linked with a test, it has the program open a worker of UCX's before MPI starts, as a library of
 * the user's might. It ends that worker again, but UCX stays loaded and its calls bound. */
#include <dlfcn.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

#define UCP(name) ((__typeof__(name) *)dlsym(library, #name))

static __attribute__((constructor)) void use_ucx(void)
{
    void *library = dlopen("libucp.so.0", RTLD_LAZY);
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;
    ucp_worker_h worker;
    if (!library ||
        UCP(ucp_init_version)(UCP_API_MAJOR, UCP_API_MINOR, &params, NULL, &context) != UCS_OK ||
        UCP(ucp_worker_create)(context, &(ucp_worker_params_t){0}, &worker) != UCS_OK)
        abort();
    UCP(ucp_worker_destroy)(worker);
    UCP(ucp_cleanup)(context);
}

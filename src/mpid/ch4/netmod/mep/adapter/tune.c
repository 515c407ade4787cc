#include "mep_tune.h"

#include "adapter/adapter.h"
#include "engine/endpoint.h"
#include "p2p/send.h"
#include "transport/shm/shm.h"

void mep_tune_set_threshold(bool within_node, size_t bytes)
{
    *(within_node ? &mep_settings.shm_eager_threshold : &mep_settings.eager_threshold) =
        (int64_t)bytes;
    struct mep_endpoint *endpoint = mep_job.endpoints[0];
    mep_endpoint_enter(endpoint);
    for (struct mep_conn *conn = endpoint->first_conn; conn; conn = conn->next) {
        if (conn->peer != mep_job.rank &&
            (conn->link->transport == &mep_shm_transport) == within_node)
            mep_send_set_threshold(conn, bytes);
    }
    mep_endpoint_leave(endpoint);
}

#include "p2p/damage.h"

#include "engine/endpoint.h"

void mep_damage_report(const struct mep_conn *conn, const char *fault)
{
    if (!mep_conn_is_dynamic(conn))
        mep_die("a damaged packet came from rank %u: %s", conn->peer, fault);
    mep_die("a damaged packet came from another job: %s", fault);
}

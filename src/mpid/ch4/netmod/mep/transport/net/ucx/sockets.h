/* The three functions through which UCX's TCP transport makes its connections. libmepucx.so
 * defines their names, and passes each call on to this table, which admission.c fills in. */
#ifndef MEP_UCX_SOCKETS_H
#define MEP_UCX_SOCKETS_H

#include <stdbool.h>
#include <ucs/sys/sock.h>

struct mep_ucs_sockets {
    __typeof__(ucs_socket_server_init) *listen;
    __typeof__(ucs_socket_connect) *connect;
    __typeof__(ucs_socket_accept) *accept;
};

#endif

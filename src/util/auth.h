/* How the ends of a connection to the launcher prove that they hold the same secret, without
 * sending it. Any thread may call these.
 *
 * The server sends a challenge, which is a random word. The client sends a struct mep_auth_reply.
 * The server sends its own signature, or 0 to refuse. */
#ifndef MEP_AUTH_H
#define MEP_AUTH_H

#include <stdbool.h>
#include <stdint.h>

/* In a rank's environment with -pmi-port. */
#define MEP_PMI_SECRET_VARIABLE "HYDI_PMI_SECRET"

/* A secret is text: so many hexadecimal digits. */
enum { MEP_SECRET_DIGITS = 32 };

enum mep_auth_side { MEP_AUTH_CLIENT, MEP_AUTH_SERVER };

struct mep_auth_reply {
    uint64_t challenge, signature;
};
_Static_assert(sizeof(struct mep_auth_reply) == 16, "it travels");

void mep_auth_make_secret(char secret[MEP_SECRET_DIGITS + 1]);
bool mep_auth_is_secret(const char *text);

uint64_t mep_auth_sign(const char *secret, enum mep_auth_side side, uint64_t server_challenge,
                       uint64_t client_challenge);

/* The client's part. Returns 0, or -EAGAIN to be called with a new connection and the next
 * `attempt`, or -EACCES, which it has reported. */
int mep_auth_prove(int socket, const char *secret, int attempt);

#endif

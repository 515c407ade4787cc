#include "util/auth.h"

#include "util/message.h"
#include "util/system.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A server that has many callers hangs up on the slowest. */
enum { MAX_ATTEMPTS = 1000, PAUSE_US = 5000 };

void mep_auth_make_secret(char secret[MEP_SECRET_DIGITS + 1])
{
    snprintf(secret, MEP_SECRET_DIGITS + 1, "%016" PRIx64 "%016" PRIx64, mep_random(),
             mep_random());
}

bool mep_auth_is_secret(const char *text)
{
    return strspn(text, "0123456789abcdef") == MEP_SECRET_DIGITS && !text[MEP_SECRET_DIGITS];
}

static uint64_t rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

static void mix(uint64_t v[4], int rounds)
{
    while (rounds--) {
        v[0] += v[1], v[1] = rotate(v[1], 13) ^ v[0], v[0] = rotate(v[0], 32);
        v[2] += v[3], v[3] = rotate(v[3], 16) ^ v[2];
        v[0] += v[3], v[3] = rotate(v[3], 21) ^ v[0];
        v[2] += v[1], v[1] = rotate(v[1], 17) ^ v[2], v[2] = rotate(v[2], 32);
    }
}

/* SipHash-2-4 of the three words. */
uint64_t mep_auth_sign(const char *secret, enum mep_auth_side side, uint64_t server_challenge,
                       uint64_t client_challenge)
{
    uint64_t key[2] = {0};
    sscanf(secret, "%16" SCNx64 "%16" SCNx64, &key[0], &key[1]);
    uint64_t v[4] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                     key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
    const uint64_t words[] = {side, server_challenge, client_challenge, 3 * sizeof(uint64_t) << 56};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        v[3] ^= words[i];
        mix(v, 2);
        v[0] ^= words[i];
    }
    v[2] ^= 0xff;
    mix(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

static bool receive_word(int socket, uint64_t *word)
{
    return TEMP_FAILURE_RETRY(recv(socket, word, sizeof *word, MSG_WAITALL)) == sizeof *word;
}

int mep_auth_prove(int socket, const char *secret, int attempt)
{
    uint64_t challenge, signature;
    struct mep_auth_reply reply = {.challenge = mep_random()};
    if (receive_word(socket, &challenge)) {
        reply.signature = mep_auth_sign(secret, MEP_AUTH_CLIENT, challenge, reply.challenge);
        if (send(socket, &reply, sizeof reply, MSG_NOSIGNAL) == sizeof reply &&
            receive_word(socket, &signature)) {
            if (signature == mep_auth_sign(secret, MEP_AUTH_SERVER, challenge, reply.challenge))
                return 0;
            mep_say("the other end of a connection to the launcher holds another secret");
            return -EACCES;
        }
    }
    if (attempt == MAX_ATTEMPTS) {
        mep_say("the other end of a connection to the launcher keeps hanging up");
        return -EACCES;
    }
    usleep(PAUSE_US);
    return -EAGAIN;
}

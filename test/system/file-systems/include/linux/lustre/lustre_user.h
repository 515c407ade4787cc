/* A stand-in for Lustre's header, for tests and linters: the part of its ABI that MEP uses. */
#ifndef STAND_IN_LUSTRE_USER_H
#define STAND_IN_LUSTRE_USER_H

#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>

enum {
    LL_SUPER_MAGIC = 0x0bd00bd0,
    LOV_USER_MAGIC_V1 = 0x0bd10bd0,
    LOV_USER_MAGIC_V3 = 0x0bd30bd0,
    LOV_MIN_STRIPE_SIZE = 64 << 10,
    LOV_MAX_STRIPE_COUNT = 2000,
    O_LOV_DELAY_CREATE = O_NOCTTY | O_ASYNC,
    LL_IOC_LOV_SETSTRIPE = _IOW('f', 154, long),
    LL_IOC_LOV_GETSTRIPE = _IOW('f', 155, long),
};

struct lov_user_md {
    uint32_t lmm_magic, lmm_pattern;
    uint64_t lmm_oi[2];
    uint32_t lmm_stripe_size;
    uint16_t lmm_stripe_count, lmm_stripe_offset;
};

#endif

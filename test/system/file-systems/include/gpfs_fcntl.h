/* A stand-in for GPFS's header, for tests and linters: the part of its ABI that MEP uses. */
#ifndef STAND_IN_GPFS_FCNTL_H
#define STAND_IN_GPFS_FCNTL_H

enum {
    GPFS_SUPER_MAGIC = 0x47504653,
    GPFS_FCNTL_CURRENT_VERSION = 1,
    GPFS_ACCESS_RANGE = 1001,
    GPFS_FREE_RANGE = 1002,
    GPFS_CANCEL_HINTS = 2001,
};

typedef struct {
    int totalLength, fcntlVersion, errorOffset, fcntlReserved;
} gpfsFcntlHeader_t;

typedef struct {
    int structLen, structType;
    long long start, length;
    int isWrite;
} gpfsAccessRange_t;

typedef struct {
    int structLen, structType;
    long long start, length;
} gpfsFreeRange_t;

typedef struct {
    int structLen, structType;
} gpfsCancelHints_t;

int gpfs_fcntl(int descriptor, void *hints);

#endif

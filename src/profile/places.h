/* Turns addresses in programs and libraries into functions, files and lines. */
#ifndef MEP_PROFILE_PLACES_H
#define MEP_PROFILE_PLACES_H

#include <stddef.h>
#include <stdint.h>

struct mep_source_place {
    const char *object;
    uint32_t address, line; /* 0 if the line is not known */
    char *function, *file;  /* from malloc, or NULL if not known */
};

/* Fills in what binutils' addr2line can tell of places that lie in one object. */
void mep_places_name(struct mep_source_place places[], size_t count);

#endif

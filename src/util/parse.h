/* Reads values as people type them: in any letter case, with spaces around. */
#ifndef MEP_PARSE_H
#define MEP_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MEP_OFF_ON "0|off|no|false|disable,1|on|yes|true|enable"

/* Copies `text` without the spaces around it. Returns false if it does not fit. */
bool mep_parse_trim(const char *text, char *trimmed, size_t room);

/* Returns which of the comma-separated `choices` the text is, or -1. A choice lists its
 * spellings with '|' between them: "0|off,1|on". */
int mep_parse_choice(const char *text, const char *choices);

/* These return the value, or -1 for anything else. Bytes may end in K, KB or KiB, and likewise M
 * and G; all are powers of 1024. */
int64_t mep_parse_count(const char *text);
int64_t mep_parse_bytes(const char *text);

/* How many letters must be added, dropped or changed to turn one name into the other. */
size_t mep_parse_distance(const char *a, const char *b);

#endif

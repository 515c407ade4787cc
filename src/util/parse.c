#include "util/parse.h"

#include "util/system.h"
#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { WORD_BYTES = 64 };

bool mep_parse_trim(const char *text, char *trimmed, size_t room)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= room)
        return false;
    memcpy(trimmed, text, length);
    trimmed[length] = '\0';
    return true;
}

int mep_parse_choice(const char *text, const char *choices)
{
    char word[WORD_BYTES];
    if (!mep_parse_trim(text, word, sizeof word))
        return -1;
    for (int choice = 0;; choices++) {
        size_t length = strcspn(choices, ",|");
        if (length == strlen(word) && !strncasecmp(word, choices, length))
            return choice;
        choices += length;
        if (!*choices)
            return -1;
        choice += *choices == ',';
    }
}

/* A number followed by one of `units`, each 1024 times the one before. */
static int64_t parse_scaled(const char *text, const char *units)
{
    int64_t value = 0;
    while (isspace((unsigned char)*text))
        text++;
    if (!isdigit((unsigned char)*text))
        return -1;
    for (; isdigit((unsigned char)*text); text++) {
        if (value > (INT64_MAX - 9) / 10)
            return -1;
        value = value * 10 + (*text - '0');
    }
    int unit = mep_parse_choice(text, units);
    return unit < 0 || value > INT64_MAX >> 10 * unit ? -1 : value << 10 * unit;
}

int64_t mep_parse_count(const char *text)
{
    return parse_scaled(text, "");
}

int64_t mep_parse_bytes(const char *text)
{
    return parse_scaled(text, "|B,K|KB|KiB,M|MB|MiB,G|GB|GiB");
}

size_t mep_parse_distance(const char *a, const char *b)
{
    size_t length = mep_min(strlen(b), WORD_BYTES), row[WORD_BYTES + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed =
                diagonal + (toupper((unsigned char)*a) != toupper((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = mep_min(changed, mep_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

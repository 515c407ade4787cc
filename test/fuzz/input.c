#include "input.h"

#include "pm/hosts/hosts.h"
#include <ctype.h>
#include <stdlib.h>

struct mep_words input_lines(const uint8_t *data, size_t size)
{
    return mep_words_split(mep_keep_prefix((const char *)data, size), "\n");
}

bool asks_for_much(const char *text)
{
    double amount = 1;
    bool in_brackets = false;
    for (const char *c = text; *c; c++) {
        in_brackets = *c == '[' || (in_brackets && *c != ']');
        if (in_brackets && *c == ',')
            amount *= 2;
        if (!isdigit((unsigned char)*c) || (c > text && isdigit((unsigned char)c[-1])))
            continue;
        long number = strtol(c, NULL, 10);
        if (in_brackets ? c[-1] == '-' && number < 1000000000
                        : number >= 100 && number <= MEP_MAX_RANKS)
            amount *= (double)number + 1;
    }
    return amount > 10000;
}

#include "tools/usage.h"

#include "util/message.h"
#include <stdio.h>
#include <stdlib.h>

int mep_usage_refuse(const struct mep_usage *usage, const char *word, const char *complaint)
{
    if (usage->speaks)
        mep_say("%s: %s %s; see %s --help", usage->name, word, complaint, usage->name);
    return MEP_STATUS_REFUSED;
}

int mep_usage_answer(const struct mep_usage *usage, int letter, const char *word)
{
    if (letter != 'h' && letter != 'v')
        return mep_usage_refuse(usage, word, letter == ':' ? "needs a value" : "is not an option");
    if (usage->speaks)
        fputs(letter == 'h' ? usage->help : "MEP " MEP_VERSION "\n", stdout);
    return EXIT_SUCCESS;
}

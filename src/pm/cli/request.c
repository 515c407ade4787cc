#include "pm/cli/request.h"

#include <stdio.h>

#define NUMBERS "%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d"

void mep_pin_request_write(const struct mep_pin_request *request, struct mep_words *words)
{
    const struct mep_pinning *pinning = &request->pinning;
    mep_words_add(words,
                  mep_keep_text(NUMBERS, pinning->kind, pinning->region, pinning->per_region,
                                pinning->unit, pinning->width, pinning->order, pinning->one_thread,
                                pinning->renumbers, pinning->cycle, request->gives_way,
                                request->reports, request->most_threads, request->own_threads,
                                request->ranks, request->busiest, request->umask));
    mep_words_add(words, pinning->list ? pinning->list : "");
    mep_words_add(words, request->within);
    mep_words_add(words, request->seats);
    mep_words_add(words, request->excluded);
}

bool mep_pin_request_read(struct mep_pin_request *request, char *const words[MEP_PIN_REQUEST_WORDS])
{
    struct mep_pinning *pinning = &request->pinning;
    int kind, region, unit, order, one_thread, renumbers, cycle, gives_way, reports;
    if (sscanf(words[0], NUMBERS, &kind, &region, &pinning->per_region, &unit, &pinning->width,
               &order, &one_thread, &renumbers, &cycle, &gives_way, &reports,
               &request->most_threads, &request->own_threads, &request->ranks, &request->busiest,
               &request->umask) != 16)
        return false;
    pinning->kind = kind, pinning->region = region, pinning->unit = unit, pinning->order = order;
    pinning->one_thread = one_thread, pinning->renumbers = renumbers, pinning->cycle = cycle;
    request->gives_way = gives_way, request->reports = reports;
    pinning->list = words[1], request->within = words[2], request->seats = words[3];
    request->excluded = words[4];
    return true;
}

/* Frames as the network delivers them. The input is a row of them, each after a byte of flags and
 * one of length. A frame gets the job's key and states its true length, unless a flag says not to.
 * Another flag makes it a short one. */
#include "fuzz/input.h"
#include "unit/mock-network.h"

enum { KEEP_KEY = 1, KEEP_LENGTH = 2, SHORT = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool running = true;
    mock_start();
    for (const uint8_t *end = data + size; running && end - data >= 2;) {
        union {
            struct mep_frame frame;
            struct mep_short_frame brief;
            char bytes[UINT8_MAX];
        } whole = {0};
        size_t bytes = mep_min(data[1], end - data - 2);
        memcpy(&whole, data + 2, bytes);
        if (!(data[0] & KEEP_KEY) && data[0] & SHORT)
            whole.brief.key = mep_short_key(MOCK_KEY);
        else if (!(data[0] & KEEP_KEY))
            whole.frame.key = MOCK_KEY;
        if (!(data[0] & KEEP_LENGTH) && data[0] & SHORT)
            whole.brief.bytes = bytes - sizeof whole.brief;
        else if (!(data[0] & KEEP_LENGTH))
            whole.frame.bytes = bytes;
        unsigned completions = mock.completions;
        running = mock_frame(&whole, bytes);
        CHECK(whole.frame.key == MOCK_KEY || whole.brief.key == mep_short_key(MOCK_KEY) ||
              (running && mock.completions == completions));
        data += 2 + bytes;
    }
    if (running)
        mock_poll(true);
    mock_stop();
    return 0;
}

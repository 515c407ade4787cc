/* Packets from a rank of the job, in frames that are right. The input is a row of steps: a length
 * and a packet of that length or, for a length that no packet has, something that the receiver
 * does. */
#include "fuzz/input.h"
#include "unit/mock-network.h"

static bool act(uint8_t step)
{
    if (step % 2)
        return mock_poll(true);
    mock_receive(MEP_ANY_SOURCE, MEP_ANY_TAG, step & 4 ? MOCK_MESSAGE_BYTES : 10, step & 2);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool running = true;
    mock_start();
    for (const uint8_t *end = data + size; running && data < end;) {
        size_t bytes = *data++;
        if (bytes < sizeof(struct mep_header)) {
            running = act((uint8_t)bytes);
        } else {
            bytes = mep_min(bytes, end - data);
            running = mock_packet(data, bytes);
            data += bytes;
        }
    }
    if (running)
        mock_poll(true);
    mock_stop();
    return 0;
}

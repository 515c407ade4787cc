/* A job of one process whose messages to itself take the network transport, through a driver that
 * loops them back in any order. ThreadSanitizer so sees both ends of every transfer. */
#ifndef TEST_LOOP_H
#define TEST_LOOP_H

#include <stdbool.h>
#include <stdint.h>

/* Like job_run. The driver opens no more than `devices`, so further endpoints share them. */
void loop_run(unsigned devices, bool rma, void (*body)(uint32_t rank));

#endif

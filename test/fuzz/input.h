/* What the fuzzers' targets share. A CHECK that fails is a finding. */
#ifndef TEST_FUZZ_INPUT_H
#define TEST_FUZZ_INPUT_H

#include "pm/cli/words.h"
#include "unit/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input's lines that are not empty. They last until mep_keep_release. */
struct mep_words input_lines(const uint8_t *data, size_t size);

/* Whether the text may ask for so many hosts or ranks that fuzzing would crawl. Those limits have
 * their own tests, in test/system/launch. */
bool asks_for_much(const char *text);

#endif

/* Where the profile goes. Only rank 0 calls these. */
#ifndef MEP_PROFILE_OUTPUT_H
#define MEP_PROFILE_OUTPUT_H

#include "profile/report.h"

/* At the start: fixes the files, wherever the program moves later, and warns of any that cannot be
 * written. A spawned job has its parent's settings, and must not take its files. */
void mep_output_plan(bool spawned);

/* At the end. What cannot go to its file goes to one of the default name, or to standard error. */
void mep_output_write(const struct mep_report *report);

#endif

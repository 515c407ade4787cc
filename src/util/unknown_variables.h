/* Variables in the environment that look like settings and have no effect. */
#ifndef MEP_UNKNOWN_VARIABLES_H
#define MEP_UNKNOWN_VARIABLES_H

enum { MEP_UNKNOWN_MISSPELT = 1, MEP_UNKNOWN_FOREIGN = 2 };

/* Which of the two kinds this process has. */
unsigned mep_unknown_variables_find(void);

/* Writes a line for each MEP_ name that is no setting, and one for all names of other libraries. */
void mep_unknown_variables_warn(unsigned kinds);

#endif

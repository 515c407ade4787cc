/* Variables in the environment that look like settings and have no effect. */
#ifndef MEP_STRAYS_H
#define MEP_STRAYS_H

enum { MEP_STRAYS_MISSPELT = 1, MEP_STRAYS_FOREIGN = 2 };

/* Which of the two kinds this process has. */
unsigned mep_strays_find(void);

/* Writes a line for each MEP_ name that is no setting, and one for all names of other libraries. */
void mep_strays_warn(unsigned kinds);

#endif

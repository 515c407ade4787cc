/* The process's command line, from the kernel, since Fortran and sessions do not pass it. */
#ifndef MEP_BINDING_COMMAND_H
#define MEP_BINDING_COMMAND_H

/* Its first words, more than an info's value can hold. The list ends with NULL. */
char **mep_command_read(void);
void mep_command_free(char **words);

#endif

/* Passes an open file to another process over a Unix socket, and closes inherited ones. */
#ifndef MEP_DESCRIPTOR_H
#define MEP_DESCRIPTOR_H

/* With a negative `file`, the receiver gets -EMFILE. */
void mep_descriptor_send(int connection, int file);
/* Waits for the sender. Returns the file, which is closed on exec, or a negative errno. */
int mep_descriptor_receive(int connection);
/* As closefrom, which glibc has only from 2.34 on. */
void mep_descriptors_close_from(int first);

#endif

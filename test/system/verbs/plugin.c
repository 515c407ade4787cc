/* A library for registered.c to open and close. The second array is in its file. */
unsigned char zeroed[1 << 18];
unsigned char filled[1 << 18] = {1};

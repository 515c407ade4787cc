/* Runs the command in its arguments with cross-memory attach denied. */
#include "../deny.h"
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc > 1 && !deny_cross_memory())
        execvp(argv[1], argv + 1);
    perror("without-cma");
    return 1;
}

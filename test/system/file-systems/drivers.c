/* drivers NAME [UNIT SERVERS FIRST]: has the file's driver create it, if there is a wish, and
 * announce an access. Prints what the driver says. */
#include "io/drivers.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const struct mep_file_driver *driver = mep_file_driver_for(argv[1]);
    if (!driver)
        return puts("none") < 0;
    bool created =
        argc == 5 && driver->create(argv[1], (struct mep_striping){strtoll(argv[2], NULL, 10),
                                                                   strtoll(argv[3], NULL, 10),
                                                                   strtoll(argv[4], NULL, 10)});
    int descriptor = open(argv[1], O_RDWR | O_CREAT, 0666);
    struct mep_striping found = {MEP_UNSAID, MEP_UNSAID, MEP_UNSAID};
    if (!driver->get_striping(descriptor, &found))
        return 1;
    if (driver->begin_range) {
        driver->begin_range(descriptor, true, 5LL << 30, 4096);
        driver->end_range(descriptor, 5LL << 30, 4096);
    }
    printf("%s %s %ld %ld\n", driver->name, created ? "created" : "opened", found.unit_bytes,
           found.servers);
    return 0;
}

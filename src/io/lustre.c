/* Lustre: a file's striping, through the client's ioctls, which need no library. */
#include "io/drivers.h"

#include <fcntl.h>
#include <linux/lustre/lustre_user.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* No layout is longer than an extended attribute. */
enum { MOST_LAYOUT_BYTES = 64 << 10 };

static bool create(const char *name, struct mep_striping wish)
{
    /* Any other open for writing gives the file its directory's layout. So does the next one, if
     * Lustre refuses ours. */
    int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | O_LOV_DELAY_CREATE, 0666);
    if (descriptor < 0)
        return false;
    struct lov_user_md layout = {.lmm_magic = LOV_USER_MAGIC_V1, .lmm_stripe_offset = UINT16_MAX};
    if (wish.unit_bytes > 0)
        layout.lmm_stripe_size =
            (wish.unit_bytes + LOV_MIN_STRIPE_SIZE - 1) / LOV_MIN_STRIPE_SIZE * LOV_MIN_STRIPE_SIZE;
    if (wish.servers != MEP_UNSAID)
        layout.lmm_stripe_count = wish.servers > LOV_MAX_STRIPE_COUNT ? -1 : wish.servers;
    if (wish.first_server >= 0 && wish.first_server < UINT16_MAX)
        layout.lmm_stripe_offset = wish.first_server;
    ioctl(descriptor, LL_IOC_LOV_SETSTRIPE, &layout);
    close(descriptor);
    return true;
}

static bool get_striping(int descriptor, struct mep_striping *striping)
{
    struct lov_user_md *layout = calloc(1, MOST_LAYOUT_BYTES);
    if (!layout)
        return false;
    /* Asked in the first format, Lustre gives one component of a progressive layout: the last that
     * holds data, or the very last of an empty file. That one has no servers yet. */
    layout->lmm_magic = LOV_USER_MAGIC_V1;
    layout->lmm_stripe_count = LOV_MAX_STRIPE_COUNT;
    bool told = !ioctl(descriptor, LL_IOC_LOV_GETSTRIPE, layout) && layout->lmm_stripe_size &&
                (layout->lmm_magic == LOV_USER_MAGIC_V1 || layout->lmm_magic == LOV_USER_MAGIC_V3);
    if (told) {
        unsigned count = layout->lmm_stripe_count;
        striping->unit_bytes = layout->lmm_stripe_size;
        striping->servers = count > LOV_MAX_STRIPE_COUNT ? -1 : count ? (int64_t)count : MEP_UNSAID;
    }
    free(layout);
    return told;
}

const struct mep_file_driver mep_lustre_driver = {
    .name = "lustre", .magic = LL_SUPER_MAGIC, .create = create, .get_striping = get_striping};

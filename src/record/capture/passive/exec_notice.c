#include "record/capture/passive/exec_notice.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

#define LOADER_CACHE "/etc/ld.so.cache"

enum {
    INSTANCES_LEFT = 16
};

/* A user has only 128 instances, and one recorder a rank must not take those that a command needs.
 */
static bool leaves_enough_instances(void)
{
    int spare[INSTANCES_LEFT];
    size_t count = 0;

    while (count < INSTANCES_LEFT && (spare[count] = inotify_init1(IN_CLOEXEC)) >= 0)
        count++;
    for (size_t i = 0; i < count; i++)
        close(spare[i]);
    return count == INSTANCES_LEFT;
}

int exec_notice_open(void)
{
    int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

    if (fd >= 0 && (!leaves_enough_instances() || inotify_add_watch(fd, LOADER_CACHE, IN_OPEN) < 0))
        file_close(&fd);
    return fd;
}

void exec_notice_clear(int fd)
{
    struct inotify_event event;

    /* The kernel merges equal events, so there is one, and then that of ldconfig replacing the
     * file. */
    if (read(fd, &event, sizeof(event)) > 0 && (event.mask & IN_IGNORED))
        inotify_add_watch(fd, LOADER_CACHE, IN_OPEN);
}

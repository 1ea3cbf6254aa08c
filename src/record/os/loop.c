#include "record/os/loop.h"

#include <errno.h>

#include "base/clock.h"

int loop_watch(struct loop *loop, int fd, void (*ready)(void *context), void *context)
{
    size_t slot = 0;

    while (slot < loop->fds.count && loop->fds.items[slot].fd >= 0)
        slot++;
    if (!ARRAY_RESERVE(&loop->fds, slot + 1) || !ARRAY_RESERVE(&loop->watches, slot + 1))
        return -ENOMEM;
    loop->fds.items[slot] = (struct pollfd){.fd = fd, .events = POLLIN};
    loop->watches.items[slot] = (struct watch){ready, context};
    loop->fds.count = loop->watches.count = MAX(loop->fds.count, slot + 1);
    return 0;
}

void loop_unwatch(struct loop *loop, int fd)
{
    ARRAY_EACH(entry, &loop->fds)
        if (entry->fd == fd)
            *entry = (struct pollfd){.fd = -1};
}

void loop_wait(struct loop *loop, int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - clock_now_ns();

    left_ns = CLAMP(left_ns, 0, 3600 * NS_PER_S);
#ifdef RUNCHART_POSIX
    int ready =
        poll(loop->fds.items, loop->fds.count, (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS));
#else
    struct timespec timeout = clock_to_timespec(left_ns);
    int ready = ppoll(loop->fds.items, loop->fds.count, &timeout, NULL);
#endif

    for (size_t i = 0; ready > 0 && i < loop->fds.count; i++)
        if (loop->fds.items[i].revents)
            loop->watches.items[i].ready(loop->watches.items[i].context);
}

void loop_free(struct loop *loop)
{
    ARRAY_FREE(&loop->fds);
    ARRAY_FREE(&loop->watches);
}

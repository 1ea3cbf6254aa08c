/* Waits for descriptors. A zeroed loop watches nothing. For one thread. */
#ifndef RUNCHART_RECORD_OS_LOOP_H
#define RUNCHART_RECORD_OS_LOOP_H

#include <poll.h>
#include <stdint.h>

#include "base/array.h"

struct watch {
    void (*ready)(void *context);
    void *context;
};

struct loop {
    ARRAY(struct pollfd) fds;
    ARRAY(struct watch) watches;
};

/*
 * Has `ready` called whenever fd is readable or hung up, until loop_unwatch, which must come before
 * closing it. Both may be called from a callback. Zero or -ENOMEM.
 */
int loop_watch(struct loop *loop, int fd, void (*ready)(void *context), void *context);
void loop_unwatch(struct loop *loop, int fd);

/* Waits until something is ready or the monotonic deadline passes, and runs the callbacks. */
void loop_wait(struct loop *loop, int64_t deadline_ns);
void loop_free(struct loop *loop);

#endif

/*
 * Messages on their way to one recorder. Each is sent at once if the socket has room, so that a
 * crash loses nothing. The kernel queues only about ten datagrams, so a burst goes into a backlog,
 * which a thread packs into large datagrams, and which ends when it has done so.
 */
#ifndef RUNCHART_LIB_CHANNEL_H
#define RUNCHART_LIB_CHANNEL_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "model/message.h"

#define CHANNEL_PATH_BYTES 104 /* the shortest sun_path of any system */

struct channel {
    pthread_mutex_t lock; /* never held across anything that waits */
    atomic_bool open;     /* may be read without the lock */
    char path[CHANNEL_PATH_BYTES + 8];
    struct buffer backlog;
    int64_t lost_count; /* since the recorder was last told */
    bool draining;
};

void channel_open(struct channel *channel, const char *path);
void channel_send(struct channel *channel, const struct message *message);

/* Waits until the backlog is sent, but for no longer than timeout_ns. */
void channel_flush(struct channel *channel, int64_t timeout_ns);
void channel_close(struct channel *channel);

/* With the lock held, in a child after fork: the backlog and its thread are the parent's. */
void channel_forget_backlog(struct channel *channel);

#endif

#include "lib/channel.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/units.h"

#define MAX_BACKLOG_BYTES (8 * MIB)
#define SEND_WAIT_MS 100

static bool recorder_is_gone(int rc)
{
    return rc == -ECONNREFUSED || rc == -ENOENT || rc == -ENOTDIR || rc == -EACCES ||
           rc == -ENAMETOOLONG || rc == -EPROTOTYPE;
}

/* That a recording has ended is no news, but one that goes on without its marks would mislead. */
static void report_loss(int rc)
{
    if (rc != -ECONNREFUSED && rc != -ENOENT)
        fprintf(stderr, "runchart: warning: marks were lost: %s\n", message_explain(rc));
}

static void pause_briefly(void)
{
    struct timespec pause = clock_to_timespec(NS_PER_MS);

    nanosleep(&pause, NULL);
}

static void queue(struct channel *channel, const char *text, size_t size)
{
    if (channel->backlog.size < MAX_BACKLOG_BYTES && buffer_reserve(&channel->backlog, size))
        buffer_append(&channel->backlog, text, size);
    else
        channel->lost_count++;
}

/* Hands the backlog over, with a last message that says how many did not fit. */
static struct buffer take_backlog(struct channel *channel)
{
    struct message lost = {MESSAGE_LOST, clock_now_ns(), (double)channel->lost_count, ""};
    struct buffer batch = channel->backlog;
    char text[MESSAGE_BYTES];

    if (channel->lost_count > 0)
        buffer_append(&batch, text, message_format(&lost, text, sizeof(text)));
    channel->backlog = (struct buffer){0};
    channel->lost_count = 0;
    return batch;
}

static void send_batch(const struct channel *channel, const char *path, const struct buffer *batch)
{
    size_t limit = MESSAGE_DATAGRAM_BYTES;

    for (size_t at = 0; at < batch->size && channel->open;) {
        size_t size = MIN(batch->size - at, limit);

        while (batch->data[at + size - 1] != '\0')
            size--;
        int rc = message_send(path, batch->data + at, size, SEND_WAIT_MS);
        if (rc == 0)
            at += size;
        else if (recorder_is_gone(rc))
            return;
        else if (rc == -EMSGSIZE)
            limit = MAX(limit / 2, MESSAGE_BYTES);
        else
            pause_briefly();
    }
}

static void *drain(void *context)
{
    struct channel *channel = context;
    char path[sizeof(channel->path)];

    pthread_mutex_lock(&channel->lock);
    while (channel->backlog.size > 0) {
        struct buffer batch = take_backlog(channel);

        memcpy(path, channel->path, sizeof(path));
        pthread_mutex_unlock(&channel->lock);
        send_batch(channel, path, &batch);
        buffer_free(&batch);
        pause_briefly(); /* the next batch is the larger for it */
        pthread_mutex_lock(&channel->lock);
    }
    channel->draining = false;
    pthread_mutex_unlock(&channel->lock);
    return NULL;
}

/* The thread must not take a signal that is meant for the program's own. */
static void start_draining(struct channel *channel)
{
    sigset_t all, saved;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    channel->draining = pthread_create(&thread, NULL, drain, channel) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (channel->draining)
        pthread_detach(thread);
}

void channel_send(struct channel *channel, const struct message *message)
{
    char text[MESSAGE_BYTES];
    size_t size = message_format(message, text, sizeof(text));

    pthread_mutex_lock(&channel->lock);
    if (channel->open) {
        bool behind = channel->draining || channel->backlog.size > 0;
        int rc = behind ? -EAGAIN : message_send(channel->path, text, size, 0);

        if (recorder_is_gone(rc)) {
            channel->open = false;
            report_loss(rc);
        } else if (rc < 0) {
            queue(channel, text, size);
        }
        if (channel->backlog.size > 0 && !channel->draining)
            start_draining(channel);
    }
    pthread_mutex_unlock(&channel->lock);
}

void channel_flush(struct channel *channel, int64_t timeout_ns)
{
    int64_t deadline_ns = clock_now_ns() + timeout_ns;

    for (;;) {
        pthread_mutex_lock(&channel->lock);
        bool draining = channel->draining;
        pthread_mutex_unlock(&channel->lock);
        if (!draining)
            return;
        if (clock_now_ns() >= deadline_ns) {
            report_loss(-EAGAIN);
            return;
        }
        pause_briefly();
    }
}

void channel_open(struct channel *channel, const char *path)
{
    pthread_mutex_lock(&channel->lock);
    channel->open =
        (size_t)snprintf(channel->path, sizeof(channel->path), "%s", path) < sizeof(channel->path);
    pthread_mutex_unlock(&channel->lock);
}

void channel_close(struct channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    channel->open = false;
    channel->lost_count = 0;
    buffer_free(&channel->backlog);
    pthread_mutex_unlock(&channel->lock);
}

void channel_forget_backlog(struct channel *channel)
{
    buffer_free(&channel->backlog);
    channel->lost_count = 0;
    channel->draining = false;
}

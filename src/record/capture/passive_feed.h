/*
 * The births, execs and exits of threads, from a perf event that counts nothing and that children
 * inherit. An inherited event needs a ring on each CPU; this merges them into one ordered feed.
 */
#ifndef RUNCHART_RECORD_CAPTURE_PASSIVE_FEED_H
#define RUNCHART_RECORD_CAPTURE_PASSIVE_FEED_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct feed;

enum feed_event_kind {
    FEED_BIRTH,
    FEED_EXEC,
    FEED_EXIT, /* also when a setuid program starts, which sheds the perf event */
};

struct feed_event {
    enum feed_event_kind kind;
    int64_t time_ns;
    pid_t pid, tid;
    pid_t parent_pid; /* at a birth; for a new thread, its own process */
    char name[16];    /* at an exec */
};

struct feed_loss {
    int64_t start_ns, end_ns;
    int64_t count; /* UNKNOWN before Linux 6.0 */
};

int feed_open(struct feed **out, struct error *err);
void feed_close(struct feed *feed);

/* Follows one thread and all that it starts from now on. Takes a descriptor for each CPU. */
int feed_follow(struct feed *feed, pid_t tid, struct error *err);

/* Gives back the descriptors of threads that have ended with all their descendants. */
void feed_prune(struct feed *feed);
size_t feed_descriptor_count(const struct feed *feed);

/* Readable when there is an event. */
int feed_fd(const struct feed *feed);

/* The events up to now, oldest first, until the next call. A thread followed twice gives two. */
const struct feed_event *feed_take(struct feed *feed, size_t *count);

/* Whether events came during the last call, which the descriptor will not announce again. */
bool feed_has_waiting(const struct feed *feed);

/* Whether events were lost since the last call. */
bool feed_take_loss(struct feed *feed, struct feed_loss *loss);

#endif

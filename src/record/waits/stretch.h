/* Joins the samples of one thread into stretches, and writes them. */
#ifndef RUNCHART_RECORD_WAITS_STRETCH_H
#define RUNCHART_RECORD_WAITS_STRETCH_H

#include "record/waits/blocked.h"

/* A zeroed one is closed. */
struct stretch {
    struct thread_wait wait; /* owns its texts; its end is that of the last sample */
    int64_t deadline_ns;     /* of the latest call, if it gave one */
    int64_t edge_wakeups;    /* those before its first sample */
    int64_t restless_ns;     /* the length of the intervals in which the thread woke */
    int64_t restless_count;  /* and their number */
    int64_t announce_ns;     /* when to write it while it lasts */
    uint64_t object;
    bool open, announced;
    bool provisional; /* its other party may yet be replaced */
    bool resampled;
};

/* What a thread, or a whole process, did between two samples. */
struct interval {
    int64_t from_ns, to_ns;
    int64_t busy_ns; /* running or ready */
    int64_t wakeups; /* or UNKNOWN */
};

/* When one wait ended and the next began. */
struct change {
    int64_t end_ns, start_ns;
};

/* Shares the blocked part of an interval between the wait before, if any, and the one after. */
struct change stretch_estimate_change(const struct stretch *before, bool blocked_after,
                                      const struct interval *interval);

/* Whether it is open, and for the same thing. */
bool stretch_matches(const struct stretch *stretch, const struct blocked *found);

void stretch_open(struct stretch *stretch, const struct blocked *found, int64_t start_ns,
                  const struct interval *interval);
void stretch_extend(struct stretch *stretch, const struct blocked *found,
                    const struct interval *interval);

/* Writes a long one as WAIT_OPEN, for a recording that is cut off. Returns when that is next due.
 */
int64_t stretch_announce(struct stretch *stretch, struct tree *tree, struct process *process,
                         int64_t now_ns);
void stretch_close(struct stretch *stretch, struct tree *tree, struct process *process,
                   int64_t end_ns);
void stretch_free(struct stretch *stretch);

#endif

/* When to sample: on a fixed grid, so that ticks do not drift, and less often if they cost too
 * much. */
#ifndef RUNCHART_RECORD_TICKER_H
#define RUNCHART_RECORD_TICKER_H

#include <stdbool.h>
#include <stdint.h>

struct ticker {
    int64_t start_ns, interval_ns;
    int64_t next_ns;
    int64_t stride;         /* intervals from one tick to the next */
    int64_t longest_stride; /* so far */
    int64_t cost_ns;        /* a moving average of one tick's CPU time */
};

struct ticker ticker_start(int64_t start_ns, int64_t interval_ns);

/* The time to stamp a tick's readings with: within 1% of an interval of now, and round, so as to be
 * small to store.
 */
int64_t ticker_stamp(const struct ticker *ticker, int64_t now_ns);

/* Whether so long a time between two ticks is more than lateness. */
bool ticker_was_held_up(const struct ticker *ticker, int64_t elapsed_ns);

/* After a tick that took cost_ns of CPU time. Ticks that were missed are left out. */
void ticker_advance(struct ticker *ticker, int64_t now_ns, int64_t cost_ns);

#endif

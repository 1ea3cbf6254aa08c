/* Keeps a kind of work to a share of one core, with an allowance for bursts. */
#ifndef RUNCHART_RECORD_WAITS_BUDGET_H
#define RUNCHART_RECORD_WAITS_BUDGET_H

#include "base/array.h"
#include "base/clock.h"

struct budget {
    int64_t share; /* one part in this many */
    int64_t burst_ns, left_ns, filled_ns;
};

static inline struct budget budget_of(int64_t share, int64_t burst_ns)
{
    return (struct budget){share, burst_ns, burst_ns, clock_now_ns()};
}

/* The CPU time that may be spent now; the caller subtracts what it did spend from left_ns. */
static inline int64_t budget_left_ns(struct budget *budget)
{
    int64_t now_ns = clock_now_ns();

    budget->left_ns =
        MIN(budget->left_ns + (now_ns - budget->filled_ns) / budget->share, budget->burst_ns);
    budget->filled_ns = now_ns;
    return budget->left_ns;
}

static inline int64_t budget_clock_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

#endif

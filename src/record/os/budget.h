/* CPU time that may be spent: it accrues at a fixed share of the time that passes. */
#ifndef RUNCHART_RECORD_OS_BUDGET_H
#define RUNCHART_RECORD_OS_BUDGET_H

#include "base/array.h"
#include "base/clock.h"

struct budget {
    int64_t most_ns; /* what it starts with, and can hold */
    int64_t divisor; /* it earns one part in this many of a core */
    int64_t balance_ns, updated_ns;
};

static inline struct budget budget_new(int64_t most_ns, int64_t divisor, int64_t now_ns)
{
    return (struct budget){most_ns, divisor, most_ns, now_ns};
}

/* Negative while it is paying off a cost that was more than it had. */
static inline int64_t budget_balance_ns(struct budget *budget, int64_t now_ns)
{
    int64_t earned_ns = MAX(now_ns - budget->updated_ns, 0) / budget->divisor;

    budget->balance_ns = MIN(budget->balance_ns + earned_ns, budget->most_ns);
    budget->updated_ns = now_ns;
    return budget->balance_ns;
}

/* What costs are measured by. */
static inline int64_t budget_clock_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

#endif

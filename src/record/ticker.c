#include "record/ticker.h"

#include "base/array.h"
#include "base/clock.h"

/* Sampling may take a quarter of a core, and speeds up again well below that. */
enum {
    BUSIEST_SHARE = 4,
    RELAXED_SHARE = 12,
    SMOOTHING = 8
};

struct ticker ticker_start(int64_t start_ns, int64_t interval_ns)
{
    return (struct ticker){start_ns, interval_ns, start_ns + interval_ns, 1, 1, 0};
}

int64_t ticker_stamp(const struct ticker *ticker, int64_t now_ns)
{
    int64_t grain_ns = ticker->interval_ns >= 50 * NS_PER_MS ? 100 * NS_PER_US : NS_PER_US;
    int64_t late_ns = (now_ns - ticker->start_ns) % ticker->interval_ns;

    if (late_ns < ticker->interval_ns / 100)
        return now_ns - late_ns;
    return ticker->start_ns + (now_ns - ticker->start_ns + grain_ns / 2) / grain_ns * grain_ns;
}

bool ticker_was_held_up(const struct ticker *ticker, int64_t elapsed_ns)
{
    return elapsed_ns > 2 * ticker->interval_ns * ticker->stride + 3 * NS_PER_S / 2;
}

void ticker_advance(struct ticker *ticker, int64_t now_ns, int64_t cost_ns)
{
    int64_t period_ns = ticker->interval_ns * ticker->stride;

    /* One slow tick, as when thousands of processes are first read, is not yet a trend. */
    ticker->cost_ns += (MIN(cost_ns, period_ns) - ticker->cost_ns) / SMOOTHING;
    if (ticker->cost_ns > period_ns / BUSIEST_SHARE)
        ticker->stride *= 2;
    else if (ticker->stride > 1 && ticker->cost_ns < period_ns / RELAXED_SHARE)
        ticker->stride /= 2;
    ticker->longest_stride = MAX(ticker->longest_stride, ticker->stride);

    int64_t passed = (now_ns - ticker->start_ns) / ticker->interval_ns;
    ticker->next_ns = ticker->start_ns + (passed + ticker->stride) * ticker->interval_ns;
}

/* Time, as integer nanoseconds. */
#ifndef RUNCHART_BASE_CLOCK_H
#define RUNCHART_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_from_timespec(struct timespec time)
{
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline struct timespec clock_to_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

/* The clock's reading, or -1 if it cannot be read. */
static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;

    return clock_gettime(clock, &now) == 0 ? clock_from_timespec(now) : -1;
}

/* The monotonic clock, from which every duration comes. */
static inline int64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static inline double clock_seconds(int64_t ns)
{
    return (double)ns / 1e9;
}

#endif

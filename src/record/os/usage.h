/* What a process, or many, used. Each is UNKNOWN where it could not be read. */
#ifndef RUNCHART_RECORD_OS_USAGE_H
#define RUNCHART_RECORD_OS_USAGE_H

#include <sys/resource.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/unknown.h"

struct usage {
    int64_t cpu_ns, read_bytes, write_bytes;
};

#define USAGE_UNKNOWN ((struct usage){UNKNOWN, UNKNOWN, UNKNOWN})

static inline struct usage usage_from_rusage(const struct rusage *usage)
{
    return (struct usage){(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * NS_PER_S +
                              (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * NS_PER_US,
                          (int64_t)usage->ru_inblock * 512, (int64_t)usage->ru_oublock * 512};
}

static inline int64_t rusage_max_rss_bytes(const struct rusage *usage)
{
#ifdef __APPLE__
    return usage->ru_maxrss;
#else
    return (int64_t)usage->ru_maxrss * 1024;
#endif
}

static inline struct usage usage_sum(struct usage a, struct usage b)
{
    return (struct usage){known_sum(a.cpu_ns, b.cpu_ns), known_sum(a.read_bytes, b.read_bytes),
                          known_sum(a.write_bytes, b.write_bytes)};
}

static inline struct usage usage_max(struct usage a, struct usage b)
{
    return (struct usage){MAX(a.cpu_ns, b.cpu_ns), MAX(a.read_bytes, b.read_bytes),
                          MAX(a.write_bytes, b.write_bytes)};
}

/* a - b, but not below zero. An unknown part of b takes nothing away. */
static inline int64_t amount_less(int64_t a, int64_t b)
{
    return known(a) ? MAX(a - known_or(b, 0), 0) : UNKNOWN;
}

static inline struct usage usage_less(struct usage a, struct usage b)
{
    return (struct usage){amount_less(a.cpu_ns, b.cpu_ns), amount_less(a.read_bytes, b.read_bytes),
                          amount_less(a.write_bytes, b.write_bytes)};
}

#endif

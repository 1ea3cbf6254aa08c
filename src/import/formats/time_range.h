/* Tells a file's times from those that a logger lost or garbled, by how far apart they lie. */
#ifndef RUNCHART_IMPORT_FORMATS_TIME_RANGE_H
#define RUNCHART_IMPORT_FORMATS_TIME_RANGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct time_range {
    int64_t first_ns, last_ns;
};

/* Whether a pause is over the longest that any log may have, and dwarfs the times beside it. */
static inline bool pause_is_impossible(int64_t pause_ns, int64_t longest_ns, int64_t extent_ns)
{
    return pause_ns > longest_ns && pause_ns / 1000 > extent_ns;
}

/* Sorts one or more times, and grows outwards from their median up to an impossible pause. */
struct time_range time_range_of(int64_t *times_ns, size_t count, int64_t longest_pause_ns);

/* A time of 0 is often a lost one, so leave those out of the range and ask here. */
bool time_range_admits(struct time_range range, int64_t time_ns, int64_t longest_pause_ns);

#endif

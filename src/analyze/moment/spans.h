/* Stretches of time, kept so that those which hold a given time are found without a walk of all. */
#ifndef RUNCHART_ANALYZE_MOMENT_SPANS_H
#define RUNCHART_ANALYZE_MOMENT_SPANS_H

#include "model/run.h"

/* It holds its start, but not its end. */
struct span {
    int64_t start_ns, end_ns;
    uint32_t id;
};

/* A zeroed one is empty. It is quick if spans are added roughly in time order. */
struct spans {
    ARRAY(struct span) all;
    ARRAY(struct span) blocks; /* the extent of each few hundred */
    int64_t last_ns;           /* the latest end, if there are any */
};

/* These are false if memory ran out. */
bool spans_add(struct spans *spans, struct span span);
bool spans_append_at(const struct spans *spans, int64_t time_ns, id_array *ids);
void spans_free(struct spans *spans);

#endif

/* The first half of finding the path: which task the run waited for at each moment. */
#ifndef RUNCHART_ANALYZE_PATH_CHAIN_H
#define RUNCHART_ANALYZE_PATH_CHAIN_H

#include "analyze/path/activity.h"

/* The task holds the path from this time until the next link's. */
struct link {
    int64_t start_ns;
    uint32_t task; /* or NO_ID */
};

struct chain {
    ARRAY(struct link) links; /* from the end of the run back to its start */
    bool is_inferred;
};

/* Zero or -ENOMEM; the caller frees the links in either case. */
int chain_walk(const struct path_sources *sources, struct activities *activities,
               struct chain *out);

#endif

/* The second half of finding the path: why each task took the time for which it held it. */
#ifndef RUNCHART_ANALYZE_PATH_CAUSES_H
#define RUNCHART_ANALYZE_PATH_CAUSES_H

#include "analyze/path/chain.h"

/* Fills the path's segments from the chain. Zero or -ENOMEM. */
int causes_explain(const struct path_sources *sources, struct activities *activities,
                   const struct chain *chain, struct path *out);

#endif

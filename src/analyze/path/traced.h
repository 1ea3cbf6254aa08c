/* The path of a trace that tells more than its spans' nesting. Both return zero or -ENOMEM. */
#ifndef RUNCHART_ANALYZE_PATH_TRACED_H
#define RUNCHART_ANALYZE_PATH_TRACED_H

#include "analyze/path/path.h"

/* The loop's GPU while it works, and otherwise what the CPU did before it gave it more. */
int path_follow_gpu(const struct training *training, const struct training_loop *loop,
                    struct path *out);

/* Puts the path that Bazel states, if there is one, in the place of the part that it covers. */
int path_take_stated(struct path *path);

#endif

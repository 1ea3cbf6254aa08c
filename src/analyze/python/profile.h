/* Python's samples as a profile, for the views that draw or export call stacks. */
#ifndef RUNCHART_ANALYZE_PYTHON_PROFILE_H
#define RUNCHART_ANALYZE_PYTHON_PROFILE_H

#include "model/run.h"

/*
 * `run` is the given one, but for its profile. That has two more events after its own, whose
 * samples count milliseconds, and its own stacks have Python's frames in place of the
 * interpreter's.
 */
struct python_profile {
    struct run run; /* only to be read, and only while the given run lives */
    struct run *owner;
};

/* Zero or -ENOMEM; free it in either case. */
int python_profile_build(const struct run *run, struct python_profile *out);
void python_profile_free(struct python_profile *profile);

#endif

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
    uint32_t *line_frames; /* the frame of each of Python's lines; NULL without Python samples */
    uint32_t *stacks;      /* likewise, the stack of each of Python's */
    ARRAY(int64_t) lengths_ns; /* likewise, of the stretch around each sample's time, or 0 */
};

/* Zero or -ENOMEM; free it in either case. */
int python_profile_build(const struct run *run, struct python_profile *out);
void python_profile_free(struct python_profile *profile);

#endif

/* A speedscope file between its reading and its writing: the frames may follow the profiles. */
#ifndef RUNCHART_IMPORT_FORMATS_PROFILE_SPEEDSCOPE_H
#define RUNCHART_IMPORT_FORMATS_PROFILE_SPEEDSCOPE_H

#include "import/formats/profile/profiles.h"

struct speedscope_frame {
    const char *name, *file; /* or NULL */
};

/* Numbers are in the profile's unit, and NaN where they are missing. */
struct speedscope_profile {
    const char *name, *unit; /* or NULL */
    double start, end;
    bool is_evented;
    id_array stacks;       /* NO_ID for an empty one */
    ARRAY(double) numbers; /* for each its weight, or if evented the time from which it holds */
};

struct speedscope {
    ARRAY(struct speedscope_frame) frames;
    ARRAY(struct stack) stacks; /* of those frames; callers first */
    ARRAY(struct speedscope_profile) profiles;
    int64_t impossible_count;
};

int speedscope_write(struct speedscope *file, struct stack_sink *sink, struct error *err);

#endif

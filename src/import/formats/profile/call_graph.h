/*
 * A profile that knows only who called whom, turned into stacks. Each function's own time, its
 * calls and their direct callers stay exact. Further up, a function's time is shared among its
 * callers as its whole time is.
 */
#ifndef RUNCHART_IMPORT_FORMATS_PROFILE_CALL_GRAPH_H
#define RUNCHART_IMPORT_FORMATS_PROFILE_CALL_GRAPH_H

#include "import/formats/profile/profiles.h"

/* All the calls of one function by another. */
struct calls {
    uint32_t caller, callee; /* frames; the caller is NO_ID for calls from outside the profile */
    int64_t count, self_ns, inclusive_ns;
    bool is_nested; /* worked out here: made by a recursive call of the caller */
};

typedef ARRAY(struct calls) calls_array;

/* Writes the events "wall" and "calls", and reorders the array. Frames are below `frames`. */
int call_graph_write(calls_array *all, size_t frames, struct stack_sink *sink, struct error *err);

#endif

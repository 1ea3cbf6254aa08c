/* --profile: stack samples in a recording, from one of several profilers. */
#ifndef RUNCHART_RECORD_PROFILE_PROFILE_H
#define RUNCHART_RECORD_PROFILE_PROFILE_H

#include "base/buffer.h"
#include "record/session/session.h"

extern const struct source profile_source;

/* Tries each profiler, and appends the text of --profile=help, which is safe for a terminal. */
void profile_describe(const struct record_options *options, struct buffer *out);

#endif

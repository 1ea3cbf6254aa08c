/* pprof's drop_frames and keep_frames: patterns of functions, such as allocators, to cut off. */
#ifndef RUNCHART_IMPORT_FORMATS_PROFILE_FRAME_FILTER_H
#define RUNCHART_IMPORT_FORMATS_PROFILE_FRAME_FILTER_H

#include <regex.h>

#include "import/formats/profile/profiles.h"

/* A zeroed one keeps every frame. */
struct frame_filter {
    regex_t drop, keep;
    bool has_drop, has_keep;
    struct map is_dropped; /* by frame */
};

/* Either pattern may be NULL. False, with every frame kept, if one cannot be used. */
bool frame_filter_open(struct frame_filter *filter, const char *drop, const char *keep);
void frame_filter_close(struct frame_filter *filter);

/* Tells it a frame's function. */
void frame_filter_judge(struct frame_filter *filter, uint32_t frame, const char *function);

/* Cuts the first dropped frame under a kept one, and all that it calls, off the stack being read.
 */
void frame_filter_apply(const struct frame_filter *filter, struct stack_sink *sink);

#endif

/* The CPU samples in a JSON trace: V8's profiles, and the format's own with their table of frames.
 */
#ifndef RUNCHART_IMPORT_FORMATS_TRACE_CHROME_SAMPLES_H
#define RUNCHART_IMPORT_FORMATS_TRACE_CHROME_SAMPLES_H

#include "import/formats/trace/chrome_event.h"

/* Fill in the first three, and zero the rest. Functions return zero or a negative errno. */
struct chrome_samples {
    struct trace *trace;
    struct input *in;
    struct run_writer *out;
    ARRAY(struct chrome_profile) profiles;
    ARRAY(struct chrome_frame) frames;
    struct map profile_by_id, frame_by_id;
    int64_t unread_count;
};

bool chrome_holds_samples(const struct chrome_event *event);

/* For such an event, or for an item of the list "samples". */
int chrome_add_samples(struct chrome_samples *samples, const struct chrome_event *event,
                       struct error *err);

/* For a member of "stackFrames". */
int chrome_add_frame(struct chrome_samples *samples, struct trace_id id,
                     const struct chrome_event *frame, struct error *err);

/* Before trace_write. */
int chrome_finish_samples(struct chrome_samples *samples, struct error *err);
void chrome_samples_release(struct chrome_samples *samples);

#endif

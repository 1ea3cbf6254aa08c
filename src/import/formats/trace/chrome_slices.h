/* The quick way through a list of events. */
#ifndef RUNCHART_IMPORT_FORMATS_TRACE_CHROME_SLICES_H
#define RUNCHART_IMPORT_FORMATS_TRACE_CHROME_SLICES_H

#include "base/workers.h"
#include "import/formats/trace/chrome_batch.h"

struct chrome_slicing {
    struct input *in; /* just after an event */
    size_t depth;     /* of the events */
    bool keeps_all_arguments;
    int (*add)(void *context, const struct chrome_event *event);
    void *context;
};

/* NULL if memory ran out. The events' names last as long as it does. */
struct chrome_slicer *chrome_slicer_new(void);
void chrome_slicer_free(struct chrome_slicer *slicer);

/*
 * Gives events to `add`, in order, up to something that only the one parser of the whole file can
 * judge: the end of the list, a huge event or bad JSON. Sets where another try will be worth it.
 */
int chrome_read_slices(struct chrome_slicer *slicer, const struct chrome_slicing *slicing,
                       int64_t *retry_offset, struct error *err);

#endif

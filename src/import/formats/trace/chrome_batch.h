/* Events that have been parsed, and wait to be added to a trace. Each thread has a batch. */
#ifndef RUNCHART_IMPORT_FORMATS_TRACE_CHROME_BATCH_H
#define RUNCHART_IMPORT_FORMATS_TRACE_CHROME_BATCH_H

#include "import/formats/trace/chrome_event.h"

struct chrome_batch {
    struct json_reader json; /* first, so that a handler can find the rest */
    const struct import_job *job;
    bool keeps_all_arguments;
    struct pool names; /* which a trace goes on pointing to */

    ARRAY(struct chrome_event) events;
    ARRAY(struct chrome_argument) arguments;
    struct buffer texts;

    struct chrome_event event; /* the one being parsed */
    int field;
    bool in_data; /* the argument that may hold a profile */
};

/* `level` is 0 for an event's own brackets. What is not an object becomes an event with no phase.
 */
int chrome_batch_take(struct chrome_batch *batch, enum json_token token, struct json_text text,
                      size_t level, struct error *err);

/* Gives each event to `add`, in order, and empties the batch. */
int chrome_batch_drain(struct chrome_batch *batch,
                       int (*add)(void *context, const struct chrome_event *event), void *context);
void chrome_batch_clear(struct chrome_batch *batch);
void chrome_batch_release(struct chrome_batch *batch);

#endif

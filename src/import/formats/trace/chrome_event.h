/* One object of a JSON trace: an event, or a description of something. */
#ifndef RUNCHART_IMPORT_FORMATS_TRACE_CHROME_EVENT_H
#define RUNCHART_IMPORT_FORMATS_TRACE_CHROME_EVENT_H

#include "import/formats/trace/trace.h"
#include "import/text/json_reader.h"

/* Offsets in the event's `texts`, where each ends in a NUL. */
struct chrome_argument {
    size_t key, value;
    size_t value_size; /* a list's items are one after the other */
};

struct chrome_event {
    char phase;
    const char *name, *category; /* or NULL */
    struct trace_id pid, tid, id;
    const char *scope;     /* of the id, or NULL */
    bool id_is_local;      /* to its process */
    struct trace_id frame; /* a sample's innermost, or a frame's parent */
    int64_t weight;        /* of a sample */
    int64_t time_ns, duration_ns, thread_duration_ns;
    int64_t device_memory_bytes;
    struct {
        const struct chrome_argument *items;
        size_t count;
    } arguments;
    const char *texts;
};

/* The argument's value, or NULL, UNKNOWN or NaN. Numbers may have been written as strings. */
const char *chrome_argument(const struct chrome_event *event, const char *key);
int64_t chrome_integer(const struct chrome_event *event, const char *key);

/* The items of a list among the arguments. */
struct chrome_list {
    const char *next, *end;
};

struct chrome_list chrome_list(const struct chrome_event *event, const char *key);

/* NULL at the end. */
const char *chrome_list_next(struct chrome_list *list);

/*
 * The keys of a V8 profile, which lies deep in the argument "data", count as arguments too. One of
 * this name comes before those of each node.
 */
#define CHROME_NODE_MARK "{"

/* Whether a span's argument of that name is ever looked at. Skipping the others saves time. */
bool chrome_span_uses(struct json_text key);

/* False if the event lacks something that its phase needs. */
bool chrome_add_event(struct trace *trace, const struct chrome_event *event);

#endif

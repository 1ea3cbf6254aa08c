/* An export of Nsight Systems while its tables are read. Private to this folder. */
#ifndef RUNCHART_IMPORT_FORMATS_NSIGHT_EXPORT_H
#define RUNCHART_IMPORT_FORMATS_NSIGHT_EXPORT_H

#include "import/formats/nsight/database.h"
#include "import/formats/trace/trace.h"

struct nsight_frame {
    int64_t sample, depth;
    uint32_t frame;
};

struct nsight {
    struct trace trace;
    struct run_writer *out;
    struct map strings; /* by id */

    /* A process numbers the GPUs that it may use from 0. */
    struct map card_by_device; /* by pid and that number */
    struct map first_card;     /* by that number alone */
    struct map device_by_card;
    bool numbers_differ; /* between processes, so the cards' own are used */

    struct map has_kernels; /* by GPU */
    struct map launches;    /* by pid and correlation id: a number for trace_span */
    int64_t event_count, skipped_count, graph_count;
    ARRAY(struct nsight_frame) frames;
    struct map stacks; /* by sample */
};

/* The text of an id in StringIds, or NULL. */
static inline const char *nsight_string(const struct nsight *nsight, int64_t id)
{
    return (const char *)(uintptr_t)map_get(&nsight->strings, (uint64_t)id, 0);
}

/* A global id holds a pid and a tid of 24 bits each. */
static inline struct trace_id nsight_pid(int64_t global_id)
{
    return trace_number(known(global_id) ? global_id >> 24 & 0xffffff : UNKNOWN);
}

static inline struct trace_id nsight_tid(int64_t global_id)
{
    return trace_number(known(global_id) ? global_id & 0xffffff : UNKNOWN);
}

static inline bool nsight_is_time(int64_t time_ns)
{
    return time_ns >= -TIME_LIMIT_NS && time_ns <= TIME_LIMIT_NS;
}

/* The tables of what happened, in the order in which to read them. Ends with a zeroed one. */
extern const struct database_scan nsight_event_scans[];

/* After the tables of names. Zero or a negative errno. */
int nsight_read_samples(struct nsight *nsight, struct database *database, struct error *err);

#endif

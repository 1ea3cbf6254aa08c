/* A trace's spans by thread and time, and what their names say that they are. */
#ifndef RUNCHART_ANALYZE_TRACE_SPANS_H
#define RUNCHART_ANALYZE_TRACE_SPANS_H

#include "model/run.h"

enum span_role {
    SPAN_PLAIN,
    SPAN_PROFILER_STEP, /* as PyTorch's profiler marks them */
    SPAN_NAMED_STEP,    /* by a name that a user gave it, such as "iteration 7" */
    SPAN_LOADER,        /* fetches a batch of data, or lies inside a span that does */
    SPAN_SYNC_CALL,     /* from here on, calls of CUDA or HIP */
    SPAN_COPY_CALL,
    SPAN_OTHER_CALL,
};

struct trace_spans {
    const struct run *run;
    id_array ids;        /* by track, then by start; none that is no work */
    struct map by_track; /* the pair of its first place in `ids` and the one after its last */
    uint8_t *roles;      /* by task: enum span_role */
};

/* Zero or -ENOMEM; free it in either case. */
int trace_spans_build(const struct run *run, struct trace_spans *out);
void trace_spans_free(struct trace_spans *spans);

static inline enum span_role span_role(const struct trace_spans *spans, uint32_t task)
{
    return task == NO_ID ? SPAN_PLAIN : spans->roles[task];
}

static inline bool span_is_step(const struct trace_spans *spans, uint32_t task)
{
    return span_role(spans, task) == SPAN_PROFILER_STEP ||
           span_role(spans, task) == SPAN_NAMED_STEP;
}

/* The spans of one thread. Looking them up in the order of time is quickest. */
struct thread_spans {
    const struct run *run;
    const uint32_t *ids;
    size_t count, begun;
};

struct thread_spans trace_spans_of_thread(const struct trace_spans *spans, uint32_t track);

/* The innermost span that is open at the time, or NO_ID. Lowers *until_ns to when that changes. */
uint32_t thread_span_at(struct thread_spans *thread, int64_t time_ns, int64_t *until_ns);

/* The operator or range that made a call, or NO_ID. */
uint32_t span_caller(const struct trace_spans *spans, uint32_t call);

/* The same as a user wrote it: `aten::item`, and not what that calls in turn. Or else the call. */
uint32_t span_outer_operator(const struct trace_spans *spans, uint32_t call);

/* Time added up by the names of spans. A zeroed one is empty. */
struct span_tally {
    ARRAY(struct span_share {
        uint32_t task; /* the longest of that name that was added */
        int64_t total_ns;
        size_t turn; /* of the latest addition, so that recursion counts once */
    })
    shares;
    struct map by_name;
    size_t turn;
    bool failed;
};

/* Adds to the task's name, and with `outwards` to those around it within its step. */
void span_tally_add(struct span_tally *tally, const struct trace_spans *spans, uint32_t task,
                    int64_t length_ns, bool outwards);

/* The largest share, or NULL. */
const struct span_share *span_tally_largest(const struct span_tally *tally);

/* Spans nest, so the most telling is the smallest that has much of the whole. Or NULL. */
const struct span_share *span_tally_telling(const struct span_tally *tally, int64_t whole_ns);
void span_tally_free(struct span_tally *tally);

#endif

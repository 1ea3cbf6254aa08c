/*
 * A trace as it is read, from JSON, FXT or Nsight Systems. Events come in any order, and names
 * often come last, so it is held here and written at the end. Texts must last until then, as those
 * from trace_text do.
 */
#ifndef RUNCHART_IMPORT_FORMATS_TRACE_TRACE_H
#define RUNCHART_IMPORT_FORMATS_TRACE_TRACE_H

#include "base/clock.h"
#include "import/source/input.h"

/* A pid, tid or counter's id, any of which can be a text. */
struct trace_id {
    int64_t number; /* or UNKNOWN */
    const char *text;
};

struct trace_span {
    int64_t start_ns, end_ns; /* the end is UNKNOWN if it was not seen */
    const char *name, *category, *group;
    uint32_t launch;     /* shared by a call and the GPU work that it launched; or 0 */
    uint32_t chain : 27; /* only spans of one chain nest in each other */
    uint32_t kind : 3;   /* enum task_kind */
    bool not_work : 1;
    bool is_end : 1; /* among the halves: it closes a span at start_ns */
};

/* It may be paired with one of another process. */
struct trace_async_half {
    struct trace_span span;
    uint32_t lane;
};

/* Where spans run: a thread, a process's asynchronous work, or a GPU's stream. */
struct trace_lane {
    uint32_t owner; /* in `owners` */
    struct trace_id id;
    const char *name;
    ARRAY(struct trace_span) spans, halves;
    uint32_t track;
};

/* A process, or a GPU. */
struct trace_owner {
    bool is_gpu;
    struct trace_id id;
    const char *name;
    int64_t memory_bytes;
    uint32_t track;
};

struct trace_counter {
    uint32_t owner; /* NO_ID: the host */
    struct series about;
    struct readings readings;
};

/* An event of Fuchsia's GPU counter. */
struct trace_gpu_sample {
    int64_t time_ns, pid, tid;
    uint64_t device; /* tells GPUs of one process apart */
    double value;    /* NaN if it has none */
    bool in_magma;
};

/* Until trace_write, its `stack` may be unknown, and `frame` the reader's way to it. */
struct trace_cpu_sample {
    struct stack_sample sample;
    uint32_t frame, owner;
};

/* A task of an exported run, which carries its own place in the tree. */
struct trace_stated_task {
    int64_t id, parent_id;
    uint32_t lane;
    struct task task;
};

struct trace {
    struct import_job *job;
    const char *name; /* of its input */
    bool failed;      /* memory ran out */
    struct pool texts;
    ARRAY(struct trace_owner) owners;
    ARRAY(struct trace_lane) lanes;
    ARRAY(struct trace_async_half) async_halves;
    ARRAY(struct trace_counter) counters;
    ARRAY(struct trace_gpu_sample) gpu_samples;
    ARRAY(struct trace_cpu_sample) cpu_samples;
    ARRAY(int64_t) profile_times; /* the first and last of samples that the reader wrote itself */
    ARRAY(struct trace_stated_task) stated_tasks;
    ARRAY(struct mark) marks;
    struct map owner_by_id, lane_by_id, counter_by_name, chain_by_id;

    const char *host_name;
    const char *module_name;  /* the source file that a compiler has named, or NULL */
    int64_t epoch_ns;         /* the Unix time of the trace's time 0, or UNKNOWN */
    int64_t start_ns, end_ns; /* as an exported run states them, or UNKNOWN */
    int64_t rank;             /* or UNKNOWN */
    int64_t impossible_count; /* of readings */

    /* Once writing has begun. */
    int64_t last_ns;                         /* of any event */
    int64_t first_sample_ns, last_sample_ns; /* of the CPU, or UNKNOWN */
    uint32_t host, place; /* tracks; the owners are under the latter, which may be a rank's */
};

/* A counter's event, for one of its arguments. */
struct trace_reading {
    struct trace_id pid, tid, id;
    const char *category, *name, *key;
    bool is_only_key;
    int64_t time_ns;
    double value;
};

static inline struct trace_id trace_number(int64_t number)
{
    return (struct trace_id){number, NULL};
}

/* A key for a map, which differs with the scope. */
uint64_t trace_id_key(uint64_t scope, struct trace_id id);

struct trace trace_new(const struct input *in);
void trace_release(struct trace *trace);

/* Once memory has run out, these give "" or NO_ID, and the others accept that. */
const char *trace_text(struct trace *trace, const char *bytes, size_t size);
uint32_t trace_owner(struct trace *trace, bool is_gpu, struct trace_id id);
uint32_t trace_lane(struct trace *trace, uint32_t owner, struct trace_id id);
/* For ids that mean something only within a scope, such as the streams of one process. */
uint32_t trace_lane_of(struct trace *trace, uint32_t owner, uint64_t scope, struct trace_id id);
uint32_t trace_thread(struct trace *trace, struct trace_id pid, struct trace_id tid);

static inline const char *trace_owner_name(const struct trace *trace, uint32_t owner)
{
    return owner == NO_ID ? NULL : trace->owners.items[owner].name;
}

void trace_name_process(struct trace *trace, struct trace_id pid, const char *name);
void trace_name_thread(struct trace *trace, struct trace_id pid, struct trace_id tid,
                       const char *name);

void trace_add_span(struct trace *trace, uint32_t lane, const struct trace_span *span);
void trace_add_half(struct trace *trace, uint32_t lane, const struct trace_span *half);

/* Halves pair up by their category and the key of their id, in whichever process they are. */
void trace_add_async_half(struct trace *trace, struct trace_id pid, uint64_t id_key,
                          struct trace_span half);
void trace_add_mark(struct trace *trace, enum mark_kind kind, int64_t time_ns, const char *name);
void trace_add_sample(struct trace *trace, uint32_t owner, const struct series *about,
                      struct point point);

/* Call the first for each numeric argument of a counter's event, and the second once for it. */
void trace_add_reading(struct trace *trace, const struct trace_reading *reading);
void trace_add_gpu_event(struct trace *trace, const struct trace_reading *event,
                         double utilization);

/* Counts one event against the limits. Also fails if memory has run out. */
int trace_count_event(struct trace *trace, struct error *err);

int trace_write(struct trace *trace, struct run_writer *out, struct error *err);

#endif

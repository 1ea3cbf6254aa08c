/* The kernel's side of the builtin profiler: perf events on the tree, and what they report. */
#ifndef RUNCHART_RECORD_PROFILE_BUILTIN_EVENTS_H
#define RUNCHART_RECORD_PROFILE_BUILTIN_EVENTS_H

#include "record/os/perf_ring.h"
#include "symbols/unwind.h"

enum report_kind {
    REPORT_SAMPLE,
    REPORT_MAPPED,
    REPORT_EXECUTED,
    REPORT_FORKED,
    REPORT_EXITED
};

/* One allocation, which its pointers point into. */
struct report {
    enum report_kind kind;
    int64_t time_ns;
    pid_t pid, tid;
    pid_t parent;           /* of a fork */
    const char *name;       /* of an exec */
    struct mapping mapping; /* of a mapping, without its wall_ns */

    /* Of a sample. Without registers only thread.pc is set, and without user code it is 0. */
    struct thread_state thread;
    bool has_registers, fills_copy;
    const uint64_t *kernel_calls; /* innermost first */
    size_t kernel_call_count;

    size_t size;
    uint64_t data[];
};

typedef ARRAY(struct report *) report_list;

struct event_target {
    const pid_t *threads; /* with all that they start; NULL for the whole system */
    size_t thread_count;
    bool from_exec;
    int64_t period_ns;
};

struct events {
    ARRAY(struct perf_ring) rings; /* one for each CPU */
    ARRAY(int) fds;
    struct map own_ids; /* of the events that were opened, not inherited */
    size_t stack_bytes;
    bool sees_kernel, is_inherited, counts_lost;
    int64_t period_ns;          /* what a sample that is kept stands for */
    int64_t offered_period_ns;  /* what a new thread is sampled at */
    int64_t shortest_period_ns; /* among the samples of the last drain */
    int64_t window_start_ns, window_exits;
    int64_t lost_count; /* as the rings have reported it */
    uint64_t random;
    report_list *taken;
};

/* Errors name the remedy. Close it after a failure too. */
int events_open(struct events *events, const struct event_target *target, struct error *err);

/* Appends what has been reported, in no order. Returns how long the rings may now be left. */
int64_t events_drain(struct events *events, report_list *out);

/* Ends the sampling, and brings lost_count up to date after the drain that follows. */
void events_stop(struct events *events, report_list *out);
void events_close(struct events *events);

/* Between builtin_events.c and builtin_reports.c. */
void events_describe_samples(struct perf_event_attr *attr, const struct events *events);
perf_ring_visitor events_take_record;

#endif

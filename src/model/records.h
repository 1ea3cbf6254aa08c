/*
 * What a run is made of. The same structs go into a writer and come out of a run.
 *
 * Things refer to each other by id, which is an index into the run's array of that kind, and only
 * to things added earlier, so that a parent's id is below its children's. Times are nanoseconds.
 * Texts are raw bytes (see base/text.h). The enums' values are stored in files: only append.
 */
#ifndef RUNCHART_MODEL_RECORDS_H
#define RUNCHART_MODEL_RECORDS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/unknown.h"
#include "model/metric.h"
#include "model/python.h"
#include "model/wait.h"

#define NO_ID UINT32_MAX

/* Writers hold times within ±this, about 73 years, so that no difference of two overflows. */
#define TIME_LIMIT_NS (INT64_C(1) << 61)

enum track_kind {
    TRACK_OTHER,
    TRACK_HOST,       /* a machine */
    TRACK_TREE,       /* under a host: a recorded command's processes together; one a rank */
    TRACK_PROCESS,    /* holds one process's series; in a trace, also its threads */
    TRACK_THREAD,     /* holds spans */
    TRACK_DISK,       /* under a host */
    TRACK_GPU,        /* under a host; a MIG instance is under its GPU */
    TRACK_GPU_STREAM, /* under a GPU: holds kernels and copies */
    TRACK_KIND_COUNT,
};

/* An owner of series and a place where tasks run. */
struct track {
    enum track_kind kind;
    uint32_t parent;
    uint32_t task;    /* the task whose series these are, or NO_ID */
    const char *name; /* never NULL in a run */
    int64_t number;   /* a GPU's index, a tree's rank, a pid, a tid or a stream; or UNKNOWN */
};

enum task_kind {
    TASK_PROCESS,
    TASK_BUILD_STEP, /* a BitBake task, a ninja edge */
    TASK_SPAN,       /* of a trace: nests inside its parent */
    TASK_GPU_KERNEL,
    TASK_GPU_COPY, /* copies and fills */
    TASK_KIND_COUNT,
};

enum task_flag {
    TASK_FINISHED = 1 << 0,  /* its end was seen; otherwise end_ns is when it was last known */
    TASK_FAILED = 1 << 1,    /* by the source's word, where there is no exit status */
    TASK_ESTIMATED = 1 << 2, /* its times or totals come from samples, or were prorated */
    TASK_FORKED = 1 << 3,    /* never ran a program of its own: argv is its parent's */
    TASK_HAS_CHILDREN_TOTALS = 1 << 4, /* its totals include processes that are not tasks */
    TASK_OOM_KILLED = 1 << 5,          /* killed while the kernel's count of OOM kills rose */
    TASK_NOT_WORK = 1 << 6,            /* a wait, or a span that repeats others: in no total */
    TASK_ARGV_CUT = 1 << 7,            /* the arguments were longer than what is stored */
};

struct task {
    const char *name;     /* the program, or the step's or span's name; never NULL in a run */
    const char *argv;     /* arguments, each with its NUL, one after the other; or NULL */
    const char *group;    /* what it belongs to, such as a recipe; or NULL */
    const char *category; /* its kind, such as "do_compile" or "cpu_op"; or NULL */
    int64_t start_ns;     /* always known in a run */
    int64_t end_ns;       /* likewise, and not before start_ns */
    int64_t cpu_ns;       /* its own, without its children's; like the next four, or UNKNOWN */
    int64_t peak_rss_bytes;
    int64_t read_bytes;
    int64_t write_bytes;
    int64_t pid;
    uint32_t argv_size;
    uint32_t parent;
    uint32_t track;              /* where it ran: a tree, host, thread or stream; or NO_ID */
    int16_t exit_code;           /* -1 if unknown or killed */
    uint8_t signal;              /* that killed it, or 0 */
    uint8_t kind;                /* enum task_kind */
    uint16_t flags;              /* enum task_flag */
    float short_children_cpu_ns; /* negative if unknown; read it with task_short_children_cpu_ns */
};

enum series_flag {
    SERIES_ESTIMATED = 1 << 0, /* derived, not read */
    SERIES_UNTIMED = 1 << 1,   /* the source has no times: they only give the readings' order */
};

/* Readings of one metric on one track. A run can have millions, so the fields are narrow. */
struct series {
    uint32_t track;
    enum metric metric : 8;
    uint8_t flags; /* enum series_flag */
    /* Given for METRIC_CUSTOM. For the others the writer fills them in from the table. */
    enum unit unit : 8;
    enum metric_kind kind : 8;
    const char *name;
};

_Static_assert(METRIC_COUNT <= UINT8_MAX, "a series has eight bits for its metric");

struct point {
    int64_t time_ns;
    double value; /* NaN: unknown from here to the next point */
};

struct frame {
    const char *function;
    const char *module; /* the file that holds it, or NULL */
};

/* A call stack: its innermost frame, and the stack that called it or NO_ID. */
struct stack {
    uint32_t caller;
    uint32_t frame;
};

/* What a profile counted. Samples of different events are never added. */
struct profile_event {
    const char *name; /* "cpu-clock", "cycles", "wall" */
    const char *unit; /* of a sample's weight: "nanoseconds", "count", "bytes"; or NULL */
};

struct stack_sample {
    int64_t time_ns; /* or UNKNOWN */
    int64_t count;   /* how many samples this stands for */
    int64_t weight;  /* in the event's unit: the period, or else the count */
    uint32_t stack;
    uint32_t event;
    uint32_t task;       /* or NO_ID */
    const char *program; /* the name of the process, or NULL */
};

enum mark_kind {
    MARK_INSTANT,
    MARK_PHASE,     /* begins a phase, and ends the one that is under way in its sequence */
    MARK_PHASE_END, /* only ends that; phase_spans.c says what a thread's further one does */
    MARK_KIND_COUNT,
};

struct mark {
    enum mark_kind kind;
    int64_t time_ns;
    uint32_t track; /* the tree or thread, or NO_ID */
    const char *name;
    const char *thread; /* the name of the one that marked a phase, or NULL */
    /* Within a track, the phases of one sequence follow one another, and others run beside them. */
    uint64_t sequence;
    uint64_t outer_sequence; /* if is_nested: that whose present phase encloses this one */
    bool is_nested;
};

/* A stretch in which data of the track (NO_ID: of the run) is known to be missing. */
struct gap {
    uint32_t track;
    int64_t start_ns, end_ns;
    int64_t lost_count; /* events or samples, or UNKNOWN */
    const char *reason;
};

/* Text about a track (NO_ID: about the run). Keys are in model/facts.h. */
struct fact {
    uint32_t track;
    const char *key;
    const char *value;
};

enum outcome_flag {
    OUTCOME_INCOMPLETE = 1 << 0,     /* the data was cut off */
    OUTCOME_PEAK_ESTIMATED = 1 << 1, /* the readings leave the peak of memory in doubt */
    OUTCOME_UNTIMED = 1 << 2,        /* the source has no timeline, so the duration is unknown */
};

/*
 * The span and totals of the run (track NO_ID) or, after a merge, of one tree. What the source
 * does not state is UNKNOWN, and analysis derives it from tasks and series where it can.
 */
struct outcome {
    uint32_t track;
    unsigned flags;
    int64_t start_ns, end_ns; /* always known in a run: by default, the extent of the data */
    int64_t wall_clock_ns;    /* Unix time at start_ns */
    int64_t exit_code, signal;
    int64_t cpu_ns; /* the kernel's total, also of processes that were not seen */
    int64_t read_bytes, write_bytes;
    int64_t peak_memory_bytes, peak_memory_time_ns;
    int64_t recorder_cpu_ns;
    int64_t peak_memory_min_bytes, peak_memory_max_bytes; /* the bounds of an estimated peak */
};

/* A peak of memory whose bounds are this close to it is not called an estimate. */
static inline int64_t peak_tolerance_bytes(int64_t bytes)
{
    return bytes / 25 > 4 << 20 ? bytes / 25 : 4 << 20;
}

/* Starting values, with everything optional set to unknown. */
static inline struct task task_blank(enum task_kind kind)
{
    return (struct task){.start_ns = UNKNOWN,
                         .end_ns = UNKNOWN,
                         .cpu_ns = UNKNOWN,
                         .peak_rss_bytes = UNKNOWN,
                         .read_bytes = UNKNOWN,
                         .write_bytes = UNKNOWN,
                         .pid = UNKNOWN,
                         .parent = NO_ID,
                         .track = NO_ID,
                         .exit_code = -1,
                         .kind = (uint8_t)kind,
                         .short_children_cpu_ns = -1};
}

static inline struct thread_wait wait_blank(enum wait_kind kind)
{
    return (struct thread_wait){.start_ns = UNKNOWN,
                                .end_ns = UNKNOWN,
                                .timeout_ns = UNKNOWN,
                                .wakeups = UNKNOWN,
                                .task = NO_ID,
                                .other_task = NO_ID,
                                .kind = (uint8_t)kind};
}

static inline struct outcome outcome_blank(void)
{
    return (struct outcome){NO_ID,   0,       UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                            UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}

static inline int64_t task_duration_ns(const struct task *task)
{
    return task->end_ns - task->start_ns;
}

/*
 * The CPU time of its descendants that no task has, since they ended too soon to be seen or read.
 * It is not part of cpu_ns. UNKNOWN if the source does not tell.
 */
static inline int64_t task_short_children_cpu_ns(const struct task *task)
{
    float cpu_ns = task->short_children_cpu_ns;

    return cpu_ns >= 0 && cpu_ns <= (float)TIME_LIMIT_NS ? (int64_t)cpu_ns : UNKNOWN;
}

static inline bool task_failed(const struct task *task)
{
    return task->exit_code > 0 || task->signal != 0 || (task->flags & TASK_FAILED);
}

#endif

/*
 * A finding: what held a run back, who was involved, the evidence, and what it cost. It is data;
 * src/report/wording makes its sentence and advice. docs/findings.md has the rules.
 */
#ifndef RUNCHART_ANALYZE_FINDINGS_FINDING_H
#define RUNCHART_ANALYZE_FINDINGS_FINDING_H

#include "analyze/findings/trace_evidence.h"
#include "analyze/python/figures.h"

/* X(constant, kind as the JSON spells it, topic). Of equal cost, the earlier ranks first. */
/* clang-format off */
#define FINDING_TABLE(X) \
    X(KILLED, "killed", "killed") \
    X(TIMEOUT, "idle", "timeout") \
    X(NETWORK, "idle", "network") \
    X(SERVICE, "idle", "service") \
    X(LOCK, "idle", "lock") \
    X(SYNC, "idle", "sync") \
    X(DISK, "idle", "disk") \
    X(SLEEP, "idle", "sleep") \
    X(PIPE, "idle", "pipe") \
    X(TERMINAL, "idle", "terminal") \
    X(STOPPED, "idle", "stopped") \
    X(PARALLEL_FLAG, "serial", "parallel-flag") \
    X(CONFIGURE, "serial", "configure") \
    X(LOOP, "serial", "loop") \
    X(PIPELINE, "serial", "pipeline") \
    X(LATE_START, "serial", "late-start") \
    X(UNEVEN_WORKERS, "serial", "uneven-workers") \
    X(SERIAL, "serial", "serial") \
    X(LONG_STEP, "serial", "long-step") \
    X(IDLE, "idle", "idle") \
    X(GPU_IDLE, "gpu-idle", "gpu-idle") \
    X(LATE_RANK, "straggler", "straggler") \
    X(GPU_LOADER, "gpu-idle", "data-loader") \
    X(GPU_SYNC, "gpu-idle", "gpu-sync") \
    X(GPU_COPY, "gpu-idle", "gpu-copy") \
    X(TINY_KERNELS, "gpu-idle", "tiny-kernels") \
    X(CUDA_CALL, "gpu-idle", "cuda-call") \
    X(CPU_BOUND, "gpu-idle", "gpu-idle") \
    X(SLOW_LOADER, "data-loader", "data-loader") \
    X(COMMUNICATION, "communication", "communication") \
    X(SLOW_STEP, "slow-step", "slow-step") \
    X(TOP_KERNELS, "costly", "top-kernels") \
    X(HEADER, "costly", "header") \
    X(TEMPLATE, "costly", "template") \
    X(SOURCE, "costly", "source") \
    X(ANALYSIS, "serial", "analysis") \
    X(LONG_ACTION, "serial", "long-action") \
    X(JOB_SLOTS, "contended", "job-slots") \
    X(THROTTLED, "throttled", "throttled") \
    X(STRAGGLER, "straggler", "straggler") \
    X(MEMORY_GROWTH, "memory-growth", "memory-growth") \
    X(MEMORY_PEAK, "memory-peak", "memory-peak") \
    X(CONTENDED, "contended", "contended") \
    X(OVERSUBSCRIBED, "contended", "oversubscribed") \
    X(LOCK_QUEUE, "contended", "lock-queue") \
    X(TINY_PROCESSES, "overhead", "tiny-processes") \
    X(REPEATED, "overhead", "repeated") \
    X(TINY_IO, "overhead", "tiny-io") \
    X(PAGE_FAULTS, "overhead", "page-faults") \
    X(KERNEL, "overhead", "kernel") \
    X(DATA_LOADER, "data-loader", "data-loader") \
    X(GIL, "contended", "gil") \
    X(NATIVE_THREADS, "contended", "native-threads") \
    X(IMPORTS, "overhead", "imports") \
    X(WORKER_STARTS, "overhead", "worker-starts") \
    X(CHECKPOINTS, "overhead", "checkpoints") \
    X(COPIED_PAGES, "overhead", "copied-pages")
/* clang-format on */

#define FINDING_CONSTANT(constant, ...) FINDING_##constant,
enum finding_kind {
    FINDING_TABLE(FINDING_CONSTANT) FINDING_KIND_COUNT
};
#undef FINDING_CONSTANT

/* Of the kinds from NETWORK to STOPPED. */
struct wait_evidence {
    const struct thread_wait *wait; /* for the main object; NULL for a `sleep` that none saw */
    int64_t object_count;
    int64_t wakeups;   /* at the least, other than by a time limit */
    int64_t bytes;     /* that the tasks read from storage or wrote to it, or UNKNOWN */
    double call_bytes; /* of their mean read or write, or NaN */
    uint32_t probe;    /* a command that ran between the sleeps, or NO_ID */
    uint32_t stage;    /* of a pipeline, that waited for the sleeper; or NO_ID */
    int64_t queued_ns; /* of the cost: waiting for a core, after each of many wake-ups */
    bool has_others;   /* unlike steps waited too */
};

struct timeout_evidence {
    int64_t limit_ns;
    uint32_t enforcer;              /* the task that ended it, or NO_ID if it gave up by itself */
    enum cause cause;               /* of most of its time */
    const struct thread_wait *wait; /* or NULL */
};

/* Of the kinds from PARALLEL_FLAG to UNEVEN_WORKERS, and of REPEATED and TINY_PROCESSES. */
struct work_evidence {
    double cores;      /* that the run used meanwhile */
    int64_t jobs;      /* that its arguments asked for, or UNKNOWN */
    int64_t job_count; /* that it ran, or that were like it */
    uint32_t other;    /* the script that ran it, or the stage that waited for it; or NO_ID */
    int64_t others_ns; /* how long its like took, at the most; or a process, on average */
};

/* A stretch on one core. */
struct serial_evidence {
    double cores;
    enum {
        WORKERS_UNKNOWN,
        WORKERS_ONE,  /* the first task */
        WORKERS_TWO,  /* the first two */
        WORKERS_MANY, /* `count` of them, under `ancestor` unless that is NO_ID */
    } workers;
    int64_t count;
    uint32_t ancestor, leader;
    double cores_before;          /* that its one worker used until then, or NaN */
    const char *hottest_function; /* or NULL */
    double hottest_pct;
};

/* A stretch with nothing running, whose cause was not recorded. */
struct idle_evidence {
    double cores;
    enum {
        DISK_UNKNOWN,
        DISK_WAITED_FOR,
        DISK_NOT_WAITED_FOR,
    } disk;
};

struct gpu_idle_evidence {
    const struct gpu_totals *gpu;
    int64_t stretch_count;
    enum {
        MEANWHILE_UNKNOWN,
        MEANWHILE_SPAN, /* `task` and its like covered `percent` of the time */
        MEANWHILE_DISK,
        MEANWHILE_NOTHING,
        MEANWHILE_PROCESSES, /* `count` like `task`, `at_once` at a time, each at `percent` CPU */
    } meanwhile;
    uint32_t task;
    int64_t count;
    double at_once, percent;
};

enum gpu_brake {
    BRAKE_POWER_CAP,
    BRAKE_TEMPERATURE,
    BRAKE_POWER_SUPPLY,
    BRAKE_HARDWARE,
    BRAKE_COUNT,
};

struct throttled_evidence {
    const struct gpu_totals *gpu; /* or NULL for a CPU quota */
    unsigned brakes;              /* a bit for each enum gpu_brake */
    double clock_mhz, best_clock_mhz;
    uint32_t tree;
    double quota_cores;
    int64_t held_back_ns;
};

struct straggler_evidence {
    uint32_t tree;
    size_t other_count;
    enum {
        STRAGGLER_ARRIVED_LATE,
        STRAGGLER_OFTEN_LATE,
        STRAGGLER_BY_PROFILE,
        STRAGGLER_BY_PYTHON,
        STRAGGLER_WORKED_ALONE,
    } sign;
};

struct growth_evidence {
    double bytes_per_s, from_bytes, to_bytes;
    enum growth_end {
        UNTIL_RUN_END,
        UNTIL_LIMIT,
        UNTIL_OOM_KILL,
    } until;
    int64_t left_ns; /* until the limit, at that rate; or UNKNOWN */
};

/* The tasks' values are the bytes that each held. */
struct peak_evidence {
    double bytes;
    double share; /* of the limit, or NaN */
    int64_t holder_count;
};

/* Of CONTENDED and OVERSUBSCRIBED, in cores. */
struct crowd_evidence {
    double wanted, got, taken_by_others, stolen, host_cpus;
};

struct lock_queue_evidence {
    const struct thread_wait *wait;
    double waiting_threads, cores;
    int64_t turns;
};

/* Of the kinds from TINY_IO to KERNEL. The counts are NaN where they were not recorded. */
struct kernel_evidence {
    double system_share, calls, call_bytes, page_faults;
};

/* A line of Python, with its share of a finding's time or else the memory that it added. */
struct line_evidence {
    const struct python_line *line;   /* NULL if there is none to name */
    const struct python_line *callee; /* or NULL */
    double share;
    int state; /* as in analyze/python/lines.h */
    int64_t bytes;
    unsigned activities; /* as in analyze/python/stacks.h */
};

/* Of the kinds from DATA_LOADER on. */
struct python_evidence {
    int64_t count;  /* of checkpoints, or of generations of workers */
    double threads; /* that waited, were ready, or made batches; on average */
    double bytes;   /* that were copied */
    bool loads_data;
    bool only_unused;          /* of the imports, only packages that were never called count */
    struct line_evidence loop; /* that waited for a DataLoader */
};

struct finding {
    enum finding_kind kind;
    int64_t start_ns, end_ns;
    int64_t cost_ns;        /* the wall time at stake */
    int64_t saving_ns;      /* the most that following the advice could save, or UNKNOWN */
    struct top_tasks tasks; /* its subject: those involved, the most involved first */
    int64_t step_count;     /* of the like steps that the first task stands for */
    union {
        struct wait_evidence waiting;
        struct timeout_evidence timeout;
        struct work_evidence work;
        struct serial_evidence serial;
        struct idle_evidence idle;
        struct gpu_idle_evidence gpu_idle;
        struct throttled_evidence throttled;
        struct straggler_evidence straggler;
        struct growth_evidence growth;
        struct peak_evidence peak;
        struct crowd_evidence crowd;
        struct lock_queue_evidence lock_queue;
        struct kernel_evidence kernel;
        struct python_evidence python;
        struct loop_evidence loop;
        struct excess_evidence excess;
        const struct compiled *compiled;
    };
    struct line_evidence line;
    bool always_matters; /* however little of the run it is, as a few steps stand for a long job */
    bool ranks_last;     /* since it would help only once the others are mended */
};

typedef ARRAY(struct finding) finding_array;

/* What findings are ranked by. */
static inline int64_t finding_stake_ns(const struct finding *finding)
{
    return known_or(finding->saving_ns, finding->cost_ns);
}

static inline bool finding_is_about_python(const struct finding *finding)
{
    return finding->kind >= FINDING_DATA_LOADER && finding->kind <= FINDING_COPIED_PAGES;
}

static inline uint32_t finding_task(const struct finding *finding)
{
    return finding->tasks.count > 0 ? finding->tasks.ids[0] : NO_ID;
}

/* Its family, such as "idle" or "serial"; and what in particular, such as "lock" or "loop". */
const char *finding_kind_name(enum finding_kind kind);
const char *finding_topic(enum finding_kind kind);

#endif

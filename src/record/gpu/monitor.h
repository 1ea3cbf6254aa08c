/*
 * Every GPU of the machine, read by helper processes so that no driver can hold up the caller. Ask
 * for a round of readings, and they arrive through the loop.
 */
#ifndef RUNCHART_RECORD_GPU_MONITOR_H
#define RUNCHART_RECORD_GPU_MONITOR_H

#include "record/gpu/reader/backend.h"
#include "record/os/loop.h"

typedef ARRAY(struct gpu_process) gpu_process_array;

/* A card or a MIG instance. It keeps its address until the monitor is closed. */
struct gpu {
    size_t id;              /* counts from 0, in the order in which they became known */
    int index;              /* the card's: NVML's order, then the other cards by bus address */
    int instance;           /* or GPU_WHOLE */
    const struct gpu *card; /* of an instance; otherwise NULL */
    bool identified;        /* false for a card that could never be opened */
    struct gpu_identity identity;

    struct gpu_reading reading; /* the latest */
    int64_t reading_ns;
    uint64_t round;              /* that it answers; 0 before the first */
    gpu_process_array processes; /* the latest list */
};

/* Either hook may be NULL. */
struct gpu_listener {
    /* A GPU that misses its deadline gets one empty reading, dated when it was first asked. */
    void (*reading)(void *context, const struct gpu *gpu);

    /* A driver is there, but cannot be used. */
    void (*trouble)(void *context, const char *sentence);
    void *context;
};

struct gpu_monitor;

/* Starts the helpers, and does not wait for them. The loop must outlast the monitor. */
int gpu_monitor_open(struct loop *loop, struct gpu_listener listener, struct gpu_monitor **out,
                     struct error *err);

/* Begins a round, and returns its number. Never waits. */
uint64_t gpu_monitor_ask(struct gpu_monitor *monitor, const struct gpu_question *question);

/* Whether nothing more is expected for the latest round. Hung cards are not waited for. */
bool gpu_monitor_answered(const struct gpu_monitor *monitor);

/* Waits until it is, or until the deadline, and serves nothing else in the loop meanwhile. */
void gpu_monitor_wait(struct gpu_monitor *monitor, int64_t deadline_ns);

/* Gives the latest round a moment more, and then counts as hung what has long been silent. */
void gpu_monitor_finish(struct gpu_monitor *monitor);

/* The same when a run ends, which is no fault of a driver that is within its deadlines. */
void gpu_monitor_end_run(struct gpu_monitor *monitor);

/* False once it is certain that no reading will come any more. */
bool gpu_monitor_alive(const struct gpu_monitor *monitor);

/* Why there is no GPU: a phrase, for when there is none. */
const char *gpu_monitor_absence(const struct gpu_monitor *monitor);

/* The GPU after this one (NULL: the first), by index, each card before its instances; or NULL. */
const struct gpu *gpu_monitor_next(const struct gpu_monitor *monitor, const struct gpu *after);

/* Ends the helpers, promptly even if they are hung. Accepts NULL. */
void gpu_monitor_close(struct gpu_monitor *monitor);

/* "GPU 1", or "GPU 1, MIG instance 2". */
struct gpu_label {
    char text[48];
};
struct gpu_label gpu_label(const struct gpu *gpu);

#endif

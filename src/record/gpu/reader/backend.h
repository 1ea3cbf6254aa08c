/*
 * A way to read GPUs. All of it but `may_exist` runs in a helper process of its own, where any call
 * may block for good, and whose end is the only cleanup.
 */
#ifndef RUNCHART_RECORD_GPU_READER_BACKEND_H
#define RUNCHART_RECORD_GPU_READER_BACKEND_H

#include <sys/types.h>

#include "base/error.h"
#include "record/gpu/reader/reading.h"

#define GPU_MAX_CARDS 64

struct gpu_question {
    bool wants_processes;
    const pid_t *pids; /* the recorded processes */
    size_t pid_count;
};

/* Where a back end puts what it finds out about one card. */
struct gpu_answer;

/* Comes before the first reading of the card or instance, and again if it is replaced. */
void gpu_answer_identity(struct gpu_answer *answer, int instance,
                         const struct gpu_identity *identity);

/* Belongs to the reading that follows it. */
void gpu_answer_process(struct gpu_answer *answer, int instance, const struct gpu_process *process);

/* Every answer ends with the whole card's reading. */
void gpu_answer_reading(struct gpu_answer *answer, int instance, const struct gpu_reading *reading);

struct gpu_backend {
    const char *name; /* completes "the ... driver" */

    /* False saves starting the helper. It must not touch a driver. May be NULL. */
    bool (*may_exist)(void);

    /* Loads what `open` needs, without entering a driver. Fails as `open` does. May be NULL. */
    int (*load)(struct error *err);

    /* The number of cards, or a negative errno: -ENODEV if the machine just has none. */
    int (*open)(void **state, struct error *err);

    /* Different cards are read by different threads when one of them is slow. */
    void (*read)(void *state, int card, const struct gpu_question *question,
                 struct gpu_answer *answer);
};

extern const struct gpu_backend nvml_backend, drm_backend;

#endif

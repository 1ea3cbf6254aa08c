/* The part of the GPUs that the recorded processes use, from the drivers' process lists. */
#ifndef RUNCHART_RECORD_GPU_PROCESS_USE_H
#define RUNCHART_RECORD_GPU_PROCESS_USE_H

#include "base/map.h"
#include "record/gpu/monitor.h"
#include "record/session/session.h"

/* The series of a track's use of all GPUs: its memory on all, its utilization of the busiest. */
struct gpu_use_series {
    uint32_t memory_series, utilization_series; /* NO_ID until there is a known value */
};

/* What a GPU's latest list says of the recorded processes. */
struct gpu_listing {
    const struct gpu *gpu;       /* NULL until it has given a list */
    gpu_process_array processes; /* only the recorded ones */
    bool current;                /* false while the GPU cannot be read */
    bool has_foreign_pids;       /* pids that do not exist here */
    bool ever_used;
};

struct gpu_use {
    struct session *session;
    bool in_container; /* the recorder's pids are not the host's */
    bool has_device_files;
    bool ever_matched; /* which shows that the drivers' pids are the recorder's */
    bool saw_foreign_pids;
    bool changed;
    int64_t listed_ns;
    ARRAY(struct gpu_listing) listings; /* by the GPU's id */
    struct gpu_use_series tree;
    ARRAY(struct gpu_use_series) processes;
    struct map by_pid; /* counts into `processes` from 1, for the live ones that were on a GPU */
};

void gpu_use_init(struct gpu_use *use, struct session *session);

/* Takes any reading. True the first time that the GPU is seen to be used by a recorded process. */
bool gpu_use_take(struct gpu_use *use, const struct gpu *gpu);

/* Writes the series of the processes and the tree, if a list has come since the last call. */
void gpu_use_write(struct gpu_use *use);

/* A recorded process has ended. */
void gpu_use_forget(struct gpu_use *use, pid_t pid);

/* A process's memory on a GPU, NaN if that is unknown; and whether any recorded one is on it. */
double gpu_use_memory(const struct gpu_use *use, const struct gpu *gpu, pid_t pid);
bool gpu_use_in_use(const struct gpu_use *use, const struct gpu *gpu);

/* Whether GPUs were in use by processes that may or may not be the recorded ones. */
bool gpu_use_unattributable(const struct gpu_use *use);

void gpu_use_free(struct gpu_use *use);

/* Writes a value, and first its series if that is NO_ID. Unknown values do not begin a series. */
void gpu_series_write(struct run_writer *out, uint32_t *id, const struct series *series,
                      int64_t time_ns, double value);

#endif

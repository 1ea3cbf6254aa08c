/* The part of the GPUs that the recorded processes use, from the drivers' process lists. */
#ifndef RUNCHART_RECORD_GPU_PROCESS_USE_H
#define RUNCHART_RECORD_GPU_PROCESS_USE_H

#include "base/map.h"
#include "record/gpu/monitor.h"
#include "record/session/session.h"

/* The series of a track's use of all GPUs: its memory on all, its utilization of the busiest. */
struct gpu_share {
    uint32_t memory_series, utilization_series; /* NO_ID until there is a known value */
};

/* What a GPU's latest list says of the recorded processes. */
struct gpu_listing {
    const struct gpu *gpu;       /* NULL until it has given a list */
    gpu_process_array processes; /* only the recorded ones */
    bool current;                /* false while the GPU cannot be read */
    bool has_strangers;          /* pids that do not exist here */
    bool ever_used;
};

struct gpu_shares {
    struct session *session;
    bool in_container; /* the recorder's pids are not the host's */
    bool has_device_files;
    bool ever_matched; /* which shows that the drivers' pids are the recorder's */
    bool saw_strangers;
    bool changed;
    int64_t listed_ns;
    ARRAY(struct gpu_listing) listings; /* by the GPU's id */
    struct gpu_share tree;
    ARRAY(struct gpu_share) processes;
    struct map by_pid; /* counts into `processes` from 1, for the live ones that were on a GPU */
};

void gpu_shares_init(struct gpu_shares *shares, struct session *session);

/* Takes any reading. True the first time that the GPU is seen to be used by a recorded process. */
bool gpu_shares_take(struct gpu_shares *shares, const struct gpu *gpu);

/* Writes the series of the processes and the tree, if a list has come since the last call. */
void gpu_shares_write(struct gpu_shares *shares);

/* A recorded process has ended. */
void gpu_shares_forget(struct gpu_shares *shares, pid_t pid);

/* A process's memory on a GPU, NaN if that is unknown; and whether any recorded one is on it. */
double gpu_shares_memory(const struct gpu_shares *shares, const struct gpu *gpu, pid_t pid);
bool gpu_shares_in_use(const struct gpu_shares *shares, const struct gpu *gpu);

/* Whether GPUs were in use by processes that may or may not be the recorded ones. */
bool gpu_shares_unattributable(const struct gpu_shares *shares);

void gpu_shares_free(struct gpu_shares *shares);

/* Writes a value, and first its series if that is NO_ID. Unknown values do not begin a series. */
void gpu_series_write(struct run_writer *out, uint32_t *id, const struct series *series,
                      int64_t time_ns, double value);

#endif

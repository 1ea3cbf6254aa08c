/* Writes one GPU's readings into a recording, with a gap for each stretch that has none. */
#ifndef RUNCHART_RECORD_GPU_TRACK_H
#define RUNCHART_RECORD_GPU_TRACK_H

#include "record/gpu/monitor.h"
#include "record/session/session.h"

struct gpu_track {
    uint32_t id; /* NO_ID until the GPU has been identified */
    uint32_t series[GPU_VALUE_COUNT];
    double memory_total_bytes, power_limit_w; /* as last written */

    double counter_j, total_j; /* the device's energy counter, and its rise without any falls */
    int64_t counter_ns;

    char problem[96]; /* of the open gap, or empty */
    int64_t problem_ns;
    bool warned;
};

struct gpu_track gpu_track_blank(void);

/* Makes the track, under `parent`, and writes what is known of the GPU. */
void gpu_track_open(struct gpu_track *track, struct session *session, const struct gpu *gpu,
                    uint32_t parent);

/* Writes the GPU's latest reading. */
void gpu_track_write(struct gpu_track *track, struct session *session, const struct gpu *gpu);

/* Ends an open gap. */
void gpu_track_close_gap(struct gpu_track *track, struct session *session, int64_t end_ns);

#endif

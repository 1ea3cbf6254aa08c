/* Joins the runs of a job's ranks into one, aligned by wall clock. */
#ifndef RUNCHART_TRANSFORM_MERGE_MERGE_H
#define RUNCHART_TRANSFORM_MERGE_MERGE_H

#include "model/run.h"

struct merge_input {
    const char *name;      /* for messages: the file's */
    const struct run *run; /* finished */
};

/* Corrects a host's clock: by_ns is added to all of its times. */
struct merge_offset {
    const char *host;
    int64_t by_ns;
};

struct merge_plan {
    const struct merge_input *inputs;
    size_t input_count;
    const struct merge_offset *offsets;
    size_t offset_count;
};

/*
 * Writes the joined run to `out`, whose time 0 is the earliest start. Each input becomes a tree
 * with its own outcome and facts; the trees are in the order of their ranks. A host, disk or GPU
 * that several inputs saw becomes one track, with one input's readings for each stretch of time.
 * A cut or missing rank gives a warning and an incomplete outcome. The inputs may be merged runs.
 */
int merge_runs(const struct merge_plan *plan, struct run_writer *out, struct error *err);

#endif

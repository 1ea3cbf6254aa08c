#include "analyze/figures/gpu_processes.h"

static bool ranks_above(const struct gpu_process_totals *a, const struct gpu_process_totals *b)
{
    if (a->peak_memory_bytes != b->peak_memory_bytes)
        return a->peak_memory_bytes > b->peak_memory_bytes;
    return a->mean_utilization_pct > fmax(b->mean_utilization_pct, -1);
}

static void offer(struct gpu_processes *all, struct gpu_process_totals process)
{
    size_t at = all->count;

    for (; at > 0 && ranks_above(&process, &all->top[at - 1]); at--)
        if (at < TOP_COUNT)
            all->top[at] = all->top[at - 1];
    if (at < TOP_COUNT)
        all->top[at] = process;
    all->count = MIN(all->count + 1, TOP_COUNT);
}

int gpu_processes_compute(const struct run *run, struct gpu_processes *out)
{
    struct curve memory = {0}, utilization = {0};
    int rc = 0;

    out->count = 0;
    if (run_find_track(run, TRACK_GPU, 0) == NO_ID)
        return 0;
    for (uint32_t track = 0; rc == 0 && track < run->tracks.count; track++) {
        uint32_t task = run->tracks.items[track].task;

        if (task == NO_ID)
            continue;
        rc = curve_from_series(run, run_series(run, track, METRIC_GPU_MEMORY), &memory);
        if (rc == 0)
            rc = curve_from_series(run, run_series(run, track, METRIC_GPU_UTILIZATION),
                                   &utilization);
        struct gpu_process_totals process = {task,
                                             known_from_double(curve_whole_stats(&memory).max),
                                             curve_whole_stats(&utilization).mean};

        if (known(process.peak_memory_bytes) || !isnan(process.mean_utilization_pct))
            offer(out, process);
    }
    curve_free(&memory);
    curve_free(&utilization);
    return rc;
}

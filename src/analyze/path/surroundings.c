#include "analyze/path/surroundings.h"

/* A sample of a short task covers only part of its life, so this is a large share. */
#define USUAL_SHARE 0.1

static int read_gpus(const struct path_sources *sources, struct curve *mean)
{
    struct curve activity = {0};
    double count = 0;
    int rc = 0;

    ARRAY_EACH(gpu, sources->gpus) {
        if (rc < 0 || !gpu->is_in_use || gpu->kernel_count > 0 || isnan(gpu->mean_utilization_pct))
            continue;
        rc = gpu_activity(sources->run, gpu, &activity);
        if (rc == 0)
            rc = curve_add(mean, &activity);
        count++;
    }
    curve_scale(mean, 1 / fmax(count, 1));
    curve_free(&activity);
    return rc;
}

static bool add_to(struct map *sums, uint64_t key, int64_t amount)
{
    uint64_t *sum = map_ensure(sums, key, 0);

    if (sum)
        *sum += (uint64_t)MAX(amount, 0);
    return sum != NULL;
}

/* For each kind of short step, the commonest kind of wait, if it covers much of their idle time. */
static int find_usual_waits(struct surroundings *around)
{
    const struct run *run = around->sources->run;
    const struct steps *steps = around->sources->steps;
    struct map blocked = {0}, waited = {0}, most = {0};
    bool ok = true;

    for (uint32_t id = 0; ok && run->waits.count > 0 && id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        if (task_duration_ns(task) <= 3 * around->interval_ns)
            ok = add_to(&blocked, steps->likes[id],
                        task_duration_ns(task) - known_or(task->cpu_ns, 0));
    }
    for (size_t i = 0; ok && i < run->waits.count; i++) {
        const struct thread_wait *wait = &run->waits.items[i];
        uint32_t like = steps->likes[wait->task];
        uint64_t key = map_pair_key(like, wait->kind);
        if (!(wait->flags & WAIT_OF_PROCESS) || !wait_is_external(wait) ||
            task_duration_ns(&run->tasks.items[wait->task]) > 3 * around->interval_ns)
            continue;
        ok = add_to(&waited, key, wait->end_ns - wait->start_ns);
        uint64_t sum_ns = map_get(&waited, key, 0);
        if (ok && sum_ns > map_get(&most, like, 0) &&
            (double)sum_ns >= USUAL_SHARE * (double)map_get(&blocked, like, 0))
            ok = map_put(&most, like, sum_ns) && map_put(&around->usual_waits, like, i);
    }
    map_free(&blocked);
    map_free(&waited);
    map_free(&most);
    return ok ? 0 : -ENOMEM;
}

int surroundings_read(const struct path_sources *sources, struct surroundings *out)
{
    const struct run *run = sources->run;
    uint32_t host = run_find_track(run, TRACK_HOST, 0);

    *out = (struct surroundings){sources, run_interval_ns(run)};
    if (sources->totals->main_kind != TASK_PROCESS)
        return 0;
    if (host != NO_ID && run_find_track(run, TRACK_HOST, host + 1) == NO_ID &&
        curve_outline(run, run_series(run, host, METRIC_HOST_CPU_BUSY), 1 << 16,
                      &out->host_busy_pct) < 0)
        return -ENOMEM;
    return read_gpus(sources, &out->gpu_pct) < 0 ? -ENOMEM : find_usual_waits(out);
}

void surroundings_free(struct surroundings *around)
{
    curve_free(&around->host_busy_pct);
    curve_free(&around->gpu_pct);
    map_free(&around->usual_waits);
}

double surroundings_cores(const struct surroundings *around, int64_t time_ns)
{
    const struct path_sources *sources = around->sources;

    /* The other ranks' work says nothing of this one's. */
    if (sources->timeline->cores_source != TIMELINE_TREE || sources->run->tree_outcomes.count > 1)
        return 0;
    return fmax(curve_value_at(&sources->timeline->cores, time_ns), 0);
}

bool surroundings_crowded(const struct surroundings *around, int64_t time_ns)
{
    return surroundings_cores(around, time_ns) >= 0.9 * around->sources->timeline->core_limit ||
           curve_value_at(&around->host_busy_pct, time_ns) >= 95;
}

double surroundings_gpu_share(const struct surroundings *around, int64_t from_ns, int64_t to_ns)
{
    if (around->gpu_pct.points.count == 0)
        return 0;
    double percent = curve_stats(&around->gpu_pct, from_ns, to_ns).mean;
    return percent >= 50 ? percent / 100 : 0;
}

const struct thread_wait *surroundings_usual_wait(const struct surroundings *around, uint32_t task)
{
    const uint64_t *index = map_find(&around->usual_waits, around->sources->steps->likes[task]);

    return index ? &around->sources->run->waits.items[*index] : NULL;
}

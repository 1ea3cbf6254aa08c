#include "analyze/moment/levels.h"

#include "analyze/figures/timeline.h"

double level_at(const struct run *run, uint32_t track, enum metric metric, int64_t time_ns)
{
    const struct run_series *series = run_series(run, track, metric);
    double value = NAN;
    struct point point;

    if (!series)
        return NAN;
    struct readings_cursor cursor = readings_begin_before(&series->readings, time_ns, NULL);
    while (readings_next(&cursor, &point) && point.time_ns <= time_ns)
        value = point.value;
    return value;
}

static double add_known(double sum, double part)
{
    return isnan(sum) ? part : isnan(part) ? sum : sum + part;
}

void levels_add(struct levels *sum, struct levels part)
{
    sum->cores = add_known(sum->cores, part.cores);
    sum->memory_bytes = add_known(sum->memory_bytes, part.memory_bytes);
    sum->gpu_pct = fmax(sum->gpu_pct, part.gpu_pct);
    sum->gpu_memory_bytes = add_known(sum->gpu_memory_bytes, part.gpu_memory_bytes);
}

struct level_window level_window_before(const struct history *history, int64_t time_ns,
                                        int64_t length_ns)
{
    const struct run *run = history->run;
    int64_t sampled_ns = UNKNOWN;

    ARRAY_EACH(tree, &history->trees) {
        const struct run_series *cpu = run_series(run, *tree, METRIC_CPU_TIME);
        if (cpu && cpu->readings.count > 0)
            sampled_ns = MAX(sampled_ns, readings_last_ns(&cpu->readings));
    }
    time_ns = MIN(time_ns, known_or(sampled_ns, time_ns));
    length_ns = MAX(length_ns, run_interval_ns(run));
    return (struct level_window){MAX(time_ns - length_ns, run->outcome.start_ns), time_ns};
}

static double cores_of(const struct run *run, uint32_t track, enum metric metric,
                       struct level_window window)
{
    const struct run_series *cpu = run_series(run, track, metric);

    if (!cpu || cpu->readings.count == 0 || window.to_ns <= window.from_ns)
        return NAN;
    /* A process's total is written only when it has risen. */
    if (run->tracks.items[track].task != NO_ID &&
        readings_last_ns(&cpu->readings) <= window.from_ns)
        return 0;
    return counter_rise(run, cpu, window.from_ns, window.to_ns) /
           time_between_ns(window.from_ns, window.to_ns);
}

static struct levels levels_of_track(const struct run *run, uint32_t track,
                                     struct level_window window)
{
    double memory_bytes = level_at(run, track, METRIC_MEMORY, window.to_ns);

    return (struct levels){
        cores_of(run, track, METRIC_CPU_TIME, window),
        isnan(memory_bytes) ? level_at(run, track, METRIC_RSS, window.to_ns) : memory_bytes,
        level_at(run, track, METRIC_GPU_UTILIZATION, window.to_ns),
        level_at(run, track, METRIC_GPU_MEMORY, window.to_ns),
    };
}

struct levels levels_of_task(const struct run *run, uint32_t task, struct level_window window)
{
    uint32_t track = run_task_track(run, task);

    window.from_ns = MAX(window.from_ns, run->tasks.items[task].start_ns);
    return track == NO_ID ? LEVELS_UNKNOWN : levels_of_track(run, track, window);
}

double level_of_core_wait(const struct run *run, uint32_t task, struct level_window window)
{
    window.from_ns = MAX(window.from_ns, run->tasks.items[task].start_ns);
    return cores_of(run, run_task_track(run, task), METRIC_CPU_WAIT, window);
}

static struct levels levels_of_hosts(const struct history *history, int64_t time_ns)
{
    const struct run *run = history->run;
    struct levels sum = LEVELS_UNKNOWN;

    ARRAY_EACH(host, &history->hosts) {
        double busy = level_at(run, *host, METRIC_HOST_CPU_BUSY, time_ns) / 100;
        levels_add(&sum, (struct levels){busy * run_fact_number(run, *host, FACT_CPUS),
                                         level_at(run, *host, METRIC_HOST_MEMORY_USED, time_ns),
                                         NAN, NAN});
    }
    return sum;
}

/* A recording has every GPU of the machine. If the run was seen on some, the rest are others'. */
static void take_gpus(const struct history *history, struct level_window window,
                      struct levels *levels)
{
    const struct run *run = history->run;
    double percent = NAN, memory_bytes = NAN, count = 0;
    bool any_in_use = false;

    ARRAY_EACH(gpu, &history->gpus)
        any_in_use |= run_fact(run, *gpu, FACT_GPU_IN_USE) != NULL;
    ARRAY_EACH(gpu, &history->gpus) {
        if (any_in_use && !run_fact(run, *gpu, FACT_GPU_IN_USE))
            continue;
        struct levels part = levels_of_track(run, *gpu, window);
        percent = add_known(percent, part.gpu_pct);
        memory_bytes = add_known(memory_bytes, part.gpu_memory_bytes);
        count += !isnan(part.gpu_pct);
    }
    levels->gpu_pct = percent / count;
    levels->gpu_memory_bytes = memory_bytes;
}

struct levels levels_of_run(const struct history *history, struct level_window window)
{
    struct levels levels =
        history->trees.count > 0 ? LEVELS_UNKNOWN : levels_of_hosts(history, window.to_ns);

    ARRAY_EACH(tree, &history->trees)
        levels_add(&levels, levels_of_track(history->run, *tree, window));
    take_gpus(history, window, &levels);
    return levels;
}

double levels_core_limit(const struct history *history)
{
    double allowed = NAN, present = NAN;

    ARRAY_EACH(tree, &history->trees)
        allowed = add_known(allowed, run_fact_number(history->run, *tree, FACT_CPU_LIMIT));
    ARRAY_EACH(host, &history->hosts)
        present = add_known(present, run_fact_number(history->run, *host, FACT_CPUS));
    return fmin(allowed, present);
}

/* `gpu-idle` by readings: a GPU that the run uses stood still, and what the CPU did meanwhile. */
#include "analyze/findings/python_time.h"
#include "analyze/findings/rules.h"

/* The stretches in which a GPU was idle, in order. Each one's weight is the idle time before it. */
struct stalls {
    interval_array list;
    int64_t total_ns;
    struct interval longest;
};

/*
 * A logger is started before its job and stopped after it. So without the job's processes, the job
 * begins with the GPU's first work, and ends with its last if it then gave its memory back.
 */
static int find_job(const struct evidence *evidence, const struct gpu_totals *gpu,
                    const struct curve *activity, struct interval *job)
{
    const struct run *run = evidence->run;
    const struct point *first = NULL, *last = NULL;
    struct curve memory = {0};

    *job = (struct interval){run->outcome.start_ns, run->outcome.end_ns};
    if (evidence->timeline->cores_source == TIMELINE_TREE || run_fact(run, NO_ID, FACT_CAPTURE))
        return 0;
    ARRAY_EACH(point, &activity->points) {
        last = point->value >= GPU_IDLE_BELOW_PCT ? point : last;
        first = first ? first : last;
    }
    if (!last)
        return 0;
    int rc = curve_from_series(run, run_series(run, gpu->track, METRIC_GPU_MEMORY), &memory);

    job->start_ns = MAX(job->start_ns, first->time_ns);
    if (memory.points.count > 0 && memory.points.items[memory.points.count - 1].value <
                                       known_to_double(gpu->peak_memory_bytes) / 2)
        job->end_ns = MIN(job->end_ns, last->time_ns);
    curve_free(&memory);
    return rc;
}

static int find_stalls(const struct evidence *evidence, const struct gpu_totals *gpu,
                       struct stalls *stalls)
{
    struct curve activity = {0};
    struct interval job = {0};
    int rc = gpu_activity(evidence->run, gpu, &activity);

    if (rc == 0)
        rc = find_job(evidence, gpu, &activity, &job);
    for (size_t i = 0; rc == 0 && i + 1 < activity.points.count; i++) {
        const struct point *step = &activity.points.items[i];
        struct interval stall = {MAX(step[0].time_ns, job.start_ns),
                                 MIN(step[1].time_ns, job.end_ns), (double)stalls->total_ns};
        if (!(step->value < GPU_IDLE_BELOW_PCT) || stall.end_ns <= stall.start_ns)
            continue;
        stalls->total_ns += stall.end_ns - stall.start_ns;
        if (stalls->list.count > 0 &&
            stalls->list.items[stalls->list.count - 1].end_ns == stall.start_ns)
            stalls->list.items[stalls->list.count - 1].end_ns = stall.end_ns;
        else if (!ARRAY_PUSH(&stalls->list, stall))
            rc = -ENOMEM;
    }
    ARRAY_EACH(stall, &stalls->list)
        if (stall->end_ns - stall->start_ns > stalls->longest.end_ns - stalls->longest.start_ns)
            stalls->longest = *stall;
    curve_free(&activity);
    return rc;
}

static double stalled_before(const struct stalls *stalls, int64_t time_ns)
{
    size_t low = 0, high = stalls->list.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stalls->list.items[middle].start_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return 0;
    const struct interval *stall = &stalls->list.items[low - 1];
    return stall->weight + (double)(MIN(time_ns, stall->end_ns) - stall->start_ns);
}

static double stalled_between(const struct stalls *stalls, int64_t from_ns, int64_t to_ns)
{
    return stalled_before(stalls, to_ns) - stalled_before(stalls, from_ns);
}

/* The integral of a curve over the stalls, in nanoseconds. */
static double stalled_area(const struct stalls *stalls, const struct curve *curve)
{
    double area = 0;

    for (size_t i = 0; i + 1 < curve->points.count; i++) {
        const struct point *step = &curve->points.items[i];
        if (step->value > 0)
            area += step->value * stalled_between(stalls, step[0].time_ns, step[1].time_ns);
    }
    return area;
}

/* What the tasks of one name did during the stalls. */
struct program_load {
    double alive_ns, cpu_ns;
    int64_t count;
    uint32_t first;
};

typedef ARRAY(struct program_load) program_load_array;

struct during_stalls {
    const struct evidence *evidence;
    const struct stalls *stalls;
    uint32_t host;
    program_load_array programs;
    struct map by_name;
    struct curve scratch;
};

/* Fills `part` for one task; its count is 0 if it has no part. */
static int part_of(struct during_stalls *during, uint32_t id, struct program_load *part)
{
    const struct run *run = during->evidence->run;
    const struct task *task = &run->tasks.items[id];
    uint32_t host = run_enclosing_track(run, task->track, TRACK_HOST);

    *part = (struct program_load){.first = id};
    if (task_is_on_gpu(task) || (task->flags & TASK_NOT_WORK) ||
        (host != during->host && host != NO_ID && during->host != NO_ID))
        return 0;
    part->alive_ns = stalled_between(during->stalls, task->start_ns, task->end_ns);
    if (part->alive_ns <= 0)
        return 0;
    const struct run_series *cpu = run_series(run, run_task_track(run, id), METRIC_CPU_TIME);
    int rc = curve_from_series(run, cpu, &during->scratch);
    part->cpu_ns = cpu ? stalled_area(during->stalls, &during->scratch)
                       : fmax(known_to_double(task->cpu_ns), 0) * part->alive_ns /
                             (double)task_duration_ns(task);
    /* A parent that sleeps is not one of its busy workers, though it has their name. */
    part->count = task->kind != TASK_PROCESS || part->cpu_ns >= part->alive_ns / 10;
    return rc;
}

static int gather(struct during_stalls *during, struct top_tasks *busiest)
{
    const struct run *run = during->evidence->run;

    for (uint32_t id = 0; id < run->tasks.count; id++) {
        struct program_load part;
        if (part_of(during, id, &part) < 0)
            return -ENOMEM;
        if (part.count == 0)
            continue;
        const uint64_t *index = map_ensure(
            &during->by_name, map_pointer_key(run->tasks.items[id].name), during->programs.count);
        if (!index || (*index == during->programs.count &&
                       !ARRAY_PUSH(&during->programs, (struct program_load){.first = id})))
            return -ENOMEM;
        struct program_load *load = &during->programs.items[*index];
        load->alive_ns += part.alive_ns;
        load->cpu_ns += part.cpu_ns;
        load->count++;
        if (run->tasks.items[id].kind == TASK_PROCESS)
            top_tasks_offer(busiest, id, known_from_double(part.cpu_ns));
    }
    return 0;
}

/* Spans nest, so the most telling is the briefest of those that cover much of the idle time. */
static void blame_spans(const struct during_stalls *during, struct finding *finding)
{
    double total_ns = (double)during->stalls->total_ns;
    const struct program_load *best = NULL;

    ARRAY_EACH(load, &during->programs)
        if (load->alive_ns >= 0.4 * total_ns && (!best || load->alive_ns <= best->alive_ns))
            best = load;
    if (!best)
        return;
    finding->gpu_idle.meanwhile = MEANWHILE_SPAN;
    finding->gpu_idle.task = best->first;
    finding->gpu_idle.percent = 100 * fmin(best->alive_ns / total_ns, 1);
    top_tasks_offer(&finding->tasks, best->first, 0);
}

static int blame_waiting(struct during_stalls *during, struct gpu_idle_evidence *out)
{
    int rc = curve_from_tracks(during->evidence->run, TRACK_TREE, METRIC_BLOCKED, &during->scratch);

    if (stalled_area(during->stalls, &during->scratch) >= 0.5 * (double)during->stalls->total_ns)
        out->meanwhile = MEANWHILE_DISK;
    else if (during->evidence->timeline->cores_source == TIMELINE_TREE)
        out->meanwhile = MEANWHILE_NOTHING;
    return rc;
}

static int blame_processes(struct during_stalls *during, struct gpu_idle_evidence *out)
{
    double total_ns = (double)during->stalls->total_ns;
    const struct program_load *best = NULL;
    double all_cpu_ns = 0;

    ARRAY_EACH(load, &during->programs) {
        all_cpu_ns += load->cpu_ns;
        if (!best || load->cpu_ns > best->cpu_ns)
            best = load;
    }
    if (!best || all_cpu_ns < 0.1 * total_ns)
        return blame_waiting(during, out);
    out->meanwhile = MEANWHILE_PROCESSES;
    out->task = best->first;
    out->count = best->count;
    /* Workers that are started anew for each epoch count as many as ran at once. */
    out->at_once = fmax(1, fmin(ceil(best->alive_ns / total_ns - 0.1), (double)best->count));
    out->percent = 100 * best->cpu_ns / best->alive_ns;
    return 0;
}

static int report(const struct evidence *evidence, const struct gpu_totals *gpu,
                  const struct stalls *stalls, finding_array *out)
{
    struct finding finding = {
        FINDING_GPU_IDLE, stalls->longest.start_ns, stalls->longest.end_ns,
        stalls->total_ns, stalls->total_ns,         .gpu_idle = {gpu, (int64_t)stalls->list.count}};
    struct during_stalls during = {evidence, stalls,
                                   run_enclosing_track(evidence->run, gpu->track, TRACK_HOST)};
    int rc = gather(&during, &finding.tasks);

    if (rc == 0 && evidence->totals->main_kind == TASK_PROCESS)
        rc = blame_processes(&during, &finding.gpu_idle);
    else if (rc == 0)
        blame_spans(&during, &finding);
    if (rc == 0)
        rc = name_line_of_idle_gpu(evidence, &stalls->list, &finding);
    if (rc == 0)
        rc = findings_add(out, finding);
    ARRAY_FREE(&during.programs);
    map_free(&during.by_name);
    curve_free(&during.scratch);
    return rc;
}

static bool matters(const struct evidence *evidence, const struct stalls *stalls)
{
    double share = (double)stalls->total_ns / (double)MAX(evidence->totals->duration_ns, 1);

    if (worth_naming(evidence, stalls->longest.end_ns - stalls->longest.start_ns))
        return true;
    return share >= 0.15 && worth_naming(evidence, stalls->total_ns);
}

/* Beside a recorded command, light load is more likely a desktop's than the command's. */
static bool did_work(const struct evidence *evidence, const struct gpu_totals *gpu)
{
    double telling_pct = evidence->timeline->cores_source == TIMELINE_TREE ? 50 : 20;

    return gpu->max_utilization_pct >= telling_pct || gpu->is_in_use;
}

int find_gpu_idle(const struct evidence *evidence, finding_array *out)
{
    struct top_tasks idlest = {0}; /* by place in the list of GPUs */
    int rc = 0;

    /* Explaining reads every task, so first choose the GPUs to explain. */
    for (uint32_t i = 0; rc == 0 && i < evidence->gpus->count; i++) {
        const struct gpu_totals *gpu = &evidence->gpus->items[i];
        struct stalls stalls = {0};
        if (gpu->may_be_used && gpu->work.count == 0 && did_work(evidence, gpu))
            rc = find_stalls(evidence, gpu, &stalls);
        if (matters(evidence, &stalls))
            top_tasks_offer(&idlest, i, stalls.total_ns);
        ARRAY_FREE(&stalls.list);
    }
    for (size_t i = 0; rc == 0 && i < MIN(idlest.count, MOST_GPU_FINDINGS); i++) {
        const struct gpu_totals *gpu = &evidence->gpus->items[idlest.ids[i]];
        struct stalls stalls = {0};
        rc = find_stalls(evidence, gpu, &stalls);
        if (rc == 0)
            rc = report(evidence, gpu, &stalls, out);
        ARRAY_FREE(&stalls.list);
    }
    return rc;
}

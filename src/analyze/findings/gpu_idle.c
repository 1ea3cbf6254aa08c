/* `gpu-idle`: a GPU that the run uses stood still, and what the CPU side did meanwhile. */
#include "analyze/findings/rules.h"

/* The stretches in which a GPU was idle, in order. Each one's weight is the idle time before it. */
struct stalls {
    interval_array list;
    int64_t total_ns;
    struct interval longest;
};

static int find_stalls(const struct run *run, uint32_t gpu, struct stalls *stalls)
{
    struct curve activity = {0};
    int rc = gpu_activity(run, gpu, &activity);

    for (size_t i = 0; rc == 0 && i + 1 < activity.points.count; i++) {
        const struct point *step = &activity.points.items[i];
        struct interval stall = {MAX(step[0].time_ns, run->outcome.start_ns),
                                 MIN(step[1].time_ns, run->outcome.end_ns),
                                 (double)stalls->total_ns};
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
struct actor {
    double alive_ns, cpu_ns;
    int64_t count;
    uint32_t first;
};

typedef ARRAY(struct actor) actor_array;

struct cast {
    const struct evidence *evidence;
    const struct stalls *stalls;
    uint32_t host;
    actor_array actors;
    struct map by_name;
    struct curve scratch;
};

/* Fills `part` for one task; its count is 0 if it has no part. */
static int part_of(struct cast *cast, uint32_t id, struct actor *part)
{
    const struct run *run = cast->evidence->run;
    const struct task *task = &run->tasks.items[id];
    uint32_t host = run_enclosing_track(run, task->track, TRACK_HOST);

    *part = (struct actor){stalled_between(cast->stalls, task->start_ns, task->end_ns), 0, 0, id};
    if (part->alive_ns <= 0 || task_is_on_gpu(task) || (task->flags & TASK_NOT_WORK) ||
        (host != cast->host && host != NO_ID && cast->host != NO_ID))
        return 0;
    const struct run_series *cpu = run_series(run, run_task_track(run, id), METRIC_CPU_TIME);
    int rc = curve_from_series(run, cpu, &cast->scratch);
    part->cpu_ns = cpu ? stalled_area(cast->stalls, &cast->scratch)
                       : fmax(known_to_double(task->cpu_ns), 0) * part->alive_ns /
                             (double)task_duration_ns(task);
    /* A parent that sleeps is not one of its busy workers, though it has their name. */
    part->count = task->kind != TASK_PROCESS || part->cpu_ns >= part->alive_ns / 10;
    return rc;
}

static int gather(struct cast *cast, struct top_tasks *busiest)
{
    const struct run *run = cast->evidence->run;

    for (uint32_t id = 0; id < run->tasks.count; id++) {
        struct actor part;
        if (part_of(cast, id, &part) < 0)
            return -ENOMEM;
        if (part.count == 0)
            continue;
        const uint64_t *index = map_ensure(
            &cast->by_name, map_pointer_key(run->tasks.items[id].name), cast->actors.count);
        if (!index || (*index == cast->actors.count &&
                       !ARRAY_PUSH(&cast->actors, (struct actor){.first = id})))
            return -ENOMEM;
        struct actor *actor = &cast->actors.items[*index];
        actor->alive_ns += part.alive_ns;
        actor->cpu_ns += part.cpu_ns;
        actor->count++;
        if (run->tasks.items[id].kind == TASK_PROCESS)
            top_tasks_offer(busiest, id, known_from_double(part.cpu_ns));
    }
    return 0;
}

/* Spans nest, so the most telling is the briefest of those that cover much of the idle time. */
static void say_spans(struct buffer *text, const struct cast *cast, struct finding *finding)
{
    double total_ns = (double)cast->stalls->total_ns;
    const struct actor *best = NULL;

    ARRAY_EACH(actor, &cast->actors)
        if (actor->alive_ns >= 0.4 * total_ns && (!best || actor->alive_ns <= best->alive_ns))
            best = actor;
    if (!best)
        return;
    buffer_printf(text, ", %.0f%% of it during `%s`", 100 * fmin(best->alive_ns / total_ns, 1),
                  cast->evidence->run->tasks.items[best->first].name);
    top_tasks_offer(&finding->tasks, best->first, 0);
}

static int say_sleepers(struct buffer *text, struct cast *cast)
{
    int rc = curve_from_tracks(cast->evidence->run, TRACK_TREE, METRIC_BLOCKED, &cast->scratch);

    if (stalled_area(cast->stalls, &cast->scratch) >= 0.5 * (double)cast->stalls->total_ns)
        buffer_puts(text, ", while the processes waited on a disk");
    else if (cast->evidence->timeline->cores_source == TIMELINE_TREE)
        buffer_puts(text, ", while the processes used almost no CPU either");
    return rc;
}

static int say_processes(struct buffer *text, struct cast *cast)
{
    double total_ns = (double)cast->stalls->total_ns;
    const struct actor *best = NULL;
    double all_cpu_ns = 0;

    ARRAY_EACH(actor, &cast->actors) {
        all_cpu_ns += actor->cpu_ns;
        if (!best || actor->cpu_ns > best->cpu_ns)
            best = actor;
    }
    if (!best || all_cpu_ns < 0.1 * total_ns)
        return say_sleepers(text, cast);
    const char *name = cast->evidence->run->tasks.items[best->first].name;
    /* Workers that are started anew for each epoch count as many as ran at once. */
    double at_once = fmax(1, fmin(ceil(best->alive_ns / total_ns - 0.1), (double)best->count));
    double percent = 100 * best->cpu_ns / best->alive_ns;
    buffer_puts(text, ", while ");
    if (best->count == 1) {
        say_task(text, cast->evidence, best->first);
        buffer_printf(text, " was at %.0f%% CPU", percent);
    } else if (at_once == 1) {
        buffer_printf(text, "one `%s` process at a time was at %.0f%% CPU", name, percent);
    } else {
        buffer_printf(text, "%.0f `%s` processes were each at %.0f%% CPU", at_once, name, percent);
    }
    return 0;
}

static int report(const struct evidence *evidence, const struct gpu_totals *gpu,
                  const struct stalls *stalls, finding_array *out)
{
    struct finding finding = {FINDING_GPU_IDLE, stalls->longest.start_ns, stalls->longest.end_ns,
                              stalls->total_ns};
    struct cast cast = {evidence, stalls,
                        run_enclosing_track(evidence->run, gpu->track, TRACK_HOST)};
    struct buffer text = {0};
    int rc = gather(&cast, &finding.tasks);

    say_gpu(&text, evidence, gpu);
    buffer_puts(&text, " idle for ");
    say_length(&text, evidence, stalls->total_ns);
    if (rc == 0 && evidence->totals->main_kind == TASK_PROCESS)
        rc = say_processes(&text, &cast);
    else if (rc == 0)
        say_spans(&text, &cast, &finding);
    if (stalls->list.count > 1)
        buffer_printf(&text, "; the longest of %s stretches lasted %s",
                      units_count((int64_t)stalls->list.count).text,
                      units_duration(finding.end_ns - finding.start_ns).text);
    buffer_putc(&text, '.');
    if (rc == 0)
        rc = findings_add(out, finding, &text);
    buffer_free(&text);
    ARRAY_FREE(&cast.actors);
    map_free(&cast.by_name);
    curve_free(&cast.scratch);
    return rc;
}

static bool matters(const struct evidence *evidence, const struct gpu_totals *gpu,
                    const struct stalls *stalls)
{
    double share = (double)stalls->total_ns / (double)MAX(evidence->totals->duration_ns, 1);

    if (worth_naming(evidence, stalls->longest.end_ns - stalls->longest.start_ns))
        return true;
    /* A trace covers only a few steps of a job, but has every kernel in them. */
    if (gpu->kernel_count > 0)
        return share >= 0.25 && stalls->total_ns >= 100 * NS_PER_MS;
    return share >= 0.15 && worth_naming(evidence, stalls->total_ns);
}

/* Beside a recorded command, light load is more likely a desktop's than the command's. */
static bool did_work(const struct evidence *evidence, const struct gpu_totals *gpu)
{
    double telling_pct = evidence->timeline->cores_source == TIMELINE_TREE ? 50 : 20;

    return gpu->kernel_count > 0 || gpu->max_utilization_pct >= telling_pct || gpu->is_in_use;
}

int find_gpu_idle(const struct evidence *evidence, finding_array *out)
{
    struct top_tasks idlest = {0}; /* by place in the list of GPUs */
    int rc = 0;

    /* Explaining reads every task, so first choose the GPUs to explain. */
    for (uint32_t i = 0; rc == 0 && i < evidence->gpus->count; i++) {
        const struct gpu_totals *gpu = &evidence->gpus->items[i];
        struct stalls stalls = {0};
        if (gpu->may_be_used && did_work(evidence, gpu))
            rc = find_stalls(evidence->run, gpu->track, &stalls);
        if (matters(evidence, gpu, &stalls))
            top_tasks_offer(&idlest, i, stalls.total_ns);
        ARRAY_FREE(&stalls.list);
    }
    for (size_t i = 0; rc == 0 && i < MIN(idlest.count, MOST_GPU_FINDINGS); i++) {
        const struct gpu_totals *gpu = &evidence->gpus->items[idlest.ids[i]];
        struct stalls stalls = {0};
        rc = find_stalls(evidence->run, gpu->track, &stalls);
        if (rc == 0)
            rc = report(evidence, gpu, &stalls, out);
        ARRAY_FREE(&stalls.list);
    }
    return rc;
}

/* `serial` and `idle`: finds who was at work in a stretch, or who was waiting. */
#include "analyze/findings/stretch.h"

#include "analyze/figures/profile.h"

/* Each task's part in a stretch: its CPU time, or where that is not measured, the time itself. */
static double part_of(const struct evidence *evidence, uint32_t id, const struct finding *finding)
{
    const struct task *task = &evidence->run->tasks.items[id];
    int64_t overlap_ns = task_overlap_ns(task, finding->start_ns, finding->end_ns);

    if (overlap_ns == 0 || (task->flags & TASK_NOT_WORK) || task_is_on_gpu(task))
        return 0;
    double cpu_ns = task_cpu_between(evidence->run, id, finding->start_ns, finding->end_ns);
    if (evidence->timeline->cores_source == TIMELINE_TASKS ||
        (task->kind != TASK_PROCESS && isnan(cpu_ns)))
        return (double)overlap_ns;
    return fmax(cpu_ns, 0);
}

/* The innermost task of those that last for most of the stretch, or NO_ID. */
static uint32_t innermost_throughout(const struct run *run, const struct finding *finding)
{
    int64_t most_ns = (finding->end_ns - finding->start_ns) / 10 * 7;
    uint32_t best = NO_ID;

    for (uint32_t id = 0; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        if (task_overlap_ns(task, finding->start_ns, finding->end_ns) >= most_ns &&
            !task_is_on_gpu(task) && !(task->flags & TASK_NOT_WORK) &&
            (best == NO_ID || task_duration_ns(task) <= task_duration_ns(&run->tasks.items[best])))
            best = id;
    }
    return best;
}

struct branch {
    double part;   /* of the task and its descendants */
    int64_t count; /* of those that have a part */
};

/* Names the tasks that did most of the work, or else their nearest common ancestor. */
static void choose_workers(const struct evidence *evidence, struct finding *finding,
                           const struct branch *branches, struct branch all)
{
    const struct top_tasks *top = &finding->tasks;
    double first = (double)top->values[0], second = top->count > 1 ? (double)top->values[1] : 0;
    uint32_t ancestor = (uint32_t)evidence->run->tasks.count;

    if (first + second >= 0.7 * all.part) {
        finding->serial.workers = first >= 0.7 * all.part ? WORKERS_ONE : WORKERS_TWO;
        return;
    }
    while (ancestor-- > 0 && branches[ancestor].part < 0.8 * all.part)
        continue;
    finding->serial.workers = WORKERS_MANY;
    finding->serial.count = ancestor == NO_ID ? all.count : branches[ancestor].count;
    finding->serial.ancestor = ancestor;
    finding->serial.leader = top->ids[0];
    if (ancestor != NO_ID)
        finding_put_first(finding, ancestor);
}

static int find_workers(const struct evidence *evidence, struct finding *finding)
{
    const struct run *run = evidence->run;
    struct branch *branches = calloc(run->tasks.count + 1, sizeof(*branches)), all = {0};

    if (!branches)
        return -ENOMEM;
    for (uint32_t id = (uint32_t)run->tasks.count; id-- > 0;) {
        uint32_t parent = run->tasks.items[id].parent;
        bool is_inner_span = run->tasks.items[id].kind == TASK_SPAN && parent != NO_ID;
        double part = is_inner_span ? 0 : part_of(evidence, id, finding);
        struct branch *above = parent == NO_ID ? &all : &branches[parent];
        if (part > 0)
            top_tasks_offer(&finding->tasks, id, known_from_double(part));
        branches[id].part += part;
        branches[id].count += part > 0;
        above->part += branches[id].part;
        above->count += branches[id].count;
    }
    uint32_t span =
        evidence->totals->main_kind == TASK_SPAN ? innermost_throughout(run, finding) : NO_ID;
    if (span != NO_ID) {
        finding_put_first(finding, span);
        finding->serial.workers = WORKERS_ONE;
    } else if (finding->tasks.count > 0) {
        choose_workers(evidence, finding, branches, all);
    }
    free(branches);
    return 0;
}

static int find_hottest_function(const struct run *run, struct finding *finding)
{
    struct profile profile = {0};
    int rc = profile_functions(run, profile_between(finding->start_ns, finding->end_ns), &profile);

    if (rc == 0 && profile.functions.count > 0 && profile.total.count >= 10 &&
        profile.total.weight > 0) {
        finding->serial.hottest_function = profile.functions.items[0].name;
        finding->serial.hottest_pct =
            profile_percent(profile.functions.items[0].self, profile.total);
    }
    profile_free(&profile);
    return rc;
}

/* A single build step may well keep every core busy. */
static bool is_parallel_inside(const struct evidence *evidence, const struct finding *finding)
{
    if (evidence->timeline->cores_source != TIMELINE_TASKS || finding->tasks.count == 0)
        return false;
    const struct task *task = &evidence->run->tasks.items[finding->tasks.ids[0]];
    return known_to_double(task->cpu_ns) > 1.5 * (double)task_duration_ns(task);
}

/* The cores that the stretch's worker used just before it, over half as long; or NaN. */
static double cores_before(const struct run *run, const struct finding *finding)
{
    uint32_t id = finding_task(finding);
    int64_t from_ns = MAX(run->tasks.items[id].start_ns, finding->start_ns - finding->cost_ns / 2);

    if (finding->start_ns - from_ns < 300 * NS_PER_MS)
        return NAN;
    return task_cpu_between(run, id, from_ns, finding->start_ns) /
           (double)(finding->start_ns - from_ns);
}

int explain_serial(const struct evidence *evidence, struct finding finding, const struct load *load,
                   finding_array *out)
{
    bool has_limit = !isnan(scaling_own_cores(evidence->timeline));

    finding.serial = (struct serial_evidence){load->cores};
    finding.saving_ns =
        has_limit ? saving_on_free_cores(evidence, finding.cost_ns, 1) : finding.cost_ns;
    int rc = find_workers(evidence, &finding);
    if (rc == 0)
        rc = find_hottest_function(evidence->run, &finding);
    if (rc < 0 || is_parallel_inside(evidence, &finding))
        return rc;
    finding.serial.cores_before = NAN;
    if (finding.serial.workers == WORKERS_ONE) {
        finding.serial.cores_before = cores_before(evidence->run, &finding);
        explain_last_worker(evidence, &finding);
    }
    return findings_add(out, finding);
}

/* Offers each process with the time for which it was seen in an uninterruptible wait. */
static int involve_blocked(const struct run *run, struct finding *finding)
{
    struct curve states = {0};
    int rc = 0;

    ARRAY_EACH(series, &run->series) {
        uint32_t id = run->tracks.items[series->about.track].task;
        if (rc < 0 || series->about.metric != METRIC_STATE || id == NO_ID ||
            task_overlap_ns(&run->tasks.items[id], finding->start_ns, finding->end_ns) == 0)
            continue;
        rc = curve_from_series(run, series, &states);
        ARRAY_EACH(point, &states.points)
            point->value = point->value == 'D';
        double blocked_s = curve_stats(&states, finding->start_ns, finding->end_ns).area;
        if (blocked_s > 0)
            top_tasks_offer(&finding->tasks, id, known_from_double(blocked_s * 1e9));
    }
    curve_free(&states);
    return rc;
}

static int find_waiters(const struct evidence *evidence, struct finding *finding,
                        const struct load *load)
{
    if (load_waits_for_disk(load))
        finding->idle.disk = DISK_WAITED_FOR;
    else if (load->blocked < 0.1 || (isnan(load->blocked) && load->iowait_cores < 0.1))
        finding->idle.disk = DISK_NOT_WAITED_FOR;
    if (finding->idle.disk == DISK_WAITED_FOR && involve_blocked(evidence->run, finding) < 0)
        return -ENOMEM;
    if (finding->tasks.count == 0 &&
        (!evidence->timeline->is_machine || evidence->totals->main_kind == TASK_BUILD_STEP)) {
        uint32_t waiter = innermost_throughout(evidence->run, finding);
        if (waiter != NO_ID)
            finding_put_first(finding, waiter);
    }
    return 0;
}

int explain_idle(const struct evidence *evidence, struct finding finding, const struct load *load,
                 finding_array *out)
{
    bool counts_tasks = evidence->timeline->cores_source == TIMELINE_TASKS;

    finding.idle = (struct idle_evidence){load->cores};
    finding.saving_ns = finding.cost_ns;
    int rc = counts_tasks ? 0 : find_waiters(evidence, &finding, load);
    return rc < 0 ? rc : findings_add(out, finding);
}

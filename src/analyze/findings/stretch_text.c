/* `serial` and `idle`: says who was at work in a stretch, or who was waiting. */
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

static void put_first(struct finding *finding, uint32_t id)
{
    struct top_tasks others = finding->tasks;

    finding->tasks.count = 0;
    top_tasks_offer(&finding->tasks, id, INT64_MAX);
    for (size_t i = 0; i < others.count; i++)
        if (others.ids[i] != id)
            top_tasks_offer(&finding->tasks, others.ids[i], others.values[i]);
}

struct family {
    double part;   /* of the task and its descendants */
    int64_t count; /* of those that have a part */
};

static void say_pair(struct buffer *text, const struct evidence *evidence, const uint32_t ids[2])
{
    const struct task *tasks = evidence->run->tasks.items;
    bool are_alike =
        tasks[ids[0]].name == tasks[ids[1]].name && tasks[ids[0]].argv == tasks[ids[1]].argv;

    buffer_puts(text, are_alike ? ", mostly in two runs of " : ", mostly in ");
    say_task(text, evidence, ids[0]);
    if (!are_alike) {
        buffer_puts(text, " and ");
        say_task(text, evidence, ids[1]);
    }
}

/* Names the tasks that did most of the work, or else their nearest common ancestor. */
static void say_workers(struct buffer *text, const struct evidence *evidence,
                        struct finding *finding, const struct family *families, struct family all)
{
    const struct top_tasks *top = &finding->tasks;
    double first = (double)top->values[0], second = top->count > 1 ? (double)top->values[1] : 0;
    uint32_t ancestor = (uint32_t)evidence->run->tasks.count;

    if (first >= 0.7 * all.part) {
        buffer_puts(text, ", in ");
        say_task(text, evidence, top->ids[0]);
        return;
    }
    if (first + second >= 0.7 * all.part) {
        say_pair(text, evidence, top->ids);
        return;
    }
    while (ancestor-- > 0 && families[ancestor].part < 0.8 * all.part)
        continue;
    buffer_printf(text, ", in %s %s",
                  units_count(ancestor == NO_ID ? all.count : families[ancestor].count).text,
                  evidence->totals->main_kind == TASK_PROCESS ? "processes" : "tasks");
    if (ancestor != NO_ID) {
        buffer_puts(text, " under ");
        say_task(text, evidence, ancestor);
    }
    if (ancestor != top->ids[0]) {
        buffer_puts(text, ", led by ");
        say_task(text, evidence, top->ids[0]);
    }
    if (ancestor != NO_ID)
        put_first(finding, ancestor);
}

static int find_workers(struct buffer *text, const struct evidence *evidence,
                        struct finding *finding)
{
    const struct run *run = evidence->run;
    struct family *families = calloc(run->tasks.count + 1, sizeof(*families)), all = {0};

    if (!families)
        return -ENOMEM;
    for (uint32_t id = (uint32_t)run->tasks.count; id-- > 0;) {
        uint32_t parent = run->tasks.items[id].parent;
        bool is_inner_span = run->tasks.items[id].kind == TASK_SPAN && parent != NO_ID;
        double part = is_inner_span ? 0 : part_of(evidence, id, finding);
        struct family *above = parent == NO_ID ? &all : &families[parent];
        if (part > 0)
            top_tasks_offer(&finding->tasks, id, known_from_double(part));
        families[id].part += part;
        families[id].count += part > 0;
        above->part += families[id].part;
        above->count += families[id].count;
    }
    uint32_t span =
        evidence->totals->main_kind == TASK_SPAN ? innermost_throughout(run, finding) : NO_ID;
    if (span != NO_ID) {
        put_first(finding, span);
        buffer_puts(text, ", in ");
        say_task(text, evidence, span);
    } else if (finding->tasks.count > 0) {
        say_workers(text, evidence, finding, families, all);
    }
    free(families);
    return 0;
}

static int say_hottest_function(struct buffer *text, const struct run *run,
                                const struct finding *finding)
{
    struct profile profile = {0};
    int rc = profile_functions(run, profile_between(finding->start_ns, finding->end_ns), &profile);

    if (rc == 0 && profile.functions.count > 0 && profile.total.count >= 10 &&
        profile.total.weight > 0)
        buffer_printf(text, "; the hottest function is `%s` (%.0f%% of the samples)",
                      profile.functions.items[0].name,
                      profile_percent(profile.functions.items[0].self, profile.total));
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

int explain_serial(const struct evidence *evidence, struct finding finding, const struct load *load,
                   finding_array *out)
{
    const struct timeline *timeline = evidence->timeline;
    struct buffer text = {0};

    say_length(&text, evidence, finding.cost_ns);
    if (timeline->cores_source == TIMELINE_TASKS)
        buffer_printf(&text, " with one %s at a time, where up to %s ran at once",
                      evidence->totals->main_kind == TASK_SPAN ? "thread" : "task",
                      units_number(curve_whole_stats(&timeline->cores).max).text);
    else if (load->cores < 0.5)
        buffer_puts(&text, " with one process at a time");
    else if (isnan(timeline->core_limit))
        buffer_puts(&text, " on one core");
    else
        buffer_printf(&text, " on one of %s cores", units_number(timeline->core_limit).text);
    int rc = find_workers(&text, evidence, &finding);
    if (rc == 0)
        rc = say_hottest_function(&text, evidence->run, &finding);
    buffer_putc(&text, '.');
    if (rc == 0 && !is_parallel_inside(evidence, &finding))
        rc = findings_add(out, finding, &text);
    buffer_free(&text);
    return rc;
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

static int say_waiters(struct buffer *text, const struct evidence *evidence,
                       struct finding *finding, const struct load *load)
{
    bool on_disk = load_waits_for_disk(load);

    if (on_disk && involve_blocked(evidence->run, finding) < 0)
        return -ENOMEM;
    if (finding->tasks.count == 0 &&
        (!evidence->timeline->is_machine || evidence->totals->main_kind == TASK_BUILD_STEP)) {
        uint32_t waiter = innermost_throughout(evidence->run, finding);
        if (waiter != NO_ID)
            put_first(finding, waiter);
    }
    if (finding->tasks.count > 0) {
        buffer_puts(text, ", while ");
        say_task(text, evidence, finding->tasks.ids[0]);
        buffer_puts(text, " waited");
    } else if (on_disk) {
        buffer_puts(text, ", waiting");
    }
    if (on_disk)
        buffer_puts(text, " on a disk");
    else if (load->blocked < 0.1 || (isnan(load->blocked) && load->iowait_cores < 0.1))
        buffer_puts(text, finding->tasks.count > 0 ? ", though not for a disk"
                                                   : ", and nothing waited for a disk");
    return 0;
}

int explain_idle(const struct evidence *evidence, struct finding finding, const struct load *load,
                 finding_array *out)
{
    bool counts_tasks = evidence->timeline->cores_source == TIMELINE_TASKS;
    struct buffer text = {0};

    say_length(&text, evidence, finding.cost_ns);
    buffer_printf(&text, " with %s%s", load->cores >= 0.02 ? "almost " : "",
                  !counts_tasks                              ? "nothing running"
                  : evidence->totals->main_kind == TASK_SPAN ? "no traced work"
                                                             : "no task running");
    int rc = counts_tasks ? 0 : say_waiters(&text, evidence, &finding, load);
    buffer_putc(&text, '.');
    if (rc == 0)
        rc = findings_add(out, finding, &text);
    buffer_free(&text);
    return rc;
}

/* `long-step`: in a build's log, one step that is far longer than the others holds the path. */
#include "analyze/findings/rules.h"

#define LEAST_SHARE 0.25

static bool key_of_task(const struct path_segment *segment, const void *context UNUSED,
                        uint64_t *key)
{
    *key = segment->task;
    return segment->task != NO_ID;
}

static bool is_advised(const struct evidence *evidence, const finding_array *findings, uint32_t id)
{
    ARRAY_EACH(finding, findings)
        if (finding_task(finding) == id && worth_advising(evidence, finding))
            return true;
    return false;
}

/* The build's steps apart from one. */
struct other_steps {
    int64_t longest_ns;
    double work_ns, mean_ns;
    double most_at_once; /* with that one */
};

static int measure_others(const struct run *run, const struct task *step, struct other_steps *out)
{
    interval_array steps = {0};
    struct curve running = {0};
    bool fits = true;

    *out = (struct other_steps){0};
    ARRAY_EACH(task, &run->tasks) {
        if (task->kind != TASK_BUILD_STEP || (task->flags & TASK_NOT_WORK))
            continue;
        fits &= ARRAY_PUSH(&steps, (struct interval){task->start_ns, task->end_ns, 1});
        if (task == step)
            continue;
        out->longest_ns = MAX(out->longest_ns, task_duration_ns(task));
        out->work_ns += (double)task_duration_ns(task);
    }
    out->mean_ns = out->work_ns / ((double)steps.count - 1);
    int rc = fits ? curve_from_intervals(&steps, &running) : -ENOMEM;

    out->most_at_once = curve_whole_stats(&running).max;
    ARRAY_FREE(&steps);
    curve_free(&running);
    return rc;
}

static int examine(const struct evidence *evidence, const struct path_part *part,
                   finding_array *out)
{
    struct finding finding = finding_of_part(FINDING_LONG_STEP, part);
    struct other_steps others;
    int rc = measure_others(evidence->run, &evidence->run->tasks.items[part->key], &others);

    if (rc < 0)
        return rc;
    /* Without the step, the build still needs its other work, and its longest other step. */
    double least_ns = fmax(others.work_ns / others.most_at_once, (double)others.longest_ns);

    finding.saving_ns =
        MIN(finding.cost_ns, evidence->totals->duration_ns - known_from_double(least_ns));
    bool stands_out =
        (double)finding.cost_ns >= 2 * others.mean_ns && finding.saving_ns >= finding.cost_ns / 2;

    return stands_out && worth_advising(evidence, &finding) ? findings_add(out, finding) : 0;
}

int find_long_step(const struct evidence *evidence, finding_array *out)
{
    const struct totals *totals = evidence->totals;
    path_part_array parts = {0};

    if (totals->main_kind != TASK_BUILD_STEP || totals->task_count < 2)
        return 0;
    int rc = path_add_up(evidence->path, evidence->steps, key_of_task, NULL, &parts);
    const struct path_part *part = parts.items;

    if (rc == 0 && parts.count > 0 &&
        evidence->run->tasks.items[part->key].kind == TASK_BUILD_STEP &&
        (double)part->duration_ns >= LEAST_SHARE * (double)totals->duration_ns &&
        !is_advised(evidence, out, (uint32_t)part->key))
        rc = examine(evidence, part, out);
    ARRAY_FREE(&parts);
    return rc;
}

/* `tiny-processes`: the path went to starting very many processes that each did almost nothing. */
#include "analyze/findings/rules.h"

#define TINY_NS (8 * NS_PER_MS)

enum {
    LEAST_TINY_PROCESSES = 300
};

static bool is_tiny(const struct evidence *evidence, uint32_t id)
{
    const struct task *task = &evidence->run->tasks.items[id];

    /* On a crowded machine a tiny process can take long to get its little CPU. */
    return task_duration_ns(task) < TINY_NS ||
           (known(task->cpu_ns) && evidence->subtrees->work_ns[id] < TINY_NS / 2 &&
            task_duration_ns(task) < 4 * TINY_NS);
}

/* A parent's time between two tiny children goes to starting them. */
static bool key_of_tiny(const struct path_segment *segment, const void *context, uint64_t *key)
{
    const struct evidence *evidence = context;

    *key = 0;
    if (segment->task == NO_ID || !segment_is_open(evidence, segment) ||
        (segment->cause > CAUSE_CPU_WAIT && segment->cause != CAUSE_UNKNOWN))
        return false;
    if (is_tiny(evidence, segment->task))
        return true;
    const struct task *task = &evidence->run->tasks.items[segment->task];
    size_t count;
    family_children(evidence->family, segment->task, &count);
    return (path_length_ns(evidence->path, segment) < TINY_NS &&
            count >= LEAST_TINY_PROCESSES / 10 &&
            known_or(task->cpu_ns, 0) / (int64_t)count < TINY_NS / 2) ||
           task_short_children_cpu_ns(task) > task_duration_ns(task) / 2;
}

/* Counts the tiny processes, and finds the commonest kind and the script that started most. */
static int count_tiny(const struct evidence *evidence, struct finding *finding)
{
    const struct run *run = evidence->run;
    struct map counts = {0};
    uint64_t most = 0, count;
    uint32_t commonest = NO_ID;
    bool ok = true;

    for (uint32_t id = 0; ok && id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        if (!is_tiny(evidence, id) || task->start_ns < finding->start_ns ||
            task->start_ns > finding->end_ns)
            continue;
        finding->work.job_count++;
        ok = count_one(&counts, steps_like(evidence->steps, id), &count);
        if (count > most && !(task->flags & TASK_FORKED && most > 0 && count < 4 * most)) {
            most = count;
            commonest = id;
        }
    }
    map_free(&counts);
    finding->step_count = (int64_t)most;
    finding->work.other = commonest;
    while (finding->work.other != NO_ID && is_tiny(evidence, finding->work.other))
        finding->work.other = run->tasks.items[finding->work.other].parent;
    if (commonest != NO_ID)
        finding_put_first(finding, commonest);
    return ok ? 0 : -ENOMEM;
}

int find_tiny_processes(const struct evidence *evidence, finding_array *out)
{
    path_part_array parts = {0};

    if (!has_path_of_processes(evidence) || evidence->run->tasks.count < LEAST_TINY_PROCESSES)
        return 0;
    int rc = path_add_up(evidence->path, evidence->steps, key_of_tiny, evidence, &parts);
    struct finding finding =
        parts.count ? finding_of_part(FINDING_TINY_PROCESSES, parts.items) : (struct finding){0};
    ARRAY_FREE(&parts);
    /* Any build starts some small tools, so they must take a large share to be its trouble. */
    if (rc < 0 || !worth_advising(evidence, &finding) ||
        finding.cost_ns < evidence->totals->duration_ns / 5)
        return rc;
    rc = count_tiny(evidence, &finding);
    if (rc < 0 || finding.work.job_count < LEAST_TINY_PROCESSES)
        return rc;
    explain_part(evidence, key_of_tiny, evidence, 0);
    return findings_add(out, finding);
}

/* `pipeline`: one stage computed while the others waited for it at their pipes. */
#include "analyze/findings/rules.h"

uint32_t find_waiting_stage(const struct evidence *evidence, const struct finding *finding)
{
    const struct run *run = evidence->run;
    uint32_t stage = finding_task(finding), current = NO_ID, longest = NO_ID;
    int64_t sum_ns = 0, longest_ns = finding->tasks.values[0] / 3;

    ARRAY_EACH(wait, &run->waits) {
        if ((wait->kind != WAIT_PIPE_READ && wait->kind != WAIT_PIPE_WRITE) ||
            !(wait->flags & WAIT_OF_PROCESS) || wait->other_task != stage)
            continue;
        /* A parent that only collects its child's output is no stage. */
        if (wait->kind == WAIT_PIPE_READ && task_is_under(run, stage, wait->task))
            continue;
        sum_ns = (wait->task == current ? sum_ns : 0) + wait->end_ns - wait->start_ns;
        current = wait->task;
        if (sum_ns > longest_ns) {
            longest_ns = sum_ns;
            longest = current;
        }
    }
    return longest;
}

static bool key_of_work(const struct path_segment *segment, const void *context, uint64_t *key)
{
    const struct evidence *evidence = context;

    *key = steps_like(evidence->steps, segment->task);
    return segment_is_open_work(evidence, segment);
}

int find_slowest_stage(const struct evidence *evidence, finding_array *out)
{
    path_part_array parts = {0};

    if (evidence->run->waits.count == 0)
        return 0;
    int rc = path_add_up(evidence->path, evidence->steps, key_of_work, evidence, &parts);
    for (size_t i = 0; rc == 0 && i < MIN(parts.count, 2); i++) {
        const struct path_part *part = &parts.items[i];
        struct finding finding = finding_of_part(FINDING_PIPELINE, part);
        const struct task *task = &evidence->run->tasks.items[finding_task(&finding)];
        /* A pool's workers are alike, and wait for each other at the pool's pipes. */
        uint32_t waiter = find_waiting_stage(evidence, &finding);
        if (waiter == NO_ID || (double)task->cpu_ns > 1.15 * (double)task_duration_ns(task) ||
            steps_like(evidence->steps, waiter) == part->key)
            continue;
        double cores = cores_during(evidence, key_of_work, evidence, part->key);
        finding.work = (struct work_evidence){cores, UNKNOWN, 0, waiter};
        finding.saving_ns = saving_on_free_cores(evidence, finding.cost_ns, cores);
        if (!worth_advising(evidence, &finding) || cores > 0.8 * evidence->timeline->core_limit)
            continue;
        explain_part(evidence, key_of_work, evidence, part->key);
        rc = findings_add(out, finding);
    }
    ARRAY_FREE(&parts);
    return rc;
}

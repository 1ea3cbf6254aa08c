/* `killed`: processes that died by a signal, in one finding for each program and cause. */
#include <signal.h>

#include "analyze/findings/rules.h"
#include "analyze/tasks/signals.h"

enum {
    MOST_FINDINGS = 8
};

/* A pool stops its idle workers, and a script the server that it started, as a matter of course. */
static bool was_tidied_away(const struct run *run, const struct task *task)
{
    const struct task *parent = task->parent == NO_ID ? NULL : &run->tasks.items[task->parent];

    return signal_is_request(task->signal) && parent && parent->exit_code == 0 &&
           ((task->flags & TASK_FORKED) || parent->end_ns - task->end_ns < NS_PER_S / 2);
}

static void add_death(struct finding *finding, const struct evidence *evidence, uint32_t id)
{
    const struct task *task = &evidence->run->tasks.items[id];

    if (finding->step_count == 0)
        *finding = (struct finding){FINDING_KILLED, task->start_ns, task->end_ns, 0, UNKNOWN};
    finding->step_count++;
    finding->start_ns = MIN(finding->start_ns, task->start_ns);
    finding->end_ns = MAX(finding->end_ns, task->end_ns);
    /* A crash puts the result of the whole run in doubt. */
    if (!signal_is_request(task->signal) || task->parent == NO_ID)
        finding->cost_ns = evidence->totals->duration_ns;
    top_tasks_offer(&finding->tasks, id, -task->end_ns);
}

int find_killed(const struct evidence *evidence, finding_array *out)
{
    const struct run *run = evidence->run;
    struct map indices = {0};
    size_t first = out->count;
    int rc = 0;

    for (uint32_t id = 0; rc == 0 && id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        if (task->signal == 0 || task->signal == SIGPIPE || was_tidied_away(run, task))
            continue;
        uint64_t cause = task->flags & TASK_OOM_KILLED ? 0 : task->signal;
        const uint64_t *index =
            map_ensure(&indices, hash_number(map_pointer_key(task->name)) + cause, out->count);
        if (index && (*index < out->count || ARRAY_PUSH(out, (struct finding){0})))
            add_death(&out->items[*index], evidence, id);
        else
            rc = -ENOMEM;
    }
    map_free(&indices);
    /* Where a time limit did it, that finding says more. */
    for (size_t i = first; rc == 0 && i < out->count; i++)
        for (size_t j = 0; j < first; j++)
            if (out->items[j].kind == FINDING_TIMEOUT &&
                task_is_under(run, finding_task(&out->items[i]), finding_task(&out->items[j])))
                out->items[i].cost_ns = 0;
    return rc < 0 ? rc : keep_costliest(out, first, MOST_FINDINGS);
}

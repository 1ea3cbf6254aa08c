#include "analyze/tasks/harmless.h"

#include <signal.h>

#include "analyze/tasks/signals.h"
#include "base/text.h"

struct standing {
    int64_t last_child_start_ns;
    bool leads_to_failure; /* it is the step that failed the run, or above that */
    bool failed_command;
    bool keeps_going; /* it or a job runner above it was told to go on after a failure */
};

static bool has_crashed(const struct task *task)
{
    return (task->flags & TASK_OOM_KILLED) ||
           (task->signal && task->signal != SIGPIPE && !signal_is_request(task->signal));
}

static bool runs_jobs(const struct steps *steps, uint32_t id)
{
    return steps_program(steps, id)->role == ROLE_JOB_RUNNER;
}

static bool was_told_to_keep_going(const struct task *task)
{
    ARGUMENTS_EACH(word, task)
        if (text_starts_with(word, "-k") || strcmp(word, "--keep-going") == 0)
            return true;
    return false;
}

/* Several jobs of a build can fail at once, though only one of them is named as its failure. */
static bool failed_parent(const struct steps *steps, const struct standing *standings,
                          const struct task *task)
{
    const struct standing *parent = &standings[task->parent];
    bool was_last = task->end_ns >= parent->last_child_start_ns;

    if (runs_jobs(steps, task->parent))
        return was_last || parent->keeps_going;
    return was_last && !parent->leads_to_failure;
}

bool *harmless_failures(const struct steps *steps, uint32_t failure)
{
    const struct task *tasks = steps->run->tasks.items;
    size_t count = steps->run->tasks.count;
    struct standing *standings = calloc(count + 1, sizeof(*standings));
    bool *harmless = standings ? calloc(count + 1, sizeof(*harmless)) : NULL;

    for (uint32_t id = failure; harmless && id != NO_ID; id = tasks[id].parent)
        standings[id].leads_to_failure = true;
    for (uint32_t id = 0; harmless && id < count; id++) {
        int64_t *last_ns =
            &standings[tasks[id].parent == NO_ID ? count : tasks[id].parent].last_child_start_ns;
        *last_ns = MAX(*last_ns, tasks[id].start_ns);
    }
    for (uint32_t id = 0; harmless && id < count; id++) {
        const struct task *task = &tasks[id];
        const struct standing *parent = task->parent == NO_ID ? NULL : &standings[task->parent];

        if (!task_failed(task))
            continue;
        standings[id].keeps_going = (parent && parent->keeps_going) ||
                                    (runs_jobs(steps, id) && was_told_to_keep_going(task));
        standings[id].failed_command =
            !parent || standings[id].leads_to_failure ||
            (parent->failed_command && failed_parent(steps, standings, task));
        harmless[id] =
            task->kind == TASK_PROCESS && !standings[id].failed_command && !has_crashed(task);
    }
    free(standings);
    return harmless;
}

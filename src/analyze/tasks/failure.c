#include "analyze/tasks/failure.h"

#include <signal.h>

#include "analyze/tasks/signals.h"
#include "base/clock.h"

#define SHELL_REACTION_NS (100 * NS_PER_MS)
#define PROGRAM_REACTION_NS (2 * NS_PER_S) /* an interpreter can take that long to exit */

enum {
    MOST_CLEANUP_STEPS = 3
};

/* A task that was told to stop, or lost its reader, follows a failure and is not its cause. */
static bool was_stopped(const struct task *task)
{
    return signal_is_request(task->signal) || task->signal == SIGPIPE;
}

static bool passed_on_status(const struct task *parent, const struct task *child)
{
    if (child->signal)
        return parent->signal == child->signal || parent->exit_code == 128 + child->signal;
    return parent->exit_code == child->exit_code;
}

/* What a parent did once one of its children had failed. */
struct aftermath {
    size_t started;      /* more children */
    int64_t lingered_ns; /* after its last child had ended */
};

static bool caused(const struct steps *steps, uint32_t parent_id, uint32_t child_id,
                   struct aftermath after)
{
    const struct task *parent = &steps->run->tasks.items[parent_id];
    const struct task *child = &steps->run->tasks.items[child_id];
    enum program_role role = steps_program(steps, parent_id)->role;
    bool is_same_status = passed_on_status(parent, child);

    if (role == ROLE_JOB_RUNNER || role == ROLE_TIMEOUT)
        return true; /* even if it was told to keep going */
    if (parent->signal && !is_same_status)
        return false;
    if (!is_same_status && steps_program(steps, child_id)->role == ROLE_PROBE)
        return false;
    if (role != ROLE_SHELL && role != ROLE_CONFIGURE)
        return after.started <= MOST_CLEANUP_STEPS && after.lingered_ns <= PROGRAM_REACTION_NS;
    if (after.lingered_ns > SHELL_REACTION_NS)
        return false;
    bool is_harmless = role == ROLE_CONFIGURE || steps_program(steps, child_id)->role == ROLE_PROBE;
    return after.started <= (is_same_status && !is_harmless ? MOST_CLEANUP_STEPS : 0);
}

static size_t count_started_after(const struct run *run, const uint32_t *ids, size_t count,
                                  int64_t time_ns)
{
    size_t started = 0;

    for (size_t i = 0; i < count; i++)
        started += run->tasks.items[ids[i]].start_ns > time_ns;
    return started;
}

/* The first failure after which nothing new was started, or else the last one. */
static uint32_t choose_failed(const struct run *run, const uint32_t *ids, size_t count,
                              int64_t until_ns)
{
    int64_t last_start_ns = UNKNOWN;
    uint32_t chosen = NO_ID, stopped = NO_ID;

    for (size_t i = 0; i < count; i++)
        last_start_ns = MAX(last_start_ns, run->tasks.items[ids[i]].start_ns);
    for (size_t i = 0; i < count && run->tasks.items[ids[i]].end_ns <= until_ns; i++) {
        const struct task *task = &run->tasks.items[ids[i]];
        if (!task_failed(task))
            continue;
        *(was_stopped(task) ? &stopped : &chosen) = ids[i];
        if (!was_stopped(task) && task->end_ns >= last_start_ns)
            break;
    }
    bool stop_came_last =
        stopped != NO_ID && run->tasks.items[stopped].signal != SIGPIPE &&
        (chosen == NO_ID || run->tasks.items[stopped].start_ns > run->tasks.items[chosen].end_ns);
    return stop_came_last ? stopped : chosen;
}

static uint32_t failed_child(const struct family *family, const struct steps *steps, uint32_t id)
{
    const struct run *run = family->run;
    const struct task *parent = &run->tasks.items[id];
    size_t count;
    const uint32_t *children = family_children(family, id, &count);
    uint32_t child = choose_failed(run, children, count, parent->end_ns + SHELL_REACTION_NS);

    if (child == NO_ID || parent->kind != TASK_PROCESS)
        return child;
    int64_t failed_ns = run->tasks.items[child].end_ns, last_end_ns = failed_ns;
    for (size_t i = 0; i < count; i++)
        if (run->tasks.items[children[i]].flags & TASK_FINISHED)
            last_end_ns = MAX(last_end_ns, run->tasks.items[children[i]].end_ns);
    struct aftermath after = {count_started_after(run, children, count, failed_ns),
                              parent->end_ns - last_end_ns};
    return caused(steps, id, child, after) ? child : NO_ID;
}

/* The command of a recording, the first rank of a job to fail, or the first step of a build. */
static uint32_t failed_root(const struct family *family)
{
    const struct run *run = family->run;
    uint32_t first = NO_ID;
    struct map seen_trees = {0};

    for (uint32_t id = 0; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        bool is_root = task->kind == TASK_BUILD_STEP;
        /* A tree's later roots are orphans, whose status nobody waited for. */
        if (task->kind == TASK_PROCESS && task->parent == NO_ID) {
            is_root = !map_find(&seen_trees, task->track);
            map_put(&seen_trees, task->track, 1);
        }
        if (is_root && task_failed(task) &&
            (first == NO_ID || task->end_ns < run->tasks.items[first].end_ns))
            first = id;
    }
    map_free(&seen_trees);
    return first;
}

uint32_t failure_find(const struct family *family, const struct steps *steps)
{
    const struct run *run = family->run;

    if ((run->outcome.exit_code == 0 && run->outcome.signal <= 0) ||
        run_fact(run, NO_ID, FACT_WHOLE_SYSTEM))
        return NO_ID;
    uint32_t id = failed_root(family);
    for (uint32_t child; id != NO_ID && (child = failed_child(family, steps, id)) != NO_ID;)
        id = child;
    return id;
}

#include "analyze/path/traced.h"

#include <string.h>

#include "analyze/tasks/order.h"
#include "analyze/trace/idle.h"

struct writing {
    struct path *path;
    int64_t now_ns;
    bool failed;
};

static void extend(struct writing *writing, int64_t end_ns, uint32_t task, enum cause cause)
{
    struct path *path = writing->path;
    const struct path_segment *last =
        path->segments.count > 0 ? &path->segments.items[path->segments.count - 1] : NULL;

    end_ns = MIN(end_ns, path->run->outcome.end_ns);
    if (end_ns <= writing->now_ns)
        return;
    if (!last || last->task != task || last->cause != cause)
        writing->failed |=
            !ARRAY_PUSH(&path->segments, (struct path_segment){writing->now_ns, task, 0, cause});
    path->by_cause_ns[cause] += end_ns - writing->now_ns;
    writing->now_ns = end_ns;
}

static void add_moment(void *context, const struct gpu_moment *moment)
{
    struct writing *writing = context;
    uint32_t task = moment->cause == IDLE_LOADER ? moment->blamed : moment->task;

    extend(writing, moment->end_ns, task,
           task == NO_ID                                            ? CAUSE_UNKNOWN
           : task_is_on_gpu(&writing->path->run->tasks.items[task]) ? CAUSE_GPU
                                                                    : CAUSE_CPU);
}

int path_follow_gpu(const struct training *training, const struct training_loop *loop,
                    struct path *out)
{
    struct gpu_window whole = {out->run->outcome.start_ns, out->run->outcome.end_ns};
    struct writing writing = {out, whole.start_ns};

    idle_walk(training, loop, &whole, add_moment, &writing);
    return writing.failed ? -ENOMEM : 0;
}

bool task_is_stated_path(const struct task *task)
{
    return (task->flags & TASK_NOT_WORK) && task->category &&
           strcmp(task->category, "critical path component") == 0;
}

/* The times in which some action ran. */
static bool list_actions(const struct run *run, interval_array *out)
{
    ARRAY_EACH(task, &run->tasks)
        if (task->category && strcmp(task->category, "action processing") == 0 &&
            !ARRAY_PUSH(out, (struct interval){task->start_ns, task->end_ns, 1}))
            return false;
    intervals_unite(out);
    return true;
}

/* What an action needs has ended, so while others run instead, it lacks a slot. */
static void fill_gap(struct writing *writing, int64_t end_ns, const interval_array *actions,
                     size_t *next)
{
    for (; *next < actions->count && actions->items[*next].start_ns < end_ns; ++*next) {
        extend(writing, actions->items[*next].start_ns, NO_ID, CAUSE_UNKNOWN);
        extend(writing, MIN(actions->items[*next].end_ns, end_ns), NO_ID, CAUSE_CPU_WAIT);
        if (actions->items[*next].end_ns > end_ns)
            break;
    }
    extend(writing, end_ns, NO_ID, CAUSE_UNKNOWN);
}

static void copy_until(struct writing *writing, const struct path *inferred, int64_t end_ns)
{
    ARRAY_EACH(segment, &inferred->segments)
        extend(writing, MIN(path_end_ns(inferred, segment), end_ns), segment->task, segment->cause);
}

static bool replace(struct path *path, const id_array *stated, const interval_array *actions)
{
    const struct run *run = path->run;
    struct path inferred = *path;
    struct writing writing = {path, run->outcome.start_ns};
    size_t next_action = 0;

    *path = (struct path){run, .is_stated = true};
    copy_until(&writing, &inferred, run->tasks.items[stated->items[0]].start_ns);
    ARRAY_EACH(id, stated) {
        fill_gap(&writing, run->tasks.items[*id].start_ns, actions, &next_action);
        extend(&writing, run->tasks.items[*id].end_ns, *id, CAUSE_UNKNOWN);
    }
    copy_until(&writing, &inferred, run->outcome.end_ns);
    path_free(&inferred);
    return !writing.failed;
}

int path_take_stated(struct path *path)
{
    const struct run *run = path->run;
    interval_array actions = {0};
    id_array stated = {0};
    bool fits = true;

    /* The paths of several builds are not one. */
    for (uint32_t id = 0; fits && run->tree_outcomes.count <= 1 && id < run->tasks.count; id++)
        fits = !task_is_stated_path(&run->tasks.items[id]) || ARRAY_PUSH(&stated, id);
    if (fits && stated.count > 0)
        fits = tasks_sort(run, stated.items, stated.count) == 0 && list_actions(run, &actions) &&
               replace(path, &stated, &actions);
    ARRAY_FREE(&actions);
    ARRAY_FREE(&stated);
    return fits ? 0 : -ENOMEM;
}

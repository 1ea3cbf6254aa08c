#include "analyze/tasks/family.h"

enum {
    MOST_LEVELS = 32 /* that are climbed, so that a chain of any depth stays cheap */
};

static bool is_member(const struct task *task)
{
    return !(task->flags & TASK_NOT_WORK) && task->kind != TASK_GPU_KERNEL &&
           task->kind != TASK_GPU_COPY;
}

static size_t parent_index(const struct run *run, const struct task *task)
{
    for (int level = 0; level < MOST_LEVELS && task->parent != NO_ID; level++) {
        if (is_member(&run->tasks.items[task->parent]))
            return task->parent;
        task = &run->tasks.items[task->parent];
    }
    return run->tasks.count;
}

static int by_end(const void *left, const void *right, void *tasks)
{
    return COMPARE(((const struct task *)tasks)[*(const uint32_t *)left].end_ns,
                   ((const struct task *)tasks)[*(const uint32_t *)right].end_ns);
}

int family_build(const struct run *run, struct family *out)
{
    size_t count = run->tasks.count;
    int rc = 0;

    *out = (struct family){run, calloc(count + 3, sizeof(uint32_t)),
                           malloc((count + 1) * sizeof(uint32_t))};
    if (!out->first || !out->children)
        return -ENOMEM;
    /* A counting sort, whose running positions end as the starts of the next lists. */
    ARRAY_EACH(task, &run->tasks)
        out->first[parent_index(run, task) + 2] += is_member(task);
    for (size_t i = 2; i < count + 3; i++)
        out->first[i] += out->first[i - 1];
    for (uint32_t id = 0; id < count; id++)
        if (is_member(&run->tasks.items[id]))
            out->children[out->first[parent_index(run, &run->tasks.items[id]) + 1]++] = id;
    for (size_t i = 0; rc == 0 && i <= count; i++)
        if (out->first[i + 1] - out->first[i] > 1)
            rc = array_sort_stable(out->children + out->first[i], out->first[i + 1] - out->first[i],
                                   sizeof(uint32_t), by_end, run->tasks.items);
    return rc;
}

void family_free(struct family *family)
{
    free(family->first);
    free(family->children);
    *family = (struct family){0};
}

bool task_is_under(const struct run *run, uint32_t task, uint32_t ancestor)
{
    for (int level = 0; level < MOST_LEVELS && task != NO_ID && task > ancestor; level++)
        task = run->tasks.items[task].parent;
    return task == ancestor;
}

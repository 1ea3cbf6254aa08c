#include "analyze/tasks/order.h"

static int by_start(const void *left, const void *right, void *tasks)
{
    const struct task *a = (const struct task *)tasks + *(const uint32_t *)left;
    const struct task *b = (const struct task *)tasks + *(const uint32_t *)right;

    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return a->end_ns != b->end_ns ? COMPARE(b->end_ns, a->end_ns) : COMPARE(a, b);
}

static int by_track(const void *left, const void *right, void *tasks)
{
    uint32_t a = ((const struct task *)tasks)[*(const uint32_t *)left].track;
    uint32_t b = ((const struct task *)tasks)[*(const uint32_t *)right].track;

    return a != b ? COMPARE(a, b) : by_start(left, right, tasks);
}

int tasks_sort(const struct run *run, uint32_t *tasks, size_t count)
{
    return array_sort_stable(tasks, count, sizeof(*tasks), by_start, run->tasks.items);
}

int tasks_sort_by_track(const struct run *run, uint32_t *tasks, size_t count)
{
    return array_sort_stable(tasks, count, sizeof(*tasks), by_track, run->tasks.items);
}

static int by_start_alone(const void *left, const void *right, void *tasks)
{
    return COMPARE(((const struct task *)tasks)[*(const uint32_t *)left].start_ns,
                   ((const struct task *)tasks)[*(const uint32_t *)right].start_ns);
}

uint32_t *tasks_by_start(const struct run *run)
{
    uint32_t *order = calloc(run->tasks.count + 1, sizeof(*order));

    for (uint32_t id = 0; order && id < run->tasks.count; id++)
        order[id] = id;
    if (order && array_sort_stable(order, run->tasks.count, sizeof(*order), by_start_alone,
                                   run->tasks.items) == 0)
        return order;
    free(order);
    return NULL;
}

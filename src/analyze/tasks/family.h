/* Each task's children, in the order in which they ended. */
#ifndef RUNCHART_ANALYZE_TASKS_FAMILY_H
#define RUNCHART_ANALYZE_TASKS_FAMILY_H

#include "model/run.h"

/* GPU work and spans that are no work are left out; what lies in such a span moves up. */
struct family {
    const struct run *run;
    uint32_t *first; /* by parent, into `children`; the roots come after the last task's */
    uint32_t *children;
};

/* Zero or -ENOMEM; free it in either case. */
int family_build(const struct run *run, struct family *out);
void family_free(struct family *family);

/* The children of NO_ID are the tasks without a parent. */
static inline const uint32_t *family_children(const struct family *family, uint32_t parent,
                                              size_t *count)
{
    size_t index = parent == NO_ID ? family->run->tasks.count : parent;

    *count = family->first[index + 1] - family->first[index];
    return family->children + family->first[index];
}

/* Whether `task` is `ancestor` or lies a few levels below it. */
bool task_is_under(const struct run *run, uint32_t task, uint32_t ancestor);

#endif

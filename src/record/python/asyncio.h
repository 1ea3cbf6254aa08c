/* While an event loop waits, the lines that it waits for are in tasks that are on no stack. */
#ifndef RUNCHART_RECORD_PYTHON_ASYNCIO_H
#define RUNCHART_RECORD_PYTHON_ASYNCIO_H

#include "record/python/stack.h"

enum {
    MOST_AWAITS = 16
};

/* What has been found out about one process's tasks, whose layout no header gives. Zero it. */
struct asyncio {
    uint64_t task_type, coroutine_type;
    int32_t task_coroutine; /* offsets within a task */
    int32_t task_link;      /* from 3.14, the tasks are in a list */
    uint64_t task_set;      /* and before that in a set of weak references */
    uint64_t turn;          /* of many tasks, each read takes others */
};

struct awaits {
    uint32_t stacks[MOST_AWAITS]; /* the thread's stack, and on top of it a task's */
    size_t count;
    bool asleep; /* these tasks are in asyncio.sleep */
};

/*
 * The tasks that a blocked thread's loop is waiting for: the sleeping ones if it only has a timer,
 * and otherwise those that wait for something other than a task. None if it runs no loop.
 */
struct awaits asyncio_read(struct asyncio *asyncio, struct reader *reader,
                           const struct python_stack *stack, bool only_timer);

#endif

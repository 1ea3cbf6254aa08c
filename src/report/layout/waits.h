/* The waits that are drawn along a task's bar, in the pictures and on the page. */
#ifndef RUNCHART_REPORT_LAYOUT_WAITS_H
#define RUNCHART_REPORT_LAYOUT_WAITS_H

#include "analyze/path/path.h"

struct drawn_wait {
    int64_t start_ns, end_ns;
    enum cause cause;
    const struct thread_wait *wait; /* the first that it stands for, or NULL */
};

typedef ARRAY(struct drawn_wait) drawn_wait_array;

/*
 * Replaces `out` with what the process as a whole waited for, in order and without overlap. Waits
 * for its own children and threads are left out. A run without waits gives those for a disk, from
 * the task's state. Zero or -ENOMEM.
 */
int waits_to_draw(const struct run *run, uint32_t task, drawn_wait_array *out);

#endif

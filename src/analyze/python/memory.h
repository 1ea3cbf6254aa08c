/*
 * Which lines added the memory that the Python processes held at their peak. It is an estimate:
 * samples see a process grow and shrink, but not which objects it made or freed.
 */
#ifndef RUNCHART_ANALYZE_PYTHON_MEMORY_H
#define RUNCHART_ANALYZE_PYTHON_MEMORY_H

#include "analyze/python/stacks.h"

struct python_memory_line {
    const struct python_line *line;
    int64_t bytes;
};

typedef ARRAY(struct python_memory_line) python_memory_lines;

/* The largest first. Of one task, or of all if that is NULL. Zero or -ENOMEM; free it either way.
 */
int python_memory_at_peak(const struct run *run, const struct python_stack_meaning *meanings,
                          const uint32_t *task, python_memory_lines *out);

#endif

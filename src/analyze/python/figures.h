/* What a summary says of a run's Python. */
#ifndef RUNCHART_ANALYZE_PYTHON_FIGURES_H
#define RUNCHART_ANALYZE_PYTHON_FIGURES_H

#include "analyze/python/lines.h"
#include "analyze/python/memory.h"

struct python_import {
    const char *module; /* a package, or a file of the user's */
    int64_t wall_ns;
    bool is_used; /* the user's code was seen to call it afterwards */
};

/* Times are summed over threads. */
struct python_figures {
    struct python_stack_meaning *meanings; /* NULL if the run has no Python samples */
    struct python_lines time;
    python_memory_lines memory;
    ARRAY(struct python_import) imports; /* the longest first */
    bool *loads_used;                    /* by line: it is the top of a module that `is_used` */
    int64_t import_ns, gil_wait_ns;      /* the second is UNKNOWN if the kernel hid the waits */
    struct pool texts;
};

/* Zero or -ENOMEM; free it in either case. */
int python_figures_compute(const struct path *path, struct python_figures *out);
void python_figures_free(struct python_figures *figures);

/*
 * "pandas.read_csv", which is "pandas.io.parsers.readers.read_csv" when whole; or "import torch".
 * Nothing if the line called no library.
 */
void python_append_callee(struct buffer *out, const struct python_line_total *total, bool whole);

#endif

/* A ninja log has no mark between one build and the next. This finds where each begins. */
#ifndef RUNCHART_IMPORT_FORMATS_NINJA_BUILDS_H
#define RUNCHART_IMPORT_FORMATS_NINJA_BUILDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct ninja_entry {
    const char *output; /* interned */
    uint64_t command;
    int64_t start_ns, end_ns; /* from the start of its build */
    int64_t file_time_ns;     /* as Unix time; or UNKNOWN */
    int64_t origin_ns;        /* when its build began, going by that; or UNKNOWN */
    bool is_after_signature;  /* as where logs were joined */
    bool begins_build;
    bool may_continue; /* its end time falls, but its file time fits the build before */
};

/*
 * Sets `begins_build`. Returns -ENOMEM, or how many entries at the start had been compacted by
 * ninja, which leaves them in no order; those it sorts.
 */
ssize_t ninja_find_builds(struct ninja_entry *entries, size_t count);

/* For qsort. */
int ninja_by_origin(const void *a, const void *b);

#endif

/* The columns of a Firefox Profiler file, between its reading and its writing. */
#ifndef RUNCHART_IMPORT_FORMATS_PROFILE_FIREFOX_H
#define RUNCHART_IMPORT_FORMATS_PROFILE_FIREFOX_H

#include "import/formats/profile/profiles.h"

enum firefox_column {
    SAMPLE_STACK = 1,
    SAMPLE_TIME,
    SAMPLE_TIME_DELTA,
    SAMPLE_WEIGHT,
    SAMPLE_CPU,
    STACK_FRAME,
    STACK_PREFIX,
    STACK_PREFIX_OFFSET,
    FRAME_FUNCTION,
    FUNCTION_NAME,
    FUNCTION_RESOURCE,
    FUNCTION_LINE,
    RESOURCE_NAME,
    FIREFOX_COLUMN_COUNT
};

/* A thread, or the tables that newer versions share between all of them. */
struct firefox_tables {
    ARRAY(double) columns[FIREFOX_COLUMN_COUNT]; /* NaN for null */
    ARRAY(const char *) strings;
    const char *process, *weight_type; /* or NULL */
};

struct firefox {
    struct firefox_tables shared;
    ARRAY(struct firefox_tables) threads;
    double interval_ms, start_ms; /* or NaN */
    double cpu_unit_ns;           /* NaN if the threads' CPU is not a time */
};

int firefox_write(const struct firefox *file, struct stack_sink *sink, struct error *err);

#endif

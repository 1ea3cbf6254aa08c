/* Logs every GPU to a CSV file at each tick, for `runchart gpu-log`. */
#ifndef RUNCHART_RECORD_GPU_CSV_LOG_H
#define RUNCHART_RECORD_GPU_CSV_LOG_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct csv_log_options {
    const char *path; /* "-" is standard output */
    int64_t interval_ns;
    int64_t duration_ns; /* or 0 for no limit */

    /* The header has been written. */
    void (*started)(const struct csv_log_options *options);
    /* Called once for a card. */
    void (*unreadable)(const char *gpu, const char *problem);
};

/*
 * Runs until the duration is over, or the process gets INT or TERM, whose handlers it takes for
 * good. *started is false if that came before the file was made.
 */
int csv_log_run(const struct csv_log_options *options, bool *started, struct error *err);

#endif

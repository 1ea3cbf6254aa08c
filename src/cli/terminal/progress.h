/* A bar on standard error that appears once a read has lasted a while. */
#ifndef RUNCHART_CLI_TERMINAL_PROGRESS_H
#define RUNCHART_CLI_TERMINAL_PROGRESS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct progress {
    int64_t next_ns;
    bool shown;
    struct sigaction interrupt_before;
};

/* False if standard error is not a terminal that can show one. */
bool progress_begin(struct progress *progress);

/* `context` is the struct progress. `total_bytes` may be UNKNOWN. */
void progress_show(void *context, const char *name, int64_t done_bytes, int64_t total_bytes);

/* Erases the bar. */
void progress_end(struct progress *progress);

#endif

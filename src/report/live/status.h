/*
 * The one line of `record --live`. It is a writer that keeps only the present of what it is given,
 * so that its memory follows the live processes and not the length of the run.
 */
#ifndef RUNCHART_REPORT_LIVE_STATUS_H
#define RUNCHART_REPORT_LIVE_STATUS_H

#include "base/buffer.h"
#include "model/writer.h"

struct status;

/* NULL if memory ran out. */
struct status *status_new(void);
void status_free(struct status *status);
struct run_writer *status_writer(struct status *status);

/* Replaces the line, in raw bytes. To fit the width, lesser parts are left out. Rates are those
 * since the call before. */
void status_write(struct buffer *line, struct status *status, size_t width);

#endif

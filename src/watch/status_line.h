/*
 * The line of `record --live`. A process of its own follows the recording and keeps the terminal's
 * last line out of the region that scrolls, so the command writes straight to the terminal. That
 * process gives the line back even if the recorder is killed.
 */
#ifndef RUNCHART_WATCH_STATUS_LINE_H
#define RUNCHART_WATCH_STATUS_LINE_H

#include "record/os/helper.h"
#include "record/session/session.h"

/* It must stay at one address until it is stopped. */
struct status_line {
    struct helper helper;
    int lifeline; /* the line is shown until this is closed */
};

#define STATUS_LINE_NONE ((struct status_line){.lifeline = -1})

/* Before the recording, whose ready_fd it sets. Does nothing unless stderr is a terminal. */
int status_line_start(struct status_line *line, struct record_options *options, struct error *err);

/* Returns once the line is gone. */
void status_line_stop(struct status_line *line);

#endif

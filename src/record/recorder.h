/* Makes one recording, from the first check to the closed file. */
#ifndef RUNCHART_RECORD_RECORDER_H
#define RUNCHART_RECORD_RECORDER_H

#include "record/session/session.h"

struct record_result {
    char *path;       /* of the recording, or NULL; the caller frees it */
    bool readable;    /* it is a regular file, and was written to its end */
    bool lost_output; /* the command was not told that its output could not be written */
    int exec_error;   /* the errno with which the command could not be run, or 0 */
    struct outcome outcome;
};

/*
 * Returns when the run is over. An error means that the command did not run, and that no file was
 * changed. Once it runs, a fault of the recording is only a warning. Signals are left blocked.
 */
int record_run(const struct record_options *options, struct record_result *result,
               struct error *err);

/* For another process: appends what comes from the options' ready_fd. False if nothing begins. */
bool record_await_path(int ready_fd, struct buffer *path);

#endif

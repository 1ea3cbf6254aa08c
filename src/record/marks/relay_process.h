/*
 * The process that copies the command's output to where it was going, and sends a phase for each
 * matching line. It needs nothing from the recorder, and outlives it if need be.
 */
#ifndef RUNCHART_RECORD_MARKS_RELAY_PROCESS_H
#define RUNCHART_RECORD_MARKS_RELAY_PROCESS_H

#include "record/marks/phase_pattern.h"

/* Its descriptors. 1 and 2 are the real outputs, and 3 and 4 the inputs for them. */
enum {
    RELAY_CONTROL_FD = 0,
    RELAY_FIRST_INPUT_FD = 3
};

enum relay_input {
    RELAY_NOTHING,
    RELAY_COPY,   /* a pipe or pseudo-terminal, which the command writes to */
    RELAY_FOLLOW, /* the file that the command itself writes to, which is only read */
};

struct relay_plan {
    struct phase_pattern pattern;
    const char *socket_path; /* or NULL */
    enum relay_input inputs[2];
};

/* What it tells the recorder. Any byte from there asks it to finish what has been written. */
struct relay_report {
    enum {
        RELAY_FLUSHED,
        RELAY_STREAM_ENDED
    } kind;
    int stream;
    int error; /* the errno with which output was lost, or 0 */
};

/* For helper_spec.main, with a relay_plan. */
int relay_process_main(void *plan);

#endif

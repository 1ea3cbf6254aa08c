/*
 * What runchart does between the end of the recording and its own exit. It happens in a process of
 * its own, since nothing that befalls it may change the exit status, which is the command's.
 */
#ifndef RUNCHART_RECORD_COMMAND_CLOSING_H
#define RUNCHART_RECORD_COMMAND_CLOSING_H

#include <stdbool.h>

struct closing {
    void (*write_files)(void *context);
    void (*print)(void *context); /* on stderr */
    void *context;
};

/*
 * Runs the two steps, with the signals still blocked as the recording left them, and waits. Ctrl-C
 * and its like end the steps. If nobody reads stderr, the second is left to finish later. Returns
 * the signal that killed them otherwise, or 0.
 */
int closing_run(const struct closing *closing);

/* Whether a short write to stderr would return at once, if only with an error. */
bool closing_can_print(void);

#endif

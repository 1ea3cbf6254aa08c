/* What can still be learnt of a process whose exit was announced, before or after its reaping. */
#ifndef RUNCHART_RECORD_CAPTURE_PASSIVE_END_H
#define RUNCHART_RECORD_CAPTURE_PASSIVE_END_H

#include "record/tree/tree.h"

/* Whether a pidfd can be asked about its process, which is what makes one worth keeping. */
bool pidfds_tell_status(void);

/* A descriptor, or -1. */
int open_pidfd(pid_t pid);

/*
 * Fills in all but the time; `pidfd` may be -1. False if the end is not the tier's to report: the
 * process runs on as a setuid program, or is the recorder's own child, of which wait4 will tell
 * more.
 */
bool passive_read_end(int proc, const struct process *process, int pidfd, struct process_end *end);

#endif

/* Undoes two things that being traced does to a process. Both need its registers: x86-64 only. */
#ifndef RUNCHART_RECORD_CAPTURE_PTRACE_TRACEE_H
#define RUNCHART_RECORD_CAPTURE_PTRACE_TRACEE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * For a process stopped at the end of its exec: has it make the same exec again as soon as it
 * runs. Detached by then, it gets the privileges that a traced exec withholds.
 */
bool tracee_repeat_exec(int proc, pid_t pid);

/*
 * A signal that is ignored still wakes a traced thread, and some waits then fail with EINTR. For
 * a thread stopped at a signal, this has such a wait go on, unless it has a time limit or a
 * handler is about to run.
 */
void tracee_resume_wait(pid_t thread);

#endif

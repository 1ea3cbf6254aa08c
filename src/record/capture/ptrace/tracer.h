/* The threads that the ptrace tier traces, for its own files. */
#ifndef RUNCHART_RECORD_CAPTURE_PTRACE_TRACER_H
#define RUNCHART_RECORD_CAPTURE_PTRACE_TRACER_H

#include <sys/ptrace.h>

#include "record/capture/capture.h"
#include "record/capture/ptrace/untraceable.h"

#define PROCESS_OPTIONS \
    (PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)
#define ALL_OPTIONS (PROCESS_OPTIONS | PTRACE_O_TRACECLONE)

struct burst {
    int64_t began_ns;
    int count;
};

/* A traced thread. What concerns a whole process is kept with its first thread. */
struct tracee {
    pid_t tid, pid;
    bool leaving; /* is detached at its next stop */
    bool had_children;
    struct burst signals, thread_ends;

    int64_t peak_rss_bytes, file_rss_bytes;
    struct usage own; /* the I/O at its exit stop, if it had children */
};

struct tracer {
    struct session *session;
    struct tree *tree;
    int proc;
    struct map tracees;
    struct map early; /* new threads that reported before the thread that made them */
    struct exec_stack stack;
    struct untraceable_cache programs;
    struct map notices;
    void *passive; /* the state of that tier, or NULL */
    bool passive_tried;
    bool closing;
};

struct tracee *tracer_find(const struct tracer *tracer, pid_t tid);
void tracer_forget(struct tracer *tracer, pid_t tid);

/* Replaces any with the same id. NULL if memory ran out. */
struct tracee *tracer_remember(struct tracer *tracer, pid_t tid, pid_t pid);

/* Warns once for each program and format, whose %s is the program's name. */
void tracer_notice(struct tracer *tracer, const struct process *process, const char *format);

/* Has the process detached at its next stop, with such a warning. */
void tracer_stop_tracing(struct tracer *tracer, struct tracee *leader, const char *format);

/* The passive tier takes up the processes that are no longer traced. */
void tracer_start_passive(struct tracer *tracer);

/* Serves a tracee's stop or end. It is the tier's `child_changed`. */
bool tracer_child_changed(void *state, const siginfo_t *info);

#endif

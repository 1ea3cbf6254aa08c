/* One sample of one process: asks the threads that have run, and updates its stretches. */
#ifndef RUNCHART_RECORD_WAITS_PROCESS_WAITS_H
#define RUNCHART_RECORD_WAITS_PROCESS_WAITS_H

#include "record/waits/threads.h"

struct process_waits {
    struct threads threads;
    struct scheduling sampled; /* at the last sample, with the CPU clock of the whole process */
    int64_t still_ns;          /* until when the last sample is known to have held */
    pid_t chosen_tid;          /* whose wait is that of the process, or 0 */
    bool stopped;
    bool saturated; /* it was running or ready for nearly all of the last interval */
};

/* After threads_count. */
void process_waits_sample(struct process_waits *waits, struct blocked_reader *reader,
                          struct process *process, int64_t cpu_ns, int64_t now_ns);

/* Closes every stretch. `cpu_ns` is the process's CPU clock at that time, or UNKNOWN. */
void process_waits_end(struct process_waits *waits, struct tree *tree, struct process *process,
                       int64_t cpu_ns, int64_t end_ns);

#endif

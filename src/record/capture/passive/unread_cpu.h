/*
 * A process's CPU clock vanishes when its parent reaps it, often before the recorder can read it a
 * last time. What it used since the reading before is then estimated.
 */
#ifndef RUNCHART_RECORD_CAPTURE_PASSIVE_UNREAD_CPU_H
#define RUNCHART_RECORD_CAPTURE_PASSIVE_UNREAD_CPU_H

#include "record/tree/tree.h"

/* The readings of one process's clock. */
struct cpu_history {
    int64_t clock_ns, read_ns;
    int64_t earlier_clock_ns, earlier_ns; /* where the present measurement of `cores` began */
    double cores;                         /* that it has lately kept busy; negative before that */
    bool running;                         /* or ready to, when it was last read */
};

struct cpu_history cpu_history_start(int64_t clock_ns, int64_t now_ns);
void cpu_history_add(struct cpu_history *history, int64_t clock_ns, bool running, int64_t now_ns);

/* How estimates have compared with the last readings that were in time. Starts zeroed. */
struct cpu_calibration {
    double guessed_ns, used_ns;
};

void cpu_calibrate(struct cpu_calibration *calibration, const struct cpu_history *history,
                   const struct process *process, int64_t end_ns, int64_t last_clock_ns);

/* What the process probably used between its last reading and its end. It errs on the low side. */
int64_t cpu_estimate_unread_ns(const struct cpu_calibration *calibration,
                               const struct cpu_history *history, const struct process *process,
                               int64_t end_ns);

#endif

/*
 * How a tier takes running processes over from the sampler: at the start under --pid and --system,
 * and again after it lost events. A process's children stay the sampler's for one more tick, in
 * which it finds any that were born just before the tier began to listen.
 */
#ifndef RUNCHART_RECORD_CAPTURE_BPF_TAKEOVER_H
#define RUNCHART_RECORD_CAPTURE_BPF_TAKEOVER_H

#include "record/os/procfs.h"
#include "record/tree/tree.h"

/* Begins to listen to the process. False leaves it to the sampler. */
typedef bool takeover_function(void *tier, struct process *process);

/* Call once a tick. Returns whether it must be called again. */
bool takeover_step(struct tree *tree, takeover_function *take_over, void *tier);

/* Whether the process is gone or on its way, so that its end may never be reported. */
bool takeover_is_too_late(const struct tree *tree, pid_t pid);

/* Writes the gap, and the warning that goes with it. `count` may be UNKNOWN. */
void takeover_report_loss(struct session *session, int64_t start_ns, int64_t end_ns, int64_t count);

#endif

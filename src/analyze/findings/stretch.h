/* A stretch in which a run used one core or none. */
#ifndef RUNCHART_ANALYZE_FINDINGS_STRETCH_H
#define RUNCHART_ANALYZE_FINDINGS_STRETCH_H

#include "analyze/findings/rules.h"

/* Means over a stretch of time; NaN where the run has no such series. */
struct load {
    double cores;
    double running, blocked; /* processes */
    double host_busy_pct;
    double iowait_cores;
    double gpu_pct; /* of the busiest GPU that the run may have used */
};

static inline bool load_waits_for_disk(const struct load *load)
{
    return load->blocked >= 0.5 || (isnan(load->blocked) && load->iowait_cores >= 0.4);
}

/* Each adds the finding, whose kind, range and cost are given, unless the tasks speak against it.
 */
int explain_serial(const struct evidence *evidence, struct finding finding, const struct load *load,
                   finding_array *out);
int explain_idle(const struct evidence *evidence, struct finding finding, const struct load *load,
                 finding_array *out);

/* Turns a serial finding of one task into a more telling one, if its like ran beside it before. */
void explain_last_worker(const struct evidence *evidence, struct finding *finding);

#endif

/* What to ask for next time: in words, and as schedulers spell it. Each may append nothing. */
#ifndef RUNCHART_REPORT_WORDING_SIZING_H
#define RUNCHART_REPORT_WORDING_SIZING_H

#include "analyze/summary/sizing.h"
#include "base/buffer.h"

/* The amounts, the margin, what makes them lower bounds, and how much of its limits the run used.
 */
void say_sizing(struct buffer *text, const struct sizing *sizing);

/* "--cpus-per-task=2 --mem=310M --time=0:01:00" */
void say_slurm_options(struct buffer *text, const struct sizing *sizing);

/* "requests: {cpu: 2, memory: 310Mi}, activeDeadlineSeconds: 14" */
void say_kubernetes_fields(struct buffer *text, const struct sizing *sizing);

/* "310 MiB" */
struct quantity request_text(enum resource resource, double amount);

#endif

/*
 * The pieces that sentences about a run are made of. All append raw bytes (see base/text.h), with
 * names between backticks.
 */
#ifndef RUNCHART_REPORT_WORDING_PHRASES_H
#define RUNCHART_REPORT_WORDING_PHRASES_H

#include "analyze/summary/summary.h"
#include "base/units.h"

/* "12.4 s (31% of the run)" */
void say_length(struct buffer *text, const struct summary *summary, int64_t length_ns);

/* "`cc1 src/parser.c`", and in a merged run its rank. */
void say_task(struct buffer *text, const struct summary *summary, uint32_t task);

/* As say_task for one step, and otherwise "38 runs of `cc1plus`". */
void say_steps(struct buffer *text, const struct summary *summary, uint32_t task, int64_t count);

/* The steps of a finding. */
void say_subject(struct buffer *text, const struct summary *summary, const struct finding *finding);

/* " on rank 3" for a track of a merged run, and otherwise nothing. */
void say_rank(struct buffer *text, const struct run *run, uint32_t track);

/* "GPU 0", and in a run on several hosts, which. */
void say_gpu(struct buffer *text, const struct summary *summary, const struct gpu_totals *gpu);

/* The process at the other end of a wait, after `prefix`. Nothing, and false, if it is not known.
 */
bool say_other_party(struct buffer *text, const struct summary *summary,
                     const struct thread_wait *wait, const char *prefix);

/* ", while `tar` waited for it at a pipe", or for NO_ID nothing. */
void say_waiting_stage(struct buffer *text, const struct summary *summary, uint32_t stage);

/* "waiting for the network" and so on. */
const char *cause_activity(enum cause cause);

/* The same for a legend, where "computing" could be taken for a GPU's. */
const char *cause_in_legend(const struct summary *summary, enum cause cause);

/* The cores that advice should name: those that the run may use. */
int64_t advised_cores(const struct summary *summary);

/* A part of the path, without backticks: "38 runs of cc1plus". */
void say_part_name(struct buffer *text, const struct summary *summary,
                   const struct path_part *part);

/* The address, file or process that a wait was for, without backticks; or nothing. */
void say_wait_object(struct buffer *text, const struct summary *summary,
                     const struct thread_wait *wait);

#endif

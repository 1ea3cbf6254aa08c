/* For each kind of finding, the function that words it. Private to this folder. */
#ifndef RUNCHART_REPORT_WORDING_SENTENCES_H
#define RUNCHART_REPORT_WORDING_SENTENCES_H

#include "report/wording/phrases.h"

/* Each appends one sentence to `text`, and one or none to `advice`. */
typedef void finding_sentence(struct buffer *text, struct buffer *advice,
                              const struct summary *summary, const struct finding *finding);

finding_sentence word_killed, word_timeout, word_network, word_service, word_lock, word_sync,
    word_disk, word_sleep, word_pipe, word_terminal, word_stopped, word_parallel_flag,
    word_configure, word_loop, word_pipeline, word_late_start, word_uneven_workers, word_serial,
    word_idle, word_gpu_idle, word_throttled, word_straggler, word_memory_growth, word_memory_peak,
    word_contended, word_oversubscribed, word_lock_queue, word_tiny_processes, word_repeated,
    word_tiny_io, word_page_faults, word_kernel;

finding_sentence word_long_step;

/* What would shorten a step of a build's log, where its kind tells; or NULL. */
const char *build_step_advice(const struct task *step);

#endif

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
finding_sentence word_data_loader, word_gil, word_native_threads, word_imports, word_worker_starts,
    word_checkpoints, word_copied_pages;

/* Works the line of Python at which a finding happened, if it has one, into its words. */
void word_python_line(struct buffer *text, struct buffer *advice, const struct finding *finding);

/* For the first lines, unless `finding` names it: the line that took most. Then what to try. */
void word_top_python_line(struct buffer *text, struct buffer *advice, const struct summary *summary,
                          const struct finding *finding);

finding_sentence word_long_step;

/* What would shorten a step of a build's log, where its kind tells; or NULL. */
const char *build_step_advice(const struct task *step);

/* Those that only a trace can give. */
finding_sentence word_late_rank, word_traced_loader, word_gpu_sync, word_gpu_copy,
    word_tiny_kernels, word_cuda_call, word_cpu_bound, word_communication, word_slow_step,
    word_top_kernels, word_header, word_template, word_source, word_analysis, word_long_action,
    word_job_slots;

#endif

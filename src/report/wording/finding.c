#include "report/wording/finding.h"

#include "report/wording/sentences.h"

static finding_sentence *const sentences[FINDING_KIND_COUNT] = {
    [FINDING_KILLED] = word_killed,
    [FINDING_TIMEOUT] = word_timeout,
    [FINDING_NETWORK] = word_network,
    [FINDING_SERVICE] = word_service,
    [FINDING_LOCK] = word_lock,
    [FINDING_SYNC] = word_sync,
    [FINDING_DISK] = word_disk,
    [FINDING_SLEEP] = word_sleep,
    [FINDING_PIPE] = word_pipe,
    [FINDING_TERMINAL] = word_terminal,
    [FINDING_STOPPED] = word_stopped,
    [FINDING_PARALLEL_FLAG] = word_parallel_flag,
    [FINDING_CONFIGURE] = word_configure,
    [FINDING_LOOP] = word_loop,
    [FINDING_PIPELINE] = word_pipeline,
    [FINDING_LATE_START] = word_late_start,
    [FINDING_UNEVEN_WORKERS] = word_uneven_workers,
    [FINDING_SERIAL] = word_serial,
    [FINDING_LONG_STEP] = word_long_step,
    [FINDING_IDLE] = word_idle,
    [FINDING_GPU_IDLE] = word_gpu_idle,
    [FINDING_LATE_RANK] = word_late_rank,
    [FINDING_GPU_LOADER] = word_traced_loader,
    [FINDING_SLOW_LOADER] = word_traced_loader,
    [FINDING_GPU_SYNC] = word_gpu_sync,
    [FINDING_GPU_COPY] = word_gpu_copy,
    [FINDING_TINY_KERNELS] = word_tiny_kernels,
    [FINDING_CUDA_CALL] = word_cuda_call,
    [FINDING_CPU_BOUND] = word_cpu_bound,
    [FINDING_COMMUNICATION] = word_communication,
    [FINDING_SLOW_STEP] = word_slow_step,
    [FINDING_TOP_KERNELS] = word_top_kernels,
    [FINDING_HEADER] = word_header,
    [FINDING_TEMPLATE] = word_template,
    [FINDING_SOURCE] = word_source,
    [FINDING_ANALYSIS] = word_analysis,
    [FINDING_LONG_ACTION] = word_long_action,
    [FINDING_JOB_SLOTS] = word_job_slots,
    [FINDING_THROTTLED] = word_throttled,
    [FINDING_STRAGGLER] = word_straggler,
    [FINDING_MEMORY_GROWTH] = word_memory_growth,
    [FINDING_MEMORY_PEAK] = word_memory_peak,
    [FINDING_CONTENDED] = word_contended,
    [FINDING_OVERSUBSCRIBED] = word_oversubscribed,
    [FINDING_LOCK_QUEUE] = word_lock_queue,
    [FINDING_TINY_PROCESSES] = word_tiny_processes,
    [FINDING_REPEATED] = word_repeated,
    [FINDING_TINY_IO] = word_tiny_io,
    [FINDING_PAGE_FAULTS] = word_page_faults,
    [FINDING_KERNEL] = word_kernel,
    [FINDING_DATA_LOADER] = word_data_loader,
    [FINDING_GIL] = word_gil,
    [FINDING_NATIVE_THREADS] = word_native_threads,
    [FINDING_IMPORTS] = word_imports,
    [FINDING_WORKER_STARTS] = word_worker_starts,
    [FINDING_CHECKPOINTS] = word_checkpoints,
    [FINDING_COPIED_PAGES] = word_copied_pages,
};

void finding_words_make(struct finding_words *words, const struct summary *summary,
                        const struct finding *finding)
{
    buffer_clear(&words->text);
    buffer_clear(&words->advice);
    sentences[finding->kind](&words->text, &words->advice, summary, finding);
    word_python_line(&words->text, &words->advice, finding);
}

void finding_words_free(struct finding_words *words)
{
    buffer_free(&words->text);
    buffer_free(&words->advice);
}

const char *finding_words_advice(struct finding_words *words)
{
    return words->advice.size > 0 ? buffer_text(&words->advice) : NULL;
}

void finding_say_saving(struct buffer *text, const struct summary *summary,
                        const struct finding *finding)
{
    double share =
        known_to_double(finding->saving_ns) / (double)MAX(summary->totals.duration_ns, 1);

    if (share >= 0.005)
        buffer_printf(text, " That could save up to %s (%.0f%%).",
                      units_duration(finding->saving_ns).text, 100 * fmin(share, 1));
}

#include "analyze/findings/findings.h"

#include "analyze/findings/rules.h"

/* Where two rules could explain the same part of the path, the earlier one does. */
static int (*const rules[])(const struct evidence *evidence, finding_array *out) = {
    find_timeouts,
    find_killed,
    find_communication,
    find_straggler,
    find_gpu_starved,
    find_slow_loader,
    find_slow_step,
    find_top_kernels,
    find_compile_costs,
    find_bazel_delays,
    find_worker_restarts,
    find_loader_waits,
    find_checkpoints,
    find_gil_queues,
    find_lock_queues,
    find_slow_imports,
    find_waits,
    find_cpu_throttling,
    find_contention,
    find_oversubscription,
    find_native_threads,
    find_serial_configure,
    find_tiny_processes,
    find_repeated_commands,
    find_serial_runners,
    find_copied_pages,
    find_kernel_time,
    find_loops,
    find_serial_compressors,
    find_slowest_stage,
    excuse_imports,
    find_serial_and_idle,
    find_long_step,
    find_gpu_idle,
    find_gpu_throttling,
    find_memory_growth,
    excuse_growth_in_imports,
    find_memory_peak,
    name_python_lines,
};

#define FINDING_NAMES(constant, kind, topic) {kind, topic},
static const struct {
    const char *kind, *topic;
} names[] = {FINDING_TABLE(FINDING_NAMES)};

const char *finding_kind_name(enum finding_kind kind)
{
    return names[kind].kind;
}

const char *finding_topic(enum finding_kind kind)
{
    return names[kind].topic;
}

int findings_compute(struct evidence *evidence, finding_array *out)
{
    if (!known(evidence->totals->duration_ns))
        return 0;
    evidence->is_explained = calloc(evidence->path->segments.count + 1, sizeof(bool));
    int rc = evidence->is_explained ? 0 : -ENOMEM;

    for (size_t i = 0; rc == 0 && i < COUNT_OF(rules); i++)
        rc = rules[i](evidence, out);
    free(evidence->is_explained);
    evidence->is_explained = NULL;
    return rc < 0 ? rc : keep_costliest(out, 0, SIZE_MAX);
}

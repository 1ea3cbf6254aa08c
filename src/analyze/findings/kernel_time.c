/* `tiny-io`, `page-faults` and `kernel`: the path's CPU time was spent on the kernel's side. */
#include "analyze/findings/rules.h"

#define TINY_CALL_BYTES 512
#define MANY_CALLS_A_SECOND 100e3  /* of CPU time */
#define MANY_FAULTS_A_SECOND 100e3 /* of time in the kernel: a fault takes under 10 us */

static bool key_of_computing(const struct path_segment *segment, const void *context, uint64_t *key)
{
    const struct evidence *evidence = context;

    *key = steps_like(evidence->steps, segment->task);
    return segment->cause == CAUSE_CPU && segment_is_open_work(evidence, segment);
}

/* Sets the kind and the saving. False if the kernel's share is nothing unusual. */
static bool judge(const struct run *run, struct finding *finding)
{
    double cpu_s = tasks_counter_total(run, finding, METRIC_CPU_TIME) / 1e9;
    double system_s = tasks_counter_total(run, finding, METRIC_SYSTEM_TIME) / 1e9;
    struct kernel_evidence *kernel = &finding->kernel;

    kernel->system_share = fmin(system_s / cpu_s, 1);
    kernel->calls = tasks_counter_total(run, finding, METRIC_IO_CALLS);
    kernel->call_bytes = tasks_counter_total(run, finding, METRIC_IO_CALL_BYTES) / kernel->calls;
    kernel->page_faults = tasks_counter_total(run, finding, METRIC_PAGE_FAULTS);
    if (!(system_s > 0 && cpu_s > 0))
        return false;
    /* Each tiny call costs time on the program's side too. */
    if (kernel->calls >= MANY_CALLS_A_SECOND * cpu_s && kernel->call_bytes <= TINY_CALL_BYTES &&
        kernel->system_share >= 0.15) {
        finding->kind = FINDING_TINY_IO;
        return true;
    }
    finding->saving_ns = (int64_t)((double)finding->cost_ns * kernel->system_share);
    if (kernel->page_faults >= MANY_FAULTS_A_SECOND * system_s)
        finding->kind = FINDING_PAGE_FAULTS;
    return kernel->system_share >= (finding->kind == FINDING_PAGE_FAULTS ? 0.4 : 0.6);
}

/* Syncing takes CPU time in the kernel too, and its own finding says more. */
static bool is_known_to_sync(const finding_array *findings, uint32_t task)
{
    ARRAY_EACH(finding, findings)
        if (finding->kind == FINDING_SYNC && finding_task(finding) == task)
            return true;
    return false;
}

int find_kernel_time(const struct evidence *evidence, finding_array *out)
{
    path_part_array parts = {0};

    if (!has_path_of_processes(evidence))
        return 0;
    int rc = path_add_up(evidence->path, evidence->steps, key_of_computing, evidence, &parts);
    for (size_t i = 0; rc == 0 && i < MIN(parts.count, 3); i++) {
        struct finding finding = finding_of_part(FINDING_KERNEL, &parts.items[i]);
        if (!worth_naming(evidence, finding.cost_ns) || !judge(evidence->run, &finding) ||
            !worth_advising(evidence, &finding) ||
            (finding.kind == FINDING_KERNEL && is_known_to_sync(out, finding_task(&finding))))
            continue;
        explain_part(evidence, key_of_computing, evidence, parts.items[i].key);
        rc = findings_add(out, finding);
    }
    ARRAY_FREE(&parts);
    return rc;
}

#include "analyze/findings/findings.h"

#include "analyze/findings/rules.h"
#include "analyze/findings/straggler.h"

static int (*const rules[])(const struct evidence *evidence, finding_array *out) = {
    find_killed,        straggler_find,      find_serial_and_idle,
    find_gpu_idle,      find_cpu_throttling, find_gpu_throttling,
    find_memory_growth, find_memory_peak,    find_contention,
};

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[] = {
        [FINDING_KILLED] = "killed",
        [FINDING_SERIAL] = "serial",
        [FINDING_IDLE] = "idle",
        [FINDING_GPU_IDLE] = "gpu-idle",
        [FINDING_THROTTLED] = "throttled",
        [FINDING_STRAGGLER] = "straggler",
        [FINDING_MEMORY_GROWTH] = "memory-growth",
        [FINDING_MEMORY_PEAK] = "memory-peak",
        [FINDING_CONTENDED] = "contended",
    };

    return names[kind];
}

int findings_add(finding_array *findings, struct finding finding, struct buffer *text)
{
    finding.text = buffer_take(text);
    if (finding.text && ARRAY_PUSH(findings, finding))
        return 0;
    free(finding.text);
    return -ENOMEM;
}

int findings_compute(const struct evidence *evidence, finding_array *out)
{
    if (!known(evidence->totals->duration_ns))
        return 0;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        int rc = rules[i](evidence, out);
        if (rc < 0)
            return rc;
    }
    return keep_costliest(out, 0, SIZE_MAX);
}

void findings_free(finding_array *findings)
{
    ARRAY_EACH(finding, findings)
        free(finding->text);
    ARRAY_FREE(findings);
}

/* What held a run back, in sentences. docs/findings.md has the rules. */
#ifndef RUNCHART_ANALYZE_FINDINGS_FINDINGS_H
#define RUNCHART_ANALYZE_FINDINGS_FINDINGS_H

#include "analyze/figures/gpus.h"
#include "analyze/tasks/label.h"

enum finding_kind {
    FINDING_KILLED,
    FINDING_SERIAL,
    FINDING_IDLE,
    FINDING_GPU_IDLE,
    FINDING_THROTTLED,
    FINDING_STRAGGLER,
    FINDING_MEMORY_GROWTH,
    FINDING_MEMORY_PEAK,
    FINDING_CONTENDED,
};

struct finding {
    enum finding_kind kind;
    int64_t start_ns, end_ns;
    int64_t cost_ns;        /* the wall time at stake, by which findings are ranked */
    struct top_tasks tasks; /* those involved, the most involved first */
    char *text;             /* one sentence in raw bytes, with names between backticks */
};

typedef ARRAY(struct finding) finding_array;

/* What the rules read. */
struct evidence {
    const struct run *run;
    const struct timeline *timeline;
    const struct totals *totals;
    const gpu_totals_array *gpus;
    const struct labels *labels;
};

/* Applies every rule, and ranks the results. Zero or -ENOMEM; free the array in either case. */
int findings_compute(const struct evidence *evidence, finding_array *out);
void findings_free(finding_array *findings);

/* For a rule: adds the finding with the buffer's text, and empties that. Zero or -ENOMEM. */
int findings_add(finding_array *findings, struct finding finding, struct buffer *text);

/* "serial", "gpu-idle" and so on. */
const char *finding_kind_name(enum finding_kind kind);

#endif

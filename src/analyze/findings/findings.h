/* Applies the rules that find what held a run back. */
#ifndef RUNCHART_ANALYZE_FINDINGS_FINDINGS_H
#define RUNCHART_ANALYZE_FINDINGS_FINDINGS_H

#include "analyze/findings/finding.h"
#include "analyze/path/scaling.h"

/* What the rules read. */
struct evidence {
    const struct run *run;
    const struct timeline *timeline;
    const struct totals *totals;
    const gpu_totals_array *gpus;
    const struct family *family;
    const struct steps *steps;
    const struct path *path;
    const struct subtrees *subtrees;
    const struct python_figures *python;
    const struct training *training;
    const struct compiles *compiles;
    bool *is_explained; /* by segment of the path: an earlier rule has a finding for it */
};

/* Applies every rule, and ranks the results. Zero or -ENOMEM; free the array in either case. */
int findings_compute(struct evidence *evidence, finding_array *out);

/* Whether saving this much of a run of that duration deserves the first lines. */
bool saving_is_meaningful(int64_t saving_ns, int64_t duration_ns);

static inline bool finding_matters(const struct finding *finding, int64_t duration_ns)
{
    return finding->always_matters || saving_is_meaningful(finding_stake_ns(finding), duration_ns);
}

#endif

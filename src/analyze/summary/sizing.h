/* What to ask a scheduler for, to run a job again. docs/sizing.md has the rules. */
#ifndef RUNCHART_ANALYZE_SUMMARY_SIZING_H
#define RUNCHART_ANALYZE_SUMMARY_SIZING_H

#include "base/clock.h"
#include "base/units.h"
#include "base/unknown.h"

#define SIZING_MARGIN_PCT 20

struct summary;

enum resource {
    RESOURCE_CPUS,
    RESOURCE_MEMORY,
    RESOURCE_TIME,
    RESOURCE_GPU_MEMORY, /* on one GPU */
    RESOURCE_COUNT,
};

/* Why the job may need more than the run showed. Of two reasons, the later says more. */
enum shortfall {
    SHORTFALL_NONE,
    SHORTFALL_PEAK_UNBOUNDED,
    SHORTFALL_AT_MEMORY_LIMIT,
    SHORTFALL_THROTTLED,
    SHORTFALL_PARTIAL, /* the recording is cut off or cropped */
    SHORTFALL_FAILED,
    SHORTFALL_KILLED,
    SHORTFALL_OUT_OF_MEMORY,
};

/* Amounts are in cores, bytes or nanoseconds. */
struct request {
    int64_t amount;           /* with the margin, and rounded up; or UNKNOWN */
    enum shortfall shortfall; /* any makes the amount a lower bound */
    double limit, used_pct;   /* the limit that the run had and how much of it was used; or NaN */
};

struct sizing {
    struct request of[RESOURCE_COUNT]; /* for one rank */
    int64_t run_count;                 /* of the runs or ranks whose largest this is */
    int64_t rank_count;                /* 1 unless a launcher started several */
    int64_t gpu_count;                 /* that the whole job used; 0 if none is known */
    bool gpus_are_nvidia;
};

/* With nothing known. */
struct sizing sizing_blank(void);
bool sizing_is_known(const struct sizing *sizing);

/* Needs the rest of the summary. Zero or -ENOMEM. */
int sizing_compute(const struct summary *summary, struct sizing *out);

/* Makes `largest` enough for `other` too. */
void sizing_widen(struct sizing *largest, const struct sizing *other);

/* As the JSON spells it: "memory_bytes". */
const char *resource_key(enum resource resource);

#endif

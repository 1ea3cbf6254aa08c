/* What changed from one run, or set of repeats, to another, and what caused it. */
#ifndef RUNCHART_ANALYZE_COMPARE_COMPARE_H
#define RUNCHART_ANALYZE_COMPARE_COMPARE_H

#include "analyze/compare/noise.h"
#include "analyze/compare/wall.h"
#include "model/run.h"

enum side {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
};

enum measure {
    MEASURE_WALL,
    MEASURE_CPU,
    MEASURE_MEMORY,
    MEASURE_READ,
    MEASURE_WRITE,
    MEASURE_TASKS,
    MEASURE_GPU_UTILIZATION,
    MEASURE_GPU_MEMORY,
    MEASURE_ENERGY,
    MEASURE_SAMPLES,
    MEASURE_PROFILE_BYTES,
    MEASURE_COUNT,
};

#define MEASURE_NAMES \
    "wall|cpu|memory|read|write|tasks|gpu-util|gpu-memory|energy|samples|profile-bytes"

struct measure_info {
    const char *name; /* as --fail-if spells it */
    const char *title;
    enum unit unit;
    double trifle; /* a change smaller than this is not worth explaining */
};

const struct measure_info *measure_info(enum measure measure);
bool measure_find(const char *name, size_t length, enum measure *measure);

/* One quantity on both sides. A side is unknown, with a NaN centre, if any of its runs lacks it. */
struct change {
    struct estimate sides[SIDE_COUNT];
};

static inline double change_amount(const struct change *change)
{
    return change->sides[SIDE_NEW].centre - change->sides[SIDE_BASE].centre;
}

/* As a percentage of the base: infinite for growth from nothing. */
static inline double change_percent(const struct change *change)
{
    double amount = change_amount(change);

    return amount == 0 ? 0 : 100 * amount / change->sides[SIDE_BASE].centre;
}

/* How often noise alone gives so large a change in this direction; NaN if noise is unknown. */
double change_p_value(const struct change *change);

/* Whether a change is known, not small, and not explained by noise. */
bool change_is_notable(const struct change *change, enum measure measure);

enum contributor_kind {
    CONTRIBUTOR_PROGRAM,
    CONTRIBUTOR_TASK,
    CONTRIBUTOR_RECIPE,
    CONTRIBUTOR_CATEGORY, /* of build steps or spans */
    CONTRIBUTOR_PHASE,
    CONTRIBUTOR_FUNCTION,
    CONTRIBUTOR_KERNEL,
    CONTRIBUTOR_GPU,
    CONTRIBUTOR_CAUSE, /* of the critical path */
    CONTRIBUTOR_LINE,  /* of Python */
    CONTRIBUTOR_KIND_COUNT,
};

enum contributor_status {
    CONTRIBUTOR_GREW,
    CONTRIBUTOR_SHRANK,
    CONTRIBUTOR_APPEARED,
    CONTRIBUTOR_WENT,
    CONTRIBUTOR_UNKNOWN, /* both sides have it, but only one has its figure */
};

struct contributor {
    const char *name;
    const char *versions[SIDE_COUNT]; /* of a recipe, where they differ; or NULL */
    enum contributor_status status;
    struct change change;
};

typedef ARRAY(struct contributor) contributor_array;

/* By which causes are ranked: the size of the change, or else of the one figure that is known. */
double contributor_size(const struct contributor *cause);

const char *contributor_kind_name(enum contributor_kind kind);
const char *contributor_status_name(enum contributor_status status);

struct comparison {
    size_t run_counts[SIDE_COUNT];
    ARRAY(double) values[MEASURE_COUNT][SIDE_COUNT]; /* one a run; NaN where it lacks the measure */
    ARRAY(const char *) warnings;
    struct wall_side walls[SIDE_COUNT];
    const char *side_names[SIDE_COUNT]; /* for the sentences on causes; the caller may set them */

    /* Set by comparison_finish. */
    struct change totals[MEASURE_COUNT];
    struct wall_change wall;
    ARRAY(const char *) other_settings; /* the warnings on what differs, apart from host names */
    contributor_array causes[MEASURE_COUNT][CONTRIBUTOR_KIND_COUNT]; /* largest change first */

    struct pool texts;
    struct costs *costs;
    struct conditions *conditions;
    bool failed; /* memory ran out */
};

/* NULL if memory ran out. */
struct comparison *comparison_new(void);

/* Takes what it needs from the run, which may then be freed. `name` is for warnings. */
int comparison_add(struct comparison *comparison, enum side side, const char *name,
                   const struct run *run, struct error *err);
int comparison_add_summary(struct comparison *comparison, enum side side, const char *name,
                           const struct summary *summary, struct error *err);
void comparison_warn(struct comparison *comparison, const char *format, ...) PRINTF_LIKE(2, 3);

/* Needs a run on each side. Keeps the `top` largest causes of each kind, or with 0 all of them. */
int comparison_finish(struct comparison *comparison, size_t top, struct error *err);
void comparison_free(struct comparison *comparison);

static inline const char *side_name(enum side side)
{
    return side == SIDE_BASE ? "BASE" : "NEW";
}

#endif

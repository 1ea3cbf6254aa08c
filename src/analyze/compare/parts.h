/* What the files of the comparison share. Each sets comparison->failed if memory runs out. */
#ifndef RUNCHART_ANALYZE_COMPARE_PARTS_H
#define RUNCHART_ANALYZE_COMPARE_PARTS_H

#include "analyze/compare/compare.h"
#include "analyze/summary/summary.h"

/* A value for every measure; NaN where it does not apply or is not known. */
struct amounts {
    double of[MEASURE_COUNT];
};

struct amounts amounts_unknown(void);

/* The comparison's copy of the buffer's text, which is then emptied. Never NULL. */
const char *comparison_keep(struct comparison *comparison, struct buffer *text);

/*
 * The costs are what each program, task, phase and function cost in each run. An item that only
 * one side has is folded into its fallback: a looser identity, which the other side may share.
 */
struct costs *costs_new(void);
void costs_free(struct costs *costs);
void costs_begin_run(struct comparison *comparison, enum side side);

/* The item of this kind and key. If it is new, the caller describes it. NO_ID without memory. */
uint32_t costs_item(struct comparison *comparison, enum contributor_kind kind, const void *key,
                    size_t size, bool *is_new);

/* The texts must be the comparison's. `version` may be NULL, and `fallback` NO_ID. */
void costs_describe(struct comparison *comparison, uint32_t id, const char *name,
                    const char *version, uint32_t fallback);

/* Adds to the current run's figures for the item. Peaks are not added: the largest stays. */
void costs_add(struct comparison *comparison, uint32_t id, const struct amounts *amounts);

/* Fills comparison->causes. */
void costs_find_causes(struct comparison *comparison, size_t top);

/* Enters a run's programs, tasks, phases, functions and GPUs, and its profile's totals. */
void causes_collect(struct comparison *comparison, const struct summary *summary,
                    struct amounts *totals);
void costs_add_python_lines(struct comparison *comparison, const struct summary *summary);

/* Conditions are what should be equal for a comparison to be fair: machine, settings, outcome. */
struct conditions *conditions_new(void);
void conditions_free(struct conditions *conditions);
void conditions_collect(struct comparison *comparison, enum side side,
                        const struct summary *summary);
void conditions_warn(struct comparison *comparison);

#endif

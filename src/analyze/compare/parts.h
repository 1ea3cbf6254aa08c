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
 * The ledger holds what each program, task, phase and function cost in each run. An item that only
 * one side has is folded into its fallback: a looser identity, which the other side may share.
 */
struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);
void ledger_begin_run(struct comparison *comparison, enum side side);

/* The item of this kind and key. If it is new, the caller describes it. NO_ID without memory. */
uint32_t ledger_item(struct comparison *comparison, enum cause_kind kind, const void *key,
                     size_t size, bool *is_new);

/* The texts must be the comparison's. `version` may be NULL, and `fallback` NO_ID. */
void ledger_describe(struct comparison *comparison, uint32_t id, const char *name,
                     const char *version, uint32_t fallback);

/* Adds to the current run's figures for the item. Peaks are not added: the largest stays. */
void ledger_charge(struct comparison *comparison, uint32_t id, const struct amounts *amounts);

/* Fills comparison->causes. */
void ledger_settle(struct comparison *comparison, size_t top);

/* Enters a run's programs, tasks, phases, functions and GPUs. Returns its count of samples. */
double causes_collect(struct comparison *comparison, const struct summary *summary);

/* Traits are what should be equal for a comparison to be fair: machine, settings, outcome. */
struct traits *traits_new(void);
void traits_free(struct traits *traits);
void traits_collect(struct comparison *comparison, enum side side, const struct summary *summary);
void traits_warn(struct comparison *comparison);

#endif

/* The sentences of a trend. All append raw bytes, with names between backticks. */
#ifndef RUNCHART_REPORT_WORDING_TREND_H
#define RUNCHART_REPORT_WORDING_TREND_H

#include "analyze/trend/trend.h"
#include "base/units.h"

/* "50 runs of `make`, from 2026-01-05 03:00 to 2026-02-23 03:00 UTC" */
void say_trend_title(struct buffer *text, const struct trend *trend);

/* "CPU time rose from 1.20 s to 1.42 s (+18.3%) at run 31 (`31.runchart`, commit 3f2a91c...)." */
void say_trend_change(struct buffer *text, const struct trend *trend,
                      const struct trend_change *change);

/* Why, from a finished comparison of the runs around the change. May append nothing. */
void say_trend_reason(struct buffer *text, const struct trend_change *change,
                      const struct comparison *comparison);

/* What a limit was held to. */
void say_trend_verdict(struct buffer *text, const struct trend *trend, const struct limit *limit);

/* "failed", "another machine (...)", "outlier in wall, cpu"; or nothing. */
void say_run_marks(struct buffer *text, const struct trend_run *run);

/* "2026-01-05 03:00" in UTC, and "3f2a91c0de"; empty if unknown. */
struct quantity trend_date(const struct trend_run *run);
struct quantity trend_commit(const struct trend_run *run);

/* Whether a figure is known, and in some run above zero. */
bool trend_shows(const struct trend *trend, enum measure measure);

#define TREND_STEADY "No figure changed its level."

#endif

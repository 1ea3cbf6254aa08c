/* Sentences on a profile. All append raw bytes (see base/text.h). */
#ifndef RUNCHART_REPORT_WORDING_PROFILE_H
#define RUNCHART_REPORT_WORDING_PROFILE_H

#include "analyze/summary/summary.h"
#include "base/units.h"

/* A weight of the run's first event in its own unit: "1.20 s", "64.0 MiB" or "1,200". */
struct quantity profile_weight_text(const struct run *run, int64_t weight);

/* "120 samples", "120 samples, 1.20 s" or "1.20 s": as much as the profile knows. */
void say_profile_amount(struct buffer *text, const struct run *run, struct profile_amount amount);

/* The same, and of which event. */
void say_profile_total(struct buffer *text, const struct run *run, struct profile_amount total);

/* The hottest functions and who calls them, with names between backticks; or nothing. */
void say_hottest(struct buffer *text, const struct summary *summary);

#endif

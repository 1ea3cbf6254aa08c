/* The limits of `compare --fail-if`. */
#ifndef RUNCHART_ANALYZE_COMPARE_LIMIT_H
#define RUNCHART_ANALYZE_COMPARE_LIMIT_H

#include "analyze/compare/compare.h"

enum verdict {
    VERDICT_PASSED,
    VERDICT_WITHIN_NOISE, /* past the limit, but noise could have done that: it passes */
    VERDICT_FAILED,
};

struct limit {
    const char *text; /* as it was given; not copied */
    enum measure measure;
    bool is_ceiling; /* `>`: a change above the amount fails */
    bool is_percent;
    double amount; /* signed; a percentage of the base, or in the measure's unit */

    /* Set by limit_judge. */
    enum verdict verdict;
    double p_value; /* NaN if the noise is unknown */
};

typedef ARRAY(struct limit) limit_array;

/* Reads "cpu>10%", "wall>5s", "gpu-util<-10%". */
int limit_parse(const char *text, struct limit *out, struct error *err);

/* Appends a limit for each text. */
int limits_parse(const char *const *texts, size_t count, limit_array *out, struct error *err);

/* Whether the change goes past the limit, whatever the noise. */
bool limit_is_exceeded(const struct limit *limit, const struct change *change);

/* Fails if a side lacks the measure, which must never pass for no change. */
int limit_judge(struct limit *limit, const struct comparison *comparison, struct error *err);

const char *verdict_name(enum verdict verdict);
size_t limits_count_failed(const limit_array *limits);

#endif

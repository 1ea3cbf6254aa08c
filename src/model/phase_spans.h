/* From a run's marks to the phases that they begin and end. */
#ifndef RUNCHART_MODEL_PHASE_SPANS_H
#define RUNCHART_MODEL_PHASE_SPANS_H

#include "model/run.h"

struct phase_span {
    const struct mark *begin;
    int64_t end_ns;  /* UNKNOWN if nothing ended it */
    uint32_t parent; /* the earlier span that encloses it, or NO_ID */
};

typedef ARRAY(struct phase_span) phase_span_array;

/* Tells one sequence of the mark's track from all others of the run. */
static inline uint64_t phase_sequence_key(const struct mark *mark, uint64_t sequence)
{
    return hash_number(sequence) + mark->track;
}

/* By start, into an empty array, which the caller frees whatever is returned: zero or -ENOMEM. */
int phase_spans_find(const struct run *run, phase_span_array *out);

#endif

/* What the summary would say of a run so far, as bytes that one process can hand to another. */
#ifndef RUNCHART_REPORT_LIVE_FINDINGS_H
#define RUNCHART_REPORT_LIVE_FINDINGS_H

#include "base/buffer.h"
#include "model/run.h"

/* A zeroed one has nothing to say. */
struct live_findings {
    int64_t duration_ns; /* of the run that they are about */
    struct buffer notes; /* labels and raw texts in turn, each with its NUL; the chief one first */
};

/* Appends the notes on a finished run. This takes longer the longer the run is. */
int live_findings_append(struct buffer *notes, const struct run *run, struct error *err);

/* Replaces the notes with one that says that there are none, and why. */
void live_findings_note_failure(struct live_findings *findings);

#endif

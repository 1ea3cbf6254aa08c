/*
 * The first lines of every view: what failed, where the time went, the largest cause, and what to
 * try. The texts are raw bytes, with names between backticks.
 */
#ifndef RUNCHART_REPORT_WORDING_OPENING_H
#define RUNCHART_REPORT_WORDING_OPENING_H

#include "analyze/summary/summary.h"

enum opening_line {
    OPENING_FAILED,
    OPENING_TIME,
    OPENING_HOTTEST,
    OPENING_CAUSE,
    OPENING_TRY,
    OPENING_LINES,
};

struct opening {
    struct buffer lines[OPENING_LINES]; /* empty where there is nothing to say */
    const struct finding *finding;      /* that the last two are about, or NULL */
};

/* "Failed", "Time", "Hottest", "Cause" or "Try". */
const char *opening_label(enum opening_line line);

/* Zero or -ENOMEM; free it in either case. */
int opening_make(const struct summary *summary, struct opening *out);
void opening_free(struct opening *opening);

/* Appends the sentence on the step that failed the run, which must have one. */
void opening_say_failure(struct buffer *text, const struct summary *summary);

#endif

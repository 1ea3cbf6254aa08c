/*
 * Works out the findings so far. That needs the whole run, finished, and so is done in a fork: the
 * view never waits for it, and keeps its own run open. Each analysis is followed by a pause in
 * proportion to its cost, so that they take the same share of a core however long the run is.
 */
#ifndef RUNCHART_WATCH_FINDINGS_HELPER_H
#define RUNCHART_WATCH_FINDINGS_HELPER_H

#include "record/os/helper.h"
#include "report/live/findings.h"

/* A zeroed one is idle. It must stay at one address. */
struct findings_helper {
    struct helper process;
    bool is_busy, is_behind;
    int pipe;                   /* while it is busy */
    struct live_findings draft; /* likewise */
    int64_t due_ns, cost_ns;
};

struct analysis {
    struct run *run; /* only the fork's copy is changed */
    bool is_finished;
    bool is_urgent; /* it need not wait for the pause to end */
};

static inline void findings_helper_note_change(struct findings_helper *helper)
{
    helper->is_behind = true;
}

int findings_helper_start_if_due(struct findings_helper *helper, const struct analysis *analysis,
                                 struct error *err);

/* Replaces the findings if an analysis has ended, and says so. With `waits`, it waits for that. */
bool findings_helper_collect(struct findings_helper *helper, bool waits,
                             struct live_findings *findings);
void findings_helper_stop(struct findings_helper *helper);

#endif

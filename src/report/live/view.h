/* The view of `runchart top`: what the user has chosen to see, and the frame that follows from it.
 */
#ifndef RUNCHART_REPORT_LIVE_VIEW_H
#define RUNCHART_REPORT_LIVE_VIEW_H

#include "report/live/findings.h"
#include "report/live/listing.h"
#include "report/live/screen.h"

enum progress_state {
    RUN_LIVE,
    RUN_SILENT,     /* its recorder is there, but has written nothing lately */
    RUN_INCOMPLETE, /* it has no end, and no recorder is known */
    RUN_ENDED,
};

/* What is watched. It stays the caller's, who may change it between two frames. */
struct watched_run {
    const char *name; /* for a run without a title */
    struct history history;
    enum progress_state state;
    struct live_findings findings;
    struct buffer output; /* the command's latest line, if that does not reach the terminal */
};

enum page {
    PAGE_TASKS,
    PAGE_DETAILS, /* the tasks, with all about the selected one below */
    PAGE_FINDINGS,
    PAGE_HELP,
};

struct view {
    const struct watched_run *watched;
    int64_t time_ns; /* that is shown; UNKNOWN for the latest */
    enum page page;
    bool is_typing;    /* keys go to the search */
    uint32_t selected; /* a task; NO_ID for the first that is listed */
    size_t first_entry, shown_entries;
    struct moment moment;
    struct listing listing;
};

struct view view_of(const struct watched_run *watched);
void view_free(struct view *view);

/* The time that is shown by default: the last, or just before the end of a run that has ended. */
int64_t view_latest_ns(const struct view *view);

/* What a cell of the charts and a step in time stand for: a second, or less in a short run. */
int64_t view_step_ns(const struct view *view);

/* Brings the moment and the listing up to date. False if memory ran out. */
bool view_refresh(struct view *view);

/* The entry of the selected task, or NULL if nothing is listed. */
const struct entry *view_selection(const struct view *view);

/* Refreshes the view, and replaces what is on the screen. Zero or -ENOMEM. */
int view_draw(struct view *view, struct screen *screen);

#endif

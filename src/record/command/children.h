/* The recorder as a parent: it reaps the command and every orphan, and keeps the kernel's totals.
 */
#ifndef RUNCHART_RECORD_COMMAND_CHILDREN_H
#define RUNCHART_RECORD_COMMAND_CHILDREN_H

#include "record/capture/capture.h"

struct children {
    struct session *session;
    const struct capture *tier; /* or NULL */
    void *tier_state;
    struct usage before;    /* of children reaped before the recording */
    int64_t launcher_bytes; /* a peak up to this may be that of the fork that became the command */
    int64_t wait_status;    /* the command's, or UNKNOWN until it has ended */
    int64_t end_ns;
    int64_t served_ns; /* when it last looked */
};

/* Before the command is forked. Makes the recorder a subreaper. */
void children_init(struct children *children, struct session *session);

/* Handles every pending change, or stops at the deadline. Returns whether it got to the end. */
bool children_serve(struct children *children, int64_t deadline_ns);

/* What the kernel counted for the processes that the recorder has reaped, without its helpers. */
struct usage children_usage(const struct children *children);

/* The highest RSS of any one process that the command waited for, or its own; or UNKNOWN. */
int64_t children_largest_rss(const struct children *children);

#endif

/* What a recording says about the run as a whole. */
#ifndef RUNCHART_RECORD_DESCRIBE_H
#define RUNCHART_RECORD_DESCRIBE_H

#include "record/command/children.h"
#include "record/destination.h"
#include "record/ticker.h"

/* The tracks, and the facts that are known before the start. */
void describe_start(struct session *session, const struct rank *rank);

/* Once the target is in the tree. */
void describe_target(struct session *session);

/* The totals up to end_ns. */
struct outcome describe_progress(const struct session *session, int64_t end_ns);

/* The final totals. Also writes the tasks that still run, and warns of what was missed. */
struct outcome describe_end(struct session *session, const struct children *children,
                            const struct ticker *ticker);

#endif

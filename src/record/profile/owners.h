/* Which task a pid stood for at a time: samples arrive after their process has ended. */
#ifndef RUNCHART_RECORD_PROFILE_OWNERS_H
#define RUNCHART_RECORD_PROFILE_OWNERS_H

#include "record/session/session.h"

struct owner {
    const char *program;
    int64_t start_ns;
    uint32_t task;
    uint32_t earlier; /* the one that had the pid before it, or NO_ID */
};

/* A zeroed one is empty. For the main thread. */
struct owners {
    ARRAY(struct owner) ended;
    struct map latest_by_pid;
    struct pool programs;
};

void owners_add_ended(struct owners *owners, struct tree *tree, struct process *process);

/* False if the recording has not seen the process. With an UNKNOWN time, the latest is taken. */
bool owners_find(const struct owners *owners, struct tree *tree, int64_t pid, int64_t time_ns,
                 struct owner *out);
void owners_free(struct owners *owners);

#endif

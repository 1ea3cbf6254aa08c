/* How a process ended, from the status that wait() gives, or UNKNOWN. */
#ifndef RUNCHART_RECORD_OS_WAIT_STATUS_H
#define RUNCHART_RECORD_OS_WAIT_STATUS_H

#include <sys/wait.h>

#include "base/unknown.h"

/* Each is UNKNOWN unless the process is known to have ended that way. */
struct ending {
    int64_t exit_code, signal;
};

static inline struct ending wait_status_decode(int64_t wait_status)
{
    int status = (int)known_or(wait_status, 0);

    if (WIFSIGNALED(status))
        return (struct ending){UNKNOWN, WTERMSIG(status)};
    return (struct ending){known(wait_status) ? WEXITSTATUS(status) : UNKNOWN, UNKNOWN};
}

#endif

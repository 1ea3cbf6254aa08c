/* A descriptor of a process, which becomes readable when it ends, and outlasts it. */
#ifndef RUNCHART_RECORD_OS_PIDFD_H
#define RUNCHART_RECORD_OS_PIDFD_H

#include <stdint.h>
#include <sys/types.h>

/* -1 with errno set if the process is gone, and before Linux 5.3. */
int pidfd_of(pid_t pid);

/* Its status as wait() gives it, once it has been reaped. UNKNOWN before that, or Linux 6.15. */
int64_t pidfd_wait_status(int pidfd);

#endif

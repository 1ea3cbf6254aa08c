/* The limits that a process runs under, by cgroup v1 or v2 and by its CPU affinity. */
#ifndef RUNCHART_RECORD_HOST_CGROUP_H
#define RUNCHART_RECORD_HOST_CGROUP_H

#include <stdint.h>
#include <sys/types.h>

struct cgroup_limits {
    double cpu_quota;           /* in cores; NaN without one */
    double cpu_limit;           /* the least of that and the affinity; NaN if neither is known */
    int64_t memory_limit_bytes; /* UNKNOWN without one */
};

/* Each is the tightest among the cgroup and those above it. A pid of 0 is the caller. */
struct cgroup_limits cgroup_read_limits(const char *proc_root, const char *sys_root, pid_t pid);

#endif

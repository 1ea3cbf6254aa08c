/* This machine as `runchart env` describes it. */
#ifndef RUNCHART_RECORD_ENVIRONMENT_MACHINE_H
#define RUNCHART_RECORD_ENVIRONMENT_MACHINE_H

#include <stdio.h>

#include "base/clock.h"
#include "record/environment/environment.h"
#include "record/environment/python.h"
#include "record/gpu/monitor.h"
#include "record/host/cgroup.h"

struct machine {
    char date[32];
    struct environment system;
    struct cgroup_limits limits;
    int64_t cpus, memory_bytes;
    const char *waits_hidden;  /* why threads' waits cannot be named here, or NULL */
    const char *waits_limited; /* why some cannot, or NULL */
    struct loop loop;
    struct gpu_monitor *gpus;
    struct python_answers python;
};

/*
 * Fills a zeroed *machine, which must not move, and must be released after a failure too. `python`
 * is an interpreter that has to exist, or NULL for the one on PATH, if any.
 */
int machine_read(struct machine *machine, const char *python, int64_t timeout_ns,
                 struct error *err);
void machine_release(struct machine *machine);

/* Both also try each capture method. Write errors are the stream's. */
void machine_print_text(FILE *out, const struct machine *machine);
void machine_write_json(FILE *out, const struct machine *machine);

#endif

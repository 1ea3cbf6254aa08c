/* One BitBake build, as its files are read. */
#ifndef RUNCHART_IMPORT_FORMATS_BUILDSTATS_BUILD_H
#define RUNCHART_IMPORT_FORMATS_BUILDSTATS_BUILD_H

#include "base/clock.h"
#include "import/formats/importer.h"
#include "import/text/blocks.h"

enum build_file {
    BUILD_FILE_NONE,
    BUILD_FILE_TASK,
    BUILD_FILE_TOTALS,
    BUILD_FILE_CPU,
    BUILD_FILE_DISK,
    BUILD_FILE_MEMORY,
    BUILD_FILE_SPACE,
    BUILD_FILE_NETWORK,
    BUILD_FILE_PRESSURE_CPU,
    BUILD_FILE_PRESSURE_IO,
    BUILD_FILE_PRESSURE_MEMORY,
    BUILD_FILE_COUNT,
};

/* Times are Unix times, and 0 until they are known. */
struct build {
    struct pool texts;
    ARRAY(struct task) tasks;
    int64_t start_ns, end_ns; /* as build_stats states them */
    int64_t first_sample_ns, last_sample_ns;
    int64_t impossible_count; /* of tasks that were left out */
    unsigned logs_read;
};

int build_read_task(struct build *build, struct input *in, struct error *err);
int build_read_log(struct build *build, enum build_file kind, struct input *in, struct run *run,
                   struct error *err);

/* `elapsed_ns` is the duration that the task's file states, or UNKNOWN. */
bool build_times_are_possible(const struct task *task, int64_t elapsed_ns);

/* Once all files are read. Warns of what it leaves out. */
int build_leave_out_impossible(struct build *build, struct run_writer *out, struct error *err);

/* If the line is "KEY: value", in any letter case, the value; otherwise NULL. */
const char *build_value_of(const char *line, const char *key);

#endif

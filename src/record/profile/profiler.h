/* What a profiler implements. The one list of them is in profile.c. */
#ifndef RUNCHART_RECORD_PROFILE_PROFILER_H
#define RUNCHART_RECORD_PROFILE_PROFILER_H

#include "record/profile/owners.h"
#include "record/profile/tool.h"
#include "record/session/session.h"

/* One use of a profiler. */
struct profiling {
    const struct profiler *profiler;
    const struct record_options *options;
    struct session *session; /* NULL while it is only probed */
    bool named;              /* by the user, so that no other would be tried in its place */
    int64_t rate_hz;
    char *program; /* the path of the profiler's program or library */
    char *output;  /* where it is to put its own output */
    char *viewed;  /* the file in that to show, if it is a folder of several */
    struct tool tool;
    struct owners owners;
    int64_t sample_count;
    bool has_run;      /* it reached the end of a recording */
    bool failed;       /* and the user has been told */
    bool left_running; /* some of the command's processes outlive the recording */
    void *state;       /* the profiler's own */
};

enum profiler_output {
    OUTPUT_FILE,   /* an empty one is there already */
    OUTPUT_FOLDER, /* likewise */
    OUTPUT_BUNDLE, /* a folder that the profiler insists on making itself */
};

/* Every step is optional. An error before `tick` stops runchart; a later one is a warning. */
struct profiler {
    const char *name;
    const char *summary;
    const char *program; /* to find on PATH, or NULL */
    const char *remedy;  /* for when it is missing */
    const char *suffix;  /* of its own output, or NULL if it has none */
    enum profiler_output output;
    const char *viewer;         /* the command that shows that output, up to the path */
    enum record_target reaches; /* the widest target that it can take */
    int64_t usual_rate_hz;
    int64_t patience_ns; /* how long its program may do nothing once it is asked to stop */
    size_t state_size;   /* the state starts zeroed */

    int (*probe)(struct profiling *profiling, struct error *err);
    int (*prepare)(struct profiling *profiling, struct error *err); /* the command's environment */
    int (*attach)(struct profiling *profiling, struct error *err);  /* the command is held */
    int (*tick)(struct profiling *profiling, int64_t now_ns, struct error *err); /* while it runs */
    int (*executed)(struct profiling *profiling, struct process *process, struct error *err);
    int (*stop)(struct profiling *profiling, struct error *err);
    int (*read)(struct profiling *profiling, struct error *err);
    int (*mask)(const char *output, struct error *err); /* the secrets in its own output */
    void (*close)(struct profiling *profiling);
};

extern const struct profiler builtin_profiler, perf_profiler, pprof_profiler, py_spy_profiler;
extern const struct profiler sample_profiler, xctrace_profiler, iprofiler_profiler;

#endif

/*
 * One recording, as its parts see it. Everything runs on the main thread, which also serves traced
 * processes: a hook that takes long holds up the command. Times are clock_now_ns() as it is.
 */
#ifndef RUNCHART_RECORD_SESSION_SESSION_H
#define RUNCHART_RECORD_SESSION_SESSION_H

#include <sys/types.h>

#include "base/buffer.h"
#include "model/facts.h"
#include "model/writer.h"
#include "record/os/loop.h"
#include "record/os/variables.h"

struct process;
struct tree;

enum record_target {
    RECORD_COMMAND, /* starts it */
    RECORD_PID,     /* follows a running tree, and must not stop or signal it */
    RECORD_SYSTEM,  /* every process that the recorder can see */
};

enum say_level {
    SAY_NOTE,
    SAY_WARNING
};

struct record_options {
    enum record_target target;
    char **command;
    int64_t pid;
    int64_t duration_ns; /* or 0 */
    int64_t interval_ns;
    const char *output;  /* with %h, %r and %p; NULL for a default name */
    const char *capture; /* a tier's name, or "auto" */
    bool wait_all;
    bool keep_secrets;
    const char *phase_pattern;
    const char *python;      /* "auto" or "off"; NULL is off */
    const char *profile;     /* NULL: none; "": the first that works */
    int64_t profile_rate_hz; /* or 0 for the profiler's usual rate */
    const char *profile_dir;
    const char *socket_path; /* where to listen for marks; NULL for a private folder */
    int64_t ready_fd;      /* gets a newline and the file's path once recording has begun; or -1 */
    const char *proc_root; /* "/proc" and "/sys", except in tests */
    const char *sys_root;
    void (*say)(enum say_level level, const char *text);
};

struct session {
    const struct record_options *options;
    struct run_writer *out; /* any thread may write to it */
    const char *path;       /* of the recording */
    uint32_t host_track, tree_track;
    struct loop loop;
    struct tree *tree;
    struct variables environment; /* the command's; may be changed until the fork */
    pid_t pid;                    /* the command or the --pid; 0 before the fork and for --system */
    const char *capture;          /* the tier's name, from `attach` on */
    int64_t start_ns;             /* from the first tick on */
    int64_t wall_clock_ns;        /* Unix time at start_ns */
    int64_t end_ns;               /* UNKNOWN until the last tick */
    int stop_signal;       /* while the command is stopped; a tier that traces it keeps this up */
    int64_t max_rss_bytes; /* from the command's wait4, also if a tier made that call; or 0 */
    bool interrupted;      /* a signal to end came while there was no command to pass it to */
    bool lost_output;      /* the relay took output from the command, and could not write it */
    int64_t reaped_system_ns, reaped_faults; /* of the processes that the recorder reaped */
    /* Of a tier that holds events back until the tick: reports them now. Or NULL. */
    void (*catch_up)(void *context);
    void *catch_up_context;
    int output_fds[2]; /* what the command gets as stdout and stderr; -1 for the recorder's */

    /* Hears that a phase began or ended a moment ago, or is NULL. For the main thread. */
    void (*on_phase)(void *context, int64_t time_ns);
    void *phase_context;
};

/* Tells the user now. A warning is also kept in the recording. For the main thread. */
void session_warn(struct session *session, const char *format, ...) PRINTF_LIKE(2, 3);
void session_note(struct session *session, const char *format, ...) PRINTF_LIKE(2, 3);

/* The text as it may be stored: with its secrets masked in `scratch`, unless they are to be kept.
 */
const char *session_mask(const struct session *session, const char *text, struct buffer *scratch);

enum process_event {
    PROCESS_STARTED,
    PROCESS_EXECUTED,
    PROCESS_ENDED
};

/* Something else that goes into a recording, named in one list. Every hook but `open` is optional.
 */
struct source {
    const char *name;

    /*
     * Before the command is forked. Leaving *state NULL means that there is nothing to do, and no
     * other hook is called. An error here or in `attach` ends runchart before the command starts.
     */
    int (*open)(struct session *session, void **state, struct error *err);

    /* session->pid exists and is in the tree; a command is held just before its exec. */
    int (*attach)(void *state, struct error *err);

    /* The command's exec has succeeded. */
    void (*launched)(void *state);

    /* At the start, then at each interval, after the processes were sampled. */
    void (*tick)(void *state, int64_t now_ns);

    /* After PROCESS_ENDED returns, the process is freed. */
    void (*process)(void *state, enum process_event event, struct process *process);

    /* The run is over, and the recording still open: write what is left. */
    void (*stop)(void *state);

    /* Always called last, also without `stop`. */
    void (*close)(void *state);
};

#endif

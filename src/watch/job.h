/*
 * The recorder that `top` starts for a command or a pid. It has a session of its own, so that
 * neither the keys nor the end of the terminal reach the command.
 */
#ifndef RUNCHART_WATCH_JOB_H
#define RUNCHART_WATCH_JOB_H

#include "base/buffer.h"
#include "record/os/helper.h"

struct job_plan {
    int (*record)(int argc, char **argv); /* runs `runchart record` */
    char **command;                       /* or NULL */
    const char *pid, *output;             /* either may be NULL */
    bool
        takes_stdout; /* the view is printed there, so it is not the command's even if redirected */
};

/* It must stay at one address. */
struct job {
    struct helper recorder;
    bool runs_command;
    bool is_temporary;      /* nobody asked to keep the recording */
    struct buffer path;     /* of the recording; empty if that never began */
    struct buffer log_path; /* of a command's output; empty if the log has no name */
    int log;                /* has what would have gone to the terminal, or -1 */
};

#define JOB_NONE ((struct job){.log = -1})

/* Returns once the recording has begun or was refused. Close the job whatever is returned. */
int job_start(struct job *job, const struct job_plan *plan, struct error *err);
bool job_has_ended(struct job *job);

/* Replaces the text with the last line of the log that is not empty. Raw bytes. */
void job_read_last_line(const struct job *job, struct buffer *line);

/* Appends the log, or the end of a long one. Returns whether that was all of it. */
bool job_append_log(const struct job *job, struct buffer *out);
void job_remove_log(struct job *job);

/* A command goes on, and is recorded to its end. The recording of a pid ends here. */
void job_close(struct job *job);

#endif

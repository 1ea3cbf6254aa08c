/* A run of an external profiler's program. What it prints is kept from the user's terminal. */
#ifndef RUNCHART_RECORD_PROFILE_TOOL_H
#define RUNCHART_RECORD_PROFILE_TOOL_H

#include "base/buffer.h"
#include "record/os/helper.h"
#include "record/os/loop.h"

/* A zeroed one has not started. It must stay at one address until tool_close. */
struct tool {
    struct helper helper;
    struct helper undertaker; /* kills it if the recorder dies, where the kernel cannot */
    int lifeline_fd;
    const char *name;
    struct loop *loop;
    bool is_open, is_listening;
    int message_fd;
    struct buffer messages; /* their start only */
    const char *ready_text; /* may be set after starting: what it prints once it samples */
    int64_t ready_ns;       /* when it did, or 0 */
};

struct tool_spec {
    const char *const *argv; /* argv[0] is a path */
    struct loop *loop;       /* reads its messages meanwhile; or NULL */
    int output_fd;           /* its standard output; or 0 to take that as messages too */
    int extra_fds[2];        /* its descriptors 3 and 4, or 0 */
};

int tool_start(struct tool *tool, const struct tool_spec *spec, struct error *err);

/* Waits until it has exited, or fd (-1: none) is readable. False if the time ran out first. */
bool tool_wait(struct tool *tool, int fd, int64_t timeout_ns);

bool tool_has_failed(struct tool *tool);

/* Describes how it ended, with what it said. Returns -EIO. */
int tool_explain(struct tool *tool, struct error *err);

/* Interrupts it, and waits while it ends or writes to `output`. Kills it if it does neither. */
int tool_finish(struct tool *tool, const char *output, int64_t patience_ns, struct error *err);

/* Runs a program to its end, and fails unless that succeeds. */
int tool_try(const char *const *argv, struct error *err);

/* Kills it if it still runs. */
void tool_close(struct tool *tool);

#endif

/* Starts the command with the state that the recorder itself was started with. */
#ifndef RUNCHART_RECORD_COMMAND_LAUNCH_H
#define RUNCHART_RECORD_COMMAND_LAUNCH_H

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

/* What the recorder changes about itself, and the command must not notice. */
struct inheritance {
    sigset_t mask;
    bool ignored_children; /* SIGCHLD was ignored */
};

struct launch {
    pid_t pid;
    int release_fd;
    int report_fd; /* readable once the exec has worked or failed */
};

#define LAUNCH_NONE ((struct launch){0, -1, -1})

/* Notes the state. Closed standard descriptors get a stand-in, so that no file takes their place.
 */
void inheritance_save(struct inheritance *inheritance);

/* Forks, and leaves the child waiting. Where output_fds are not -1 they become its 1 and 2. */
int launch_hold(struct launch *launch, const struct inheritance *inheritance, char **command,
                char **environment, const int output_fds[2], struct error *err);
void launch_release(struct launch *launch);

/* Once report_fd is readable: zero if the command runs, or the negative errno of its exec. */
int launch_result(struct launch *launch);

/* Kills and reaps a child that was never released. */
void launch_abandon(struct launch *launch);

/*
 * Closes the recorder's copies of what the command inherited, apart from stderr and `keep`, so that
 * a pipe ends when the command closes it.
 */
void launch_drop_inherited(int keep);

#endif

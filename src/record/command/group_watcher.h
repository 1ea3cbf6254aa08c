/*
 * A small process in the recorder's process group, with every signal blocked. A signal that it got
 * too was sent to the whole group, so has reached the command already; nothing in a signal itself
 * tells that apart from one sent to the recorder alone.
 */
#ifndef RUNCHART_RECORD_COMMAND_GROUP_WATCHER_H
#define RUNCHART_RECORD_COMMAND_GROUP_WATCHER_H

#include "record/os/helper.h"

struct group_watcher {
    struct helper helper;
    int fd; /* -1 without a watcher */
    char **command;
};

/* Without one, which is no error, group_watcher_saw is always false. */
void group_watcher_start(struct group_watcher *watcher, char **command);

/* Whether it has got the signal since it was last asked about it. */
bool group_watcher_saw(struct group_watcher *watcher, int signal);

/*
 * Has it continue the recorder, which is about to stop, if the stopped command alone is continued
 * or killed. That lasts until it is next asked something.
 */
void group_watcher_guard(struct group_watcher *watcher, pid_t command);
void group_watcher_stop(struct group_watcher *watcher);

#endif

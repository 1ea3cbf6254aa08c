/* A `runchart record --pid` that follows the calling process. */
#ifndef RUNCHART_LIB_RECORDER_H
#define RUNCHART_LIB_RECORDER_H

#include <runchart.h>
#include <sys/types.h>

#include "lib/channel.h"

struct recorder {
    pid_t pid;
    int messages; /* its standard error, whose end tells that it has exited */
    char folder[CHANNEL_PATH_BYTES - 16];
    char socket_path[CHANNEL_PATH_BYTES];
};

/* Returns when the recording has begun. */
int recorder_start(struct recorder *recorder, const struct runchart_options *options,
                   struct error *err);

/* Returns when the file is complete. Releases the recorder, also on failure. */
int recorder_stop(struct recorder *recorder, struct error *err);

#endif

/*
 * A small process in the recorder's process group, with every signal blocked. A signal that it got
 * too was sent to the whole group, so has reached the command already; nothing in a signal itself
 * tells that apart from one sent to the recorder alone.
 */
#ifndef RUNCHART_RECORD_COMMAND_GROUP_SIGNALS_H
#define RUNCHART_RECORD_COMMAND_GROUP_SIGNALS_H

#include "record/os/helper.h"

struct witness {
    struct helper helper;
    int fd; /* -1 without a witness */
    char **command;
};

/* Without one, which is no error, witness_saw is always false. */
void witness_start(struct witness *witness, char **command);

/* Whether it has got the signal since it was last asked about it. */
bool witness_saw(struct witness *witness, int signal);

/*
 * Has it continue the recorder, which is about to stop, if the stopped command alone is continued
 * or killed. That lasts until it is next asked something.
 */
void witness_guard(struct witness *witness, pid_t command);
void witness_stop(struct witness *witness);

#endif

/* The signals that reach the recorder, read from a descriptor instead of acted on. */
#ifndef RUNCHART_RECORD_COMMAND_ARRIVALS_H
#define RUNCHART_RECORD_COMMAND_ARRIVALS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct arrival {
    int number;
    pid_t sender; /* 0 for the kernel, and for a process outside the recorder's pid namespace */
    int code;     /* si_code */
    union sigval value;
};

/* Blocks the signals, and returns the descriptor, or -1 with errno set. */
int arrivals_open(const sigset_t *set);

/* Once the command is forked, which must not inherit a handler in place of SIG_IGN. */
void arrivals_begin(const sigset_t *set);

/* False if none is waiting. */
bool arrivals_next(int fd, struct arrival *arrival);

/* Does what the signal does to a process without a handler: returns, if at all, once continued. */
void act_by_default(int number);

#endif

/*
 * The controlling terminal. Alone, the command would have led the job, so making a process group of
 * its own, as timeout(1) does, would not have put it in the background: it is lent the terminal.
 */
#ifndef RUNCHART_RECORD_COMMAND_TERMINAL_H
#define RUNCHART_RECORD_COMMAND_TERMINAL_H

#include <stdbool.h>
#include <sys/types.h>

struct terminal {
    int fd; /* or -1 */
    bool may_lend;
    pid_t borrower;
};

struct terminal terminal_open(void);

/* Returns whether the command needed it, and has it now. */
bool terminal_lend(struct terminal *terminal, pid_t command);

/* Whether it is the job's, so that the shell above has no prompt until the job stops or ends. */
bool terminal_is_held(const struct terminal *terminal, pid_t command);

/* Takes it back first. */
void terminal_close(struct terminal *terminal);

#endif

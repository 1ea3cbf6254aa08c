/* The recorder's signals: passed on so that the command gets each once, as it would have alone. */
#ifndef RUNCHART_RECORD_COMMAND_SIGNALS_H
#define RUNCHART_RECORD_COMMAND_SIGNALS_H

#include "record/command/arrivals.h"
#include "record/command/group_watcher.h"
#include "record/command/terminal.h"
#include "record/session/session.h"

struct waiting_signal {
    struct arrival arrival;
    int64_t due_ns; /* when to pass it on; 0 once that is done or called off */
};

struct signals {
    struct session *session;
    int fd;
    struct group_watcher watcher;
    struct terminal terminal;
    pid_t command;                        /* who gets them; 0 while there is nobody */
    bool child_changed;                   /* set on SIGCHLD; the recorder clears it */
    ARRAY(struct waiting_signal) waiting; /* in order of arrival */
    int64_t lend_due_ns;
    int64_t stop_asked_ns; /* when the job was last told to stop */
    int64_t stop_due_ns;   /* when to stop as the command has, or 0 */
};

/* Takes over every signal that can be caught, and has the session's loop read them. */
int signals_open(struct signals *signals, struct session *session, struct error *err);

/* Passes signals to the command from now on, and those that came while it was being prepared. */
void signals_follow(struct signals *signals, pid_t command);

/* Does what is due, which includes stopping until continued. Returns when to call it next. */
int64_t signals_serve(struct signals *signals, int64_t now_ns);

/* Drops what is pending. The signals stay blocked, so that none takes the command's status away. */
void signals_close(struct signals *signals);

/* Ends the process by the signal, without a core dump. Returns only where that cannot be done. */
void signals_die(int number);

#endif

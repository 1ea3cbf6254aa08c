/*
 * Processes that work for the recorder: a GPU reader, a profiler, the relay. They and their
 * descendants are left out of the run, and die with the recorder. For the main thread only.
 */
#ifndef RUNCHART_RECORD_OS_HELPER_H
#define RUNCHART_RECORD_OS_HELPER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "record/os/usage.h"

enum {
    HELPER_FDS = 8
};

struct helper_spec {
    /* Either a program, which is searched for on PATH... */
    char *const *argv;
    char *const *envp; /* NULL: the recorder's */
    /* ...or a function that runs in a fork, under the process name `name`, and gives the status. */
    int (*main)(void *context);
    void *context;
    const char *name;

    /* The helper's descriptor N is fds[N]; -1 is /dev/null, as are 0 to 2 beyond fd_count. */
    int fds[HELPER_FDS];
    int fd_count;
    bool shares_group; /* stays in the recorder's process group, with every signal blocked */
    bool outlives;     /* is not killed when the recorder dies */
};

/* Must stay at one address from helper_start to helper_stop. A zeroed one was never started. */
struct helper {
    pid_t pid;
    bool exited;
    int wait_status; /* once it has exited */
    bool leads_group;
    struct helper *next;
};

/*
 * Unless it shares the group, the helper has a session of its own, out of reach of Ctrl-C, and
 * default signal handling. Fails if the program cannot be run.
 */
int helper_start(struct helper *helper, const struct helper_spec *spec, struct error *err);

/* Whether it has exited, after waiting at most timeout_ns, which may be 0. */
bool helper_wait(struct helper *helper, int64_t timeout_ns);

/*
 * Sends the signal (0: none), waits for at most grace_ns, kills its process group, and forgets it.
 * Never waits long for one that is stuck in a driver. Returns whether it had ended unkilled.
 */
bool helper_stop(struct helper *helper, int signal, int64_t grace_ns);

/* A pipe whose ends are closed on exec. Zero or a negative errno. */
int helper_pipe(int ends[2]);

/* Forgets a helper, and lets it run on. */
void helper_release(struct helper *helper);

/* Whether the process is a helper or belongs to one's session. */
bool helper_owns(pid_t pid);

/* For whoever waits for any child: reaps the zombie if it is a helper's, and says so. */
bool helper_reap(pid_t pid);

/* What the helpers that were reaped have used, which RUSAGE_CHILDREN includes. */
struct usage helper_usage(void);

#endif

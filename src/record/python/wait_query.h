/*
 * Naming a wait takes the tree, which is the main thread's. So the sampler's thread asks that, and
 * waits briefly for the answer. The main thread never waits.
 */
#ifndef RUNCHART_RECORD_PYTHON_WAIT_QUERY_H
#define RUNCHART_RECORD_PYTHON_WAIT_QUERY_H

#include <pthread.h>

#include "base/pool.h"
#include "record/session/session.h"

struct named_wait {
    uint8_t kind; /* enum wait_kind */
    const char *on;
    bool is_provisional; /* asking again may give a better answer */
    bool is_pending;     /* the main thread was too busy to answer */
};

struct wait_query {
    /* The main thread's. */
    struct session *session;
    struct blocked_reader *reader;

    int bell; /* wakes the main thread */
    pthread_mutex_t lock;
    pthread_cond_t answered;
    pid_t pid, tid;
    int64_t runs;
    uint64_t asked_count, answered_count;
    enum wait_kind kind;
    char *on;
    bool is_provisional, is_taken, is_shut;
    _Atomic int64_t cost_ns; /* the main thread's CPU time in all answers so far */
};

/* These three are for the main thread. The first returns false if a resource is lacking. */
bool wait_query_open(struct wait_query *query, struct session *session);
void wait_query_shut(struct wait_query *query);
void wait_query_free(struct wait_query *query); /* once the sampler's thread has ended */

/*
 * WAIT_UNKNOWN if the thread had gone on. `runs` is how often it has run, which tells its waits
 * apart: an answer that came too late serves the next question about the same one. The text goes
 * into `names`.
 */
struct named_wait wait_query_ask(struct wait_query *query, pid_t pid, pid_t tid, int64_t runs,
                                 struct pool *names);

#endif

/* Reads proportional set sizes on a thread of its own, since a large process takes a long time. */
#ifndef RUNCHART_RECORD_MEMORY_PSS_READER_H
#define RUNCHART_RECORD_MEMORY_PSS_READER_H

#include <pthread.h>

#include "record/os/procfs.h"

struct pss_request {
    pid_t pid;
    uint64_t generation; /* the caller's, to tell whether the answer still applies */
    int64_t file_bytes;  /* resident when the round began */
    bool answered;
    struct proc_rollup rollup;
};

/* A zeroed one is idle. While it is busy, the requests are the thread's. */
struct pss_reader {
    ARRAY(struct pss_request) requests;
    int proc;
    pthread_t thread;
    bool busy;
    _Atomic bool done, cancelled;
    int64_t drift_bytes; /* by how much what they may share changed during the round */
    int64_t cost_ns;     /* the CPU time that the last round took */
    int64_t ended_ns;
};

/* Starts a round over the requests. False if no thread could be had. */
bool pss_reader_start(struct pss_reader *reader, int proc);

/* True, once, when a round had ended by that time. Never waits. */
bool pss_reader_collect(struct pss_reader *reader, int64_t by_ns);
void pss_reader_free(struct pss_reader *reader);

#endif

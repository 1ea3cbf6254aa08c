/* Finds the process that holds the other end of a pipe or socket, or the lock on a file. */
#ifndef RUNCHART_RECORD_WAITS_HOLDERS_H
#define RUNCHART_RECORD_WAITS_HOLDERS_H

#include "record/os/budget.h"
#include "record/os/procfs.h"
#include "record/tree/tree.h"
#include "record/waits/open_files.h"

enum holding {
    HOLDS_OPEN,
    HOLDS_FOR_READING,
    HOLDS_FOR_WRITING,
    HOLDS_LOCK
};

struct wanted_file {
    const char *link; /* as open_file_link gives it */
    enum holding holding;
    const char *service; /* an address that one server answers at, whatever the socket; or NULL */
};

struct holder {
    pid_t pid; /* another process than the one that asked, or 0 */
    int fd;
    bool also_asker;  /* the one that asked holds it too */
    bool provisional; /* a later search may give a better answer */
};

enum {
    REMEMBERED_HOLDERS = 512
};

struct holders {
    struct tree *tree;
    int proc;
    struct budget outside; /* for searching all of the machine's processes */
    pid_array pids;
    struct remembered_holder {
        uint64_t key;
        int64_t until_ns;
        struct holder holder;
    } remembered[REMEMBERED_HOLDERS];
};

void holders_init(struct holders *holders, struct tree *tree);
void holders_free(struct holders *holders);

/* Looks among the asker's relatives, and then, as time allows, at the rest of the machine. */
struct holder holders_find(struct holders *holders, struct process *asker,
                           const struct wanted_file *wanted);

#endif

/* Finds processes through /proc, for the poll tier and wherever a better one does not reach. */
#ifndef RUNCHART_RECORD_TREE_DISCOVERY_H
#define RUNCHART_RECORD_TREE_DISCOVERY_H

#include "record/os/procfs.h"
#include "record/tree/tree.h"

struct discovery {
    pid_array pids;
    bool has_children_files; /* otherwise all of /proc has to be searched */
    int64_t previous_ns;     /* the last search, before which no new process began */
};

void discovery_init(struct discovery *discovery, const struct tree *tree);

/* Adds the processes that run already, for --pid or --system, and notes what they used so far. */
int discovery_add_running(struct discovery *discovery, struct tree *tree, struct error *err);

/* The same again at the first tick, since a tier can take a tenth of a second to open. */
void discovery_begin(struct discovery *discovery, struct tree *tree);

/* Adds the children of one process. */
void discovery_add_children(struct discovery *discovery, struct tree *tree, struct process *parent);

/* Adds what no parent lists: orphans, and for --system everything. */
void discovery_add_others(struct discovery *discovery, struct tree *tree);

/* Adds one process, zombie or not. NULL if it is gone, or one of the recorder's own. */
struct process *discovery_add(struct tree *tree, pid_t pid, int64_t not_before_ns);

/* The same, for a process whose `stat` was just read and whose start is known better than there. */
struct process *discovery_add_seen(struct tree *tree, pid_t pid, const struct proc_stat *stat,
                                   int64_t start_ns);

/* The beginning of the clock tick in which it started. */
int64_t discovery_start_ns(const struct proc_stat *stat);

/* Takes its parent, name and arguments from a `stat` just read. True if it read new arguments. */
bool discovery_take_stat(struct tree *tree, struct process *process, const struct proc_stat *stat);

#endif

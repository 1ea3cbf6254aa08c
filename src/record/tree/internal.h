/* The inside of the tree, for the files of this folder only. */
#ifndef RUNCHART_RECORD_TREE_INTERNAL_H
#define RUNCHART_RECORD_TREE_INTERNAL_H

#include "base/buffer.h"
#include "record/tree/account.h"

enum {
    TREE_RECENT_ENDS = 1024
};

/* The kernel's counters of a process, and what is needed to count everything in them once. */
struct account {
    struct usage own;   /* as last read; its I/O is that of the main thread */
    struct usage gross; /* as last read: all threads, and the children that it reaped */
    struct usage own_before, gross_before; /* the parts of those from before the recording */
    struct usage children;                 /* of its known descendants that have ended */
    bool io_departed;       /* `gross` has I/O of threads that ended before the recording */
    bool io_hidden;         /* how much of its I/O is from before the recording is not known */
    bool in_parent_total;   /* was reaped by a parent whose final figures are in the total */
    struct usage passed_on; /* to its parent, which reaped it before its end was reported */
    struct usage counted;   /* its present share of the tree's total */
};

struct process_state {
    const struct process_state_type *type;
    void *data;
};

/* A process with what only the tree knows of it. */
struct node {
    struct process process;
    uint32_t task, parent_task, track;
    size_t index;                    /* in the tree's `live` */
    struct process *next, *previous; /* in the order in which they were added */
    struct process *previous_sibling;
    struct account account;
    int64_t stack_start;  /* when its arguments were read, which an exec changes; or UNKNOWN */
    bool may_exec_unseen; /* was seen only as a young fork, as every process is before its exec */
    int64_t earlier_peak_bytes; /* of its present program, from before the recording; or 0 */
    bool peak_is_final;
    ARRAY(struct process_state) states;
};

static inline struct node *node_of(const struct process *process)
{
    return (struct node *)process;
}

struct tree {
    struct session *session;
    int proc;       /* the open /proc, or -1 */
    bool real_proc; /* not a test's folder, so that its pids mean something to system calls */
    bool has_io;    /* the kernel counts storage I/O by process */
    size_t io_hidden_count; /* of processes whose I/O the recorder may not read */

    struct map by_pid;
    ARRAY(struct process *) live;
    struct process *first, *last;
    pid_t recent_ends[TREE_RECENT_ENDS];
    size_t end_count;

    struct usage total;       /* so far, of live and ended processes */
    struct usage attributed;  /* the own use of the ended ones */
    int64_t estimated_cpu_ns; /* the part of that which was never read */
    struct tree_peak peak;

    tree_event_hook *on_event;
    void *event_context;
    tree_peak_hook *on_peak;
    void *peak_context;
    struct buffer raw_arguments, masked_arguments;
};

void process_drop_all_states(struct process *process);

/* Gives a process that has just been found its name and arguments. */
void discovery_read_program(struct tree *tree, struct process *process,
                            const struct proc_stat *stat);

/* Takes the final figures of a process into its account and the tree's totals. */
void account_close(struct tree *tree, struct process *process, const struct process_end *end);

/* The process was reaped by a parent whose final figures, which include it, are being counted. */
void account_leave_to_parent(struct tree *tree, struct process *process);

/*
 * For a process that ran before the recording: what it has used so far is not the run's, nor is
 * `zombies`, the use of the dead children that it has yet to reap.
 */
void account_set_baseline(struct tree *tree, struct process *process, const struct proc_stat *stat,
                          struct usage zombies);

#endif

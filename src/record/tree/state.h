/* The inside of the tree, for the recorder and the sampler. Tiers and sources use tree.h. */
#ifndef RUNCHART_RECORD_TREE_STATE_H
#define RUNCHART_RECORD_TREE_STATE_H

#include "base/buffer.h"
#include "record/tree/tree.h"

enum {
    TREE_RECENT_ENDS = 1024
};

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

    struct usage total;      /* so far, of live and ended processes */
    struct usage attributed; /* the own use of the ended ones */
    int64_t peak_memory_bytes, peak_memory_time_ns;
    bool peak_estimated;

    void (*on_event)(void *context, enum process_event event, struct process *process);
    void *event_context;
    void (*on_peak)(void *context, struct process *process, int64_t peak, int64_t file_bytes);
    void *peak_context;
    struct buffer raw_arguments, masked_arguments;
};

/* NULL if memory ran out. Freeing writes nothing. */
struct tree *tree_new(struct session *session);
void tree_free(struct tree *tree);

/* What the process itself has used since the recording began. */
struct usage tree_own_usage(const struct process *process);

/* `total` without its I/O, if any of that is hidden. */
struct usage tree_known_total(const struct tree *tree, struct usage total);

/* Brings the tree's total in line with the process's account, after that has changed. */
void tree_recount(struct tree *tree, struct process *process);

/* The process has been reaped: its share passes to its parent, as in the kernel's counters. */
void tree_pass_on(struct tree *tree, struct process *process);

/* Writes the process's task as it stands, so that a recording that is cut off has it. */
void tree_write_task(struct tree *tree, struct process *process);

/* Whether a process with the pid was among the last to end: its zombie is no new process. */
bool tree_ended_lately(const struct tree *tree, pid_t pid);

#endif

/*
 * The live processes of a recording. Capture tiers report starts, execs and ends here; the tree
 * writes the tasks, keeps the totals, and forgets each process when it ends.
 */
#ifndef RUNCHART_RECORD_TREE_TREE_H
#define RUNCHART_RECORD_TREE_TREE_H

#include "record/os/usage.h"
#include "record/session/session.h"

enum {
    KERNEL_NAME_LENGTH = 15
}; /* to which the kernel cuts a process's name */

enum {
    TREE_ARGV_BYTES = 128 * 1024
}; /* the most that is kept of a process's arguments */

/* A program's name and masked arguments, which forked children share with their parent. */
struct invocation {
    unsigned references;
    uint32_t argv_size; /* 0 if the arguments are unknown */
    bool cut;
    char *name;
    char argv[];
};

/* The kernel's counters of a process, and what is needed to count everything in them once. */
struct account {
    struct usage own;   /* as last read; its I/O is that of the main thread */
    struct usage gross; /* as last read: all threads, and the children that it reaped */
    struct usage own_before, gross_before; /* the parts of those from before the recording */
    struct usage children;                 /* of its known descendants that have ended */
    bool io_departed;       /* `gross` has I/O of threads that ended before the recording */
    bool io_hidden;         /* how much of its I/O is from before the recording is not known */
    bool absorbed;          /* was reaped by a parent whose final figures are in the total */
    struct usage passed_on; /* to its parent, which reaped it before its end was reported */
    struct usage counted;   /* its present share of the tree's total */
};

struct process {
    pid_t pid;
    struct process *parent; /* NULL once that has ended */
    struct invocation *invocation;
    int64_t start_ns;

    /* A tier sets these for what it will report. The sampler looks after the rest. */
    bool followed;          /* its execs and its end */
    bool children_followed; /* the processes that it starts */
    uint64_t capture_data;  /* the tier's own; starts at 0 */

    /* The rest belongs to the tree and the sampler. */
    uint32_t task, parent_task, track;
    unsigned flags; /* enum task_flag */
    size_t index;
    struct process *next, *previous; /* in the order in which they were added */
    struct process *first_child, *next_sibling, *previous_sibling;
    struct account account;
    int64_t start_ticks;         /* as /proc gives it; with the pid, its identity; or UNKNOWN */
    int64_t end_ns, wait_status; /* UNKNOWN until PROCESS_ENDED */
    int64_t peak_rss_bytes;
    int64_t mark_before_bytes; /* its program's high-water mark when the recording began, or 0 */
    int64_t inherited_bytes;   /* anonymous memory that it shares with its parent since the fork */
    bool shares_memory;        /* a vfork child, until its exec */
    bool threaded;             /* has had more than one thread */
    bool peak_noted;           /* tree_note_peak was called for its present program */
    struct sampled *sampled;   /* NULL until a sample has seen it */
};

struct process_start {
    pid_t pid;
    struct process *parent; /* or NULL */
    int64_t time_ns;
    bool shares_memory;      /* vfork, or CLONE_VM */
    int64_t inherited_bytes; /* its resident size just after the fork, or UNKNOWN */
};

/* Start from PROCESS_END_UNKNOWN, and fill in what is known. */
struct process_end {
    int64_t time_ns;
    int64_t wait_status;    /* as wait() gives it */
    struct usage own;       /* over its whole life, all threads, no children */
    struct usage inclusive; /* with the children that it reaped, as wait4() gives it */
    int64_t peak_rss_bytes; /* the high-water mark since its last exec, in bytes */
    int64_t file_rss_bytes; /* its resident file and shared memory pages at the end */
    bool estimated;         /* the time is that of a sample */
};

#define PROCESS_END_UNKNOWN \
    ((struct process_end){UNKNOWN, UNKNOWN, USAGE_UNKNOWN, USAGE_UNKNOWN, UNKNOWN, UNKNOWN, false})

/* Whether it is known to have reaped no child: a fork costs more CPU time than this. */
static inline bool process_end_is_childless(const struct process_end *end)
{
    return known(end->own.cpu_ns) && known(end->inclusive.cpu_ns) &&
           end->inclusive.cpu_ns - end->own.cpu_ns < 50 * NS_PER_US;
}

struct process *tree_find(const struct tree *tree, pid_t pid);

/*
 * Adds a process with its parent's name and arguments. One that has the pid already is ended first:
 * a tier that may be slower than the sampler calls tree_find. NULL if memory ran out.
 */
struct process *tree_add(struct tree *tree, const struct process_start *start);

/*
 * `name` is the kernel's, of at most 15 bytes. `argv` is NUL-separated, or NULL if it was lost;
 * `cut` says that there was more. `old_peak_rss_bytes` is the high-water mark of the program that
 * it replaces, or UNKNOWN.
 */
struct process_exec {
    const char *name;
    const char *argv;
    size_t argv_size;
    bool cut;
    int64_t old_peak_rss_bytes;
};
void tree_exec(struct tree *tree, struct process *process, const struct process_exec *exec);

/* The same, with name and arguments read from /proc now. False, changing nothing, if too late. */
bool tree_read_exec(struct tree *tree, struct process *process);

/*
 * Writes the task and frees the process. Where `own` is unknown it is taken from `inclusive`, or
 * else from the last sample, and marked as an estimate.
 */
void tree_end(struct tree *tree, struct process *process, const struct process_end *end);

/*
 * A program is about to give up its memory, or just has, and this was its high-water mark. Exec
 * and end call it; a tier that can say so while the process still has its memory does it sooner.
 */
void tree_note_peak(struct tree *tree, struct process *process, int64_t peak_rss_bytes,
                    int64_t file_rss_bytes);

/* Follows a change of the kernel's name for the process, or of who will reap it. */
void tree_rename(struct tree *tree, struct process *process, const char *name);
void tree_reparent(struct tree *tree, struct process *process, pid_t parent);

/* The open /proc, or -1 if that does not describe the recorder's processes. */
int tree_proc(const struct tree *tree);

/* The process's task, and the track for its series, written to the recording if they are new. */
uint32_t tree_task(struct tree *tree, struct process *process);
uint32_t tree_track(struct tree *tree, struct process *process);

/* The live processes, in no order. Valid until one is added or ends. */
struct process *const *tree_processes(const struct tree *tree, size_t *count);

#endif

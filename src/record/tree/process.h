/* A live process as every part of the recorder sees it, and the state that each keeps about it. */
#ifndef RUNCHART_RECORD_TREE_PROCESS_H
#define RUNCHART_RECORD_TREE_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A program's name and masked arguments, which forked children share with their parent. */
struct invocation {
    unsigned references;
    uint32_t argv_size; /* 0 if the arguments are unknown */
    bool cut;
    char *name;
    char argv[];
};

/* Facts about the process. What only one part needs goes in that part's state, below. */
struct process {
    pid_t pid;
    struct process *parent; /* NULL once that has ended */
    struct process *first_child, *next_sibling;
    struct invocation *invocation; /* NULL while even its name is unknown */
    unsigned flags;                /* enum task_flag */
    int64_t start_ns;
    int64_t start_ticks;         /* as /proc gives it; with the pid, its identity; or UNKNOWN */
    int64_t end_ns, wait_status; /* UNKNOWN until PROCESS_ENDED */
    bool threaded;               /* has had more than one thread */

    /* A tier sets these for what it will report. The sampler looks after the rest. */
    bool followed;          /* its execs and its end */
    bool children_followed; /* the processes that it starts */

    int64_t peak_rss_bytes;
    int64_t mark_before_bytes; /* its program's high-water mark when the recording began, or 0 */
    int64_t inherited_bytes;   /* anonymous memory that it shares with its parent since the fork */
    bool shares_memory;        /* a vfork child, until its exec */
    bool peak_noted;           /* tree_note_peak was called for its present program */
};

/*
 * A part of the recorder describes its state in a constant, whose address is the key to it:
 *
 *     static const struct process_state_type waits_state = {.size = sizeof(struct waits)};
 *     struct waits *waits = process_ensure_state(process, &waits_state);
 *
 * The state lives until PROCESS_ENDED has been announced or the tree is freed. The part may be
 * closed by then, so `release`, which is optional, must only free what the state itself owns.
 */
struct process_state_type {
    size_t size;
    void (*release)(void *state);
};

/* NULL if the process has no such state yet. */
void *process_state(const struct process *process, const struct process_state_type *type);

/* The same, but makes a zeroed one if need be. NULL if memory ran out. */
void *process_ensure_state(struct process *process, const struct process_state_type *type);

/* Releases the state early, if there is one. */
void process_drop_state(struct process *process, const struct process_state_type *type);

#endif

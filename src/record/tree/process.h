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

/*
 * Facts about the process, which any part may read and only the tree writes: a part that learns one
 * tells the tree, here or in tree.h. What only one part needs goes in that part's state, below.
 */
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

    /* What a tier will report. The sampler looks after the rest. */
    bool followed;          /* its execs and its end */
    bool children_followed; /* the processes that it starts */

    int64_t peak_rss_bytes;
    int64_t inherited_bytes; /* anonymous memory that it shares with its parent since the fork */
    bool shares_memory;      /* a vfork child, until its exec */
};

enum following {
    FOLLOW_NOTHING,
    FOLLOW_ITSELF,
    FOLLOW_WITH_CHILDREN
};

/* A tier says what it will report of the process from now on. */
void process_follow(struct process *process, enum following following);

void process_note_thread(struct process *process);
void process_note_oom_kill(struct process *process);

/* A later sign shows when it started, or whether it shares its parent's memory. */
void process_correct_start(struct process *process, int64_t start_ns);
void process_correct_sharing(struct process *process, bool shares_memory);

/* It has been this large during the recording. */
void process_note_rss(struct process *process, int64_t rss_bytes);

/* Its program had this high-water mark when the recording began, which is not the run's. */
void process_note_earlier_peak(struct process *process, int64_t peak_rss_bytes);

/* Whether tree_note_peak was called for its present program. */
bool process_peak_is_final(const struct process *process);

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

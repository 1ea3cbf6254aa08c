/*
 * The live processes of a recording. Capture tiers report starts, execs and ends here; the tree
 * writes the tasks, keeps the totals, and forgets each process when it ends.
 */
#ifndef RUNCHART_RECORD_TREE_TREE_H
#define RUNCHART_RECORD_TREE_TREE_H

#include "record/os/usage.h"
#include "record/session/session.h"
#include "record/tree/process.h"

enum {
    KERNEL_NAME_LENGTH = 15
}; /* to which the kernel cuts a process's name */

enum {
    TREE_ARGV_BYTES = 128 * 1024
}; /* the most that is kept of a process's arguments */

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
    int64_t unread_cpu_ns;  /* without `own`: an estimate of its use since its last reading */
    bool may_have_executed; /* a fork, by signs that do not say which program */
};

#define PROCESS_END_UNKNOWN \
    ((struct process_end){UNKNOWN, UNKNOWN, USAGE_UNKNOWN, USAGE_UNKNOWN, UNKNOWN, UNKNOWN})

/* Whether it is known to have reaped no child: a fork costs more CPU time than this. */
static inline bool process_end_is_childless(const struct process_end *end)
{
    return known(end->own.cpu_ns) && known(end->inclusive.cpu_ns) &&
           end->inclusive.cpu_ns - end->own.cpu_ns < 50 * NS_PER_US;
}

/* NULL if memory ran out. Freeing writes nothing. */
struct tree *tree_new(struct session *session);
void tree_free(struct tree *tree);

/* Each has one listener, or none if NULL. The second hears of what tree_note_peak is told. */
typedef void tree_event_hook(void *context, enum process_event event, struct process *process);
typedef void tree_peak_hook(void *context, struct process *process, int64_t peak_rss_bytes,
                            int64_t file_rss_bytes);
void tree_on_event(struct tree *tree, tree_event_hook *hook, void *context);
void tree_on_peak(struct tree *tree, tree_peak_hook *hook, void *context);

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

/* The command starts now. It has its name already, but is a fork of the recorder until its exec. */
void tree_release_command(struct tree *tree, struct process *command);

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

/* False if that is a test's folder, whose pids mean nothing to system calls. */
bool tree_proc_is_real(const struct tree *tree);

struct session *tree_session(const struct tree *tree);

/* The most memory that the tree held at once, as the sampler finds it. */
struct tree_peak {
    int64_t bytes, time_ns, min_bytes, max_bytes; /* UNKNOWN at first */
    bool estimated;
    int64_t largest_rss_bytes; /* the highest mark of any one process that it has counted */
    int64_t most_processes;    /* at once */
};
struct tree_peak *tree_peak(struct tree *tree);

/* The process's task, and the track for its series, written to the recording if they are new. */
uint32_t tree_task(struct tree *tree, struct process *process);
uint32_t tree_track(struct tree *tree, struct process *process);
bool tree_has_track(const struct process *process);

/* Writes the process's task as it stands, so that a recording that is cut off has it. */
void tree_write_task(struct tree *tree, struct process *process);

/* Whether a process with the pid was among the last to end: its zombie is no new process. */
bool tree_ended_lately(const struct tree *tree, pid_t pid);

size_t tree_count(const struct tree *tree);

/*
 * The live processes in the order in which they were added, so parents first: the one that follows
 * `process`, or the first if that is NULL. Likewise the one before it, or the last.
 */
struct process *tree_next(const struct tree *tree, const struct process *process);
struct process *tree_previous(const struct tree *tree, const struct process *process);

/* The body may add processes, which are then visited too, but must not end `each`. */
#define TREE_EACH(each, tree)                        \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (struct process *each = tree_next(tree, NULL); each; each = tree_next(tree, each))

/* The live processes, in no order. Valid until one is added or ends. */
struct process *const *tree_processes(const struct tree *tree, size_t *count);

#endif

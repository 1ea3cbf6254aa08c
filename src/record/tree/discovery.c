#include "record/tree/discovery.h"

#include <stdio.h>
#include <unistd.h>

#include "record/os/helper.h"
#include "record/tree/internal.h"

struct candidate {
    pid_t pid;
    struct proc_stat stat;
};

void discovery_init(struct discovery *discovery, const struct tree *tree)
{
    char path[64];

    snprintf(path, sizeof(path), "self/task/%d/children", getpid());
    *discovery = (struct discovery){
        .has_children_files = faccessat(tree->proc, path, R_OK, 0) == 0,
        .previous_ns = clock_now_ns(),
    };
}

static bool is_recorder(const struct tree *tree, pid_t pid)
{
    return tree->real_proc && (pid == getpid() || helper_owns(pid));
}

/* Start times count from boot, suspensions included. The wall clock never enters into it. */
int64_t discovery_start_ns(const struct proc_stat *stat)
{
    return clock_now_ns() - clock_read_ns(CLOCK_BOOTTIME) + procfs_ticks_to_ns(stat->start_ticks);
}

struct process *discovery_add_seen(struct tree *tree, pid_t pid, const struct proc_stat *stat,
                                   int64_t start_ns)
{
    struct process *parent = tree_find(tree, stat->parent);
    struct process *process =
        tree_add(tree, &(struct process_start){pid, parent, start_ns, false, UNKNOWN});

    if (!process)
        return NULL;
    process->start_ticks = stat->start_ticks;
    process->threaded = stat->threads > 1;
    discovery_read_program(tree, process, stat);
    return process;
}

static struct process *add(struct tree *tree, pid_t pid, const struct proc_stat *stat,
                           int64_t not_before_ns)
{
    const struct process *parent = tree_find(tree, stat->parent);
    int64_t start_ns = MAX(discovery_start_ns(stat), not_before_ns);

    start_ns = MAX(start_ns, parent ? parent->start_ns : start_ns);
    return discovery_add_seen(tree, pid, stat, MIN(start_ns, clock_now_ns()));
}

struct process *discovery_add(struct tree *tree, pid_t pid, int64_t not_before_ns)
{
    struct proc_stat stat;

    if (is_recorder(tree, pid) || !procfs_stat(tree->proc, pid, &stat))
        return NULL;
    return add(tree, pid, &stat, not_before_ns);
}

/* A zombie is left out, since it may be one whose end was already reported. */
static bool read_unknown(const struct tree *tree, pid_t pid, struct proc_stat *stat)
{
    return !tree_find(tree, pid) && procfs_stat(tree->proc, pid, stat) &&
           (stat->state != 'Z' || stat->threads > 1) && !is_recorder(tree, pid);
}

static void add_children_of(struct discovery *discovery, struct tree *tree, pid_t parent,
                            bool threaded)
{
    struct proc_stat stat;

    discovery->pids.count = 0;
    procfs_children(tree->proc, parent, threaded, &discovery->pids);
    ARRAY_EACH(pid, &discovery->pids)
        if (read_unknown(tree, *pid, &stat))
            add(tree, *pid, &stat, discovery->previous_ns);
}

static bool searches_everything(const struct discovery *discovery, const struct tree *tree)
{
    return !discovery->has_children_files || tree->session->options->target == RECORD_SYSTEM;
}

void discovery_add_children(struct discovery *discovery, struct tree *tree, struct process *parent)
{
    if (!searches_everything(discovery, tree))
        add_children_of(discovery, tree, parent->pid, parent->threaded);
}

static int by_start(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    int order = COMPARE(first->stat.start_ticks, second->stat.start_ticks);

    return order ? order : COMPARE(first->pid, second->pid);
}

static void search_everything(struct discovery *discovery, struct tree *tree)
{
    enum record_target target = tree->session->options->target;
    ARRAY(struct candidate) candidates = {0};
    struct candidate candidate;

    discovery->pids.count = 0;
    procfs_list(tree->proc, ".", &discovery->pids);
    ARRAY_EACH(pid, &discovery->pids) {
        candidate.pid = *pid;
        if (read_unknown(tree, *pid, &candidate.stat) && !ARRAY_PUSH(&candidates, candidate))
            break;
    }
    /* Parents first. */
    ARRAY_SORT(&candidates, by_start);
    ARRAY_EACH(next, &candidates)
        if (target == RECORD_SYSTEM || tree_find(tree, next->stat.parent) ||
            (target == RECORD_COMMAND && next->stat.parent == getpid()))
            add(tree, next->pid, &next->stat, discovery->previous_ns);
    ARRAY_FREE(&candidates);
}

void discovery_add_others(struct discovery *discovery, struct tree *tree)
{
    if (searches_everything(discovery, tree))
        search_everything(discovery, tree);
    else if (tree->session->options->target == RECORD_COMMAND)
        add_children_of(discovery, tree, getpid(), false);
}

static int add_target(struct tree *tree, pid_t pid, struct error *err)
{
    struct proc_status status;
    struct proc_stat stat;

    if (!read_unknown(tree, pid, &stat))
        return error_set(err, -ESRCH, "there is no running process with the pid %d", pid);
    if (procfs_status(tree->proc, pid, &status) && status.group != pid)
        return error_set(err, -EINVAL, "%d is a thread; its process has the pid %d", pid,
                         status.group);
    return add(tree, pid, &stat, UNKNOWN) ? 0 : error_no_memory(err);
}

/* What its dead children used, which joins its own counters when it reaps them. */
static struct usage zombies_usage(struct discovery *discovery, const struct tree *tree,
                                  const struct process *parent)
{
    struct usage total = {0};
    struct proc_stat stat;

    discovery->pids.count = 0;
    procfs_children(tree->proc, parent->pid, parent->threaded, &discovery->pids);
    ARRAY_EACH(pid, &discovery->pids) {
        if (tree_find(tree, *pid) || !procfs_stat(tree->proc, *pid, &stat) || stat.state != 'Z' ||
            stat.threads > 1)
            continue;
        struct usage used = {known_or(process_cpu_ns(*pid), stat.cpu_ns) + stat.reaped_cpu_ns, 0,
                             0};
        procfs_io(tree->proc, *pid, false, &used);
        total = usage_sum(total, used);
    }
    return total;
}

static void note_use_so_far(struct discovery *discovery, struct tree *tree)
{
    int64_t began_ns = clock_now_ns();
    struct proc_stat stat;

    discovery->previous_ns = UNKNOWN;
    discovery_add_others(discovery, tree);
    TREE_EACH(process, tree) {
        if (!procfs_stat(tree->proc, process->pid, &stat))
            continue;
        process->threaded |= stat.threads > 1;
        account_set_baseline(tree, process, &stat, zombies_usage(discovery, tree, process));
        discovery_add_children(discovery, tree, process);
    }
    discovery->previous_ns = began_ns;
}

int discovery_add_running(struct discovery *discovery, struct tree *tree, struct error *err)
{
    const struct session *session = tree->session;
    int rc = session->options->target == RECORD_PID ? add_target(tree, session->pid, err) : 0;

    if (rc == 0)
        note_use_so_far(discovery, tree);
    return rc;
}

void discovery_begin(struct discovery *discovery, struct tree *tree)
{
    /* What has been reaped meanwhile is about to be noted among its parent's counters. */
    TREE_EACH(process, tree)
        if (tree->real_proc && !known(process_cpu_ns(process->pid)))
            node_of(process)->account.gross = node_of(process)->account.gross_before =
                (struct usage){0};
    note_use_so_far(discovery, tree);

    TREE_EACH(process, tree)
        tree->io_hidden_count += node_of(process)->account.io_hidden;
    if (tree->io_hidden_count > 0)
        writer_warn(tree->session->out,
                    "The recorder may not read the I/O or the shared pages of %zu of the "
                    "processes, so the run's I/O is unknown and its memory is an estimate.",
                    tree->io_hidden_count);
}

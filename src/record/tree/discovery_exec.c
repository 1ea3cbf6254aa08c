/* Finds out from /proc which program a process runs, where no tier reports its execs. */
#include <unistd.h>

#include "record/tree/discovery.h"
#include "record/tree/internal.h"
#include "record/tree/invocation.h"

/* A fork that is going to exec has usually done so by this age. */
#define EXEC_DELAY_NS (2 * NS_PER_MS)

/* An exec sets the name before the stack, so a `stat` without a stack may have the old name. */
static bool read_arguments(struct tree *tree, struct process *process, const struct proc_stat *stat)
{
    struct buffer *arguments = &tree->raw_arguments;
    char fresh_name[PROC_NAME_BYTES];
    bool has_name = stat->stack_start != 0;

    if (!procfs_arguments(tree->proc, process->pid, TREE_ARGV_BYTES + 1, arguments) ||
        (!has_name && !procfs_name(tree->proc, process->pid, fresh_name)))
        return false;
    tree_exec(tree, process,
              &(struct process_exec){has_name ? stat->name : fresh_name, arguments->data,
                                     arguments->size, false, UNKNOWN});
    return true;
}

static void note_exec_without_arguments(struct tree *tree, struct process *process,
                                        const char *name)
{
    tree_exec(tree, process, &(struct process_exec){name, NULL, 0, false, UNKNOWN});
}

/* Whether a fork is doing work of its own, or ending, rather than on its way to an exec. */
static bool stays_a_fork(const struct process *process, const struct proc_stat *stat)
{
    bool waits = stat->state == 'S' || stat->state == 'T';

    return (stat->flags & PROC_FLAG_EXITING) || stat->has_reaped || stat->cpu_ns > 0 ||
           stat->threads > 1 || (waits && clock_now_ns() - process->start_ns > EXEC_DELAY_NS);
}

/* The stack moves at an exec. Where it is hidden or gone, a new name is the only sign of one. */
static bool has_executed(const struct process *process, const struct proc_stat *stat)
{
    int64_t stack_start = node_of(process)->stack_start;

    return (process->flags & TASK_FORKED) ||
           (stat->virtual_bytes > 0 && stat->stack_start != stack_start) ||
           (stat->stack_start == 0 && !invocation_has_name(process->invocation, stat->name));
}

/* The arguments are missing for a moment after the exec, and for good once it begins to exit. */
static bool read_exec(struct tree *tree, struct process *process, const struct proc_stat *stat)
{
    if (stat->virtual_bytes > 0 && read_arguments(tree, process, stat)) {
        node_of(process)->stack_start = stat->stack_start;
        return true;
    }
    bool moved = stat->virtual_bytes > 0 && known(node_of(process)->stack_start);
    if ((process->flags & TASK_FORKED) || moved)
        note_exec_without_arguments(tree, process, stat->name);
    if (stat->virtual_bytes == 0 && !invocation_has_name(process->invocation, stat->name))
        note_exec_without_arguments(tree, process, stat->name);
    node_of(process)->stack_start = UNKNOWN;
    return false;
}

static bool check_exec(struct tree *tree, struct process *process, const struct proc_stat *stat)
{
    struct node *node = node_of(process);

    if (stat->flags & PROC_FLAG_FORKED) {
        node->may_exec_unseen &= !stays_a_fork(process, stat);
        /* The command has its name already, while it is still a fork of the recorder. */
        if (stat->parent == getpid() && process->pid == tree->session->pid)
            return false;
    } else if (process->children_followed) {
        node->stack_start = stat->stack_start;
    } else if (has_executed(process, stat)) {
        return read_exec(tree, process, stat);
    }
    tree_rename(tree, process, stat->name);
    return false;
}

bool discovery_take_stat(struct tree *tree, struct process *process, const struct proc_stat *stat)
{
    process->start_ticks = stat->start_ticks;
    process->threaded |= stat->threads > 1;
    tree_reparent(tree, process, stat->parent);
    return check_exec(tree, process, stat);
}

void discovery_read_program(struct tree *tree, struct process *process,
                            const struct proc_stat *stat)
{
    const struct process *parent = process->parent;

    if (!(stat->flags & PROC_FLAG_FORKED)) {
        read_exec(tree, process, stat);
        return;
    }
    /* A fork has its parent's arguments, unless either has had time to change them. */
    if (!parent || !invocation_has_name(parent->invocation, stat->name) ||
        clock_now_ns() - process->start_ns > EXEC_DELAY_NS) {
        if (!read_arguments(tree, process, stat))
            tree_rename(tree, process, stat->name);
        process->flags |= TASK_FORKED;
        process->inherited_bytes = UNKNOWN;
    }
    node_of(process)->may_exec_unseen = !stays_a_fork(process, stat);
}

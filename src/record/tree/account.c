#include "record/tree/internal.h"

struct usage account_own_usage(const struct process *process)
{
    const struct account *account = &node_of(process)->account;
    struct usage own = usage_less(account->own, account->own_before);

    /* The kernel keeps no I/O total of all threads that leaves the children out. */
    if (process->threaded) {
        struct usage rest =
            usage_less(usage_less(account->gross, account->gross_before), account->children);
        own.read_bytes = MAX(own.read_bytes, rest.read_bytes);
        own.write_bytes = MAX(own.write_bytes, rest.write_bytes);
    }
    if (account->io_hidden)
        own.read_bytes = own.write_bytes = UNKNOWN;
    return own;
}

struct usage account_known_part(const struct tree *tree, struct usage total)
{
    if (!tree->has_io || tree->io_hidden_count > 0)
        total.read_bytes = total.write_bytes = UNKNOWN;
    return total;
}

/* Brings the tree's total in line with the process's account, after that has changed. */
static void recount(struct tree *tree, struct process *process)
{
    struct account *account = &node_of(process)->account;
    /* The kernel's figure has children that were never seen; ours, those it never waited for. */
    struct usage share = usage_max(usage_sum(account_own_usage(process), account->children),
                                   usage_less(account->gross, account->gross_before));

    share = account->in_parent_total ? (struct usage){0} : usage_less(share, account->passed_on);
    tree->total = usage_sum(usage_less(tree->total, account->counted), share);
    account->counted = share;
}

void account_pass_on(struct tree *tree, struct process *process)
{
    struct account *account = &node_of(process)->account;

    if (!process->parent)
        return;
    struct account *heir = &node_of(process->parent)->account;
    heir->children = usage_sum(heir->children, account->counted);
    account->passed_on = usage_sum(account->passed_on, account->counted);
    heir->gross_before = usage_sum(heir->gross_before, account->gross_before);
    account->gross = usage_less(account->gross, account->gross_before);
    account->gross_before = (struct usage){0};
    recount(tree, process);
    recount(tree, process->parent);
}

static void read_counters(struct tree *tree, struct process *process, const struct proc_stat *stat,
                          int64_t clock_ns)
{
    struct account *account = &node_of(process)->account;

    process->threaded |= stat->threads > 1;
    account->own.cpu_ns = MAX(account->own.cpu_ns, known_or(clock_ns, stat->cpu_ns));
    account->gross.cpu_ns = account->own.cpu_ns + stat->reaped_cpu_ns;
    if (!tree->has_io || !procfs_io(tree->proc, process->pid, false, &account->gross))
        return;
    if (stat->has_reaped || account->io_departed) {
        procfs_io(tree->proc, process->pid, true, &account->own);
    } else {
        account->own.read_bytes = account->gross.read_bytes;
        account->own.write_bytes = account->gross.write_bytes;
    }
}

void account_read(struct tree *tree, struct process *process, const struct proc_stat *stat,
                  int64_t clock_ns)
{
    read_counters(tree, process, stat, clock_ns);
    recount(tree, process);
}

/* `gross` includes it, and so rises with it. */
static void raise_own_cpu(struct account *account, int64_t clock_ns)
{
    if (clock_ns <= account->own.cpu_ns)
        return;
    if (known(account->gross.cpu_ns))
        account->gross.cpu_ns += amount_less(clock_ns, account->own.cpu_ns);
    account->own.cpu_ns = clock_ns;
}

void account_note_cpu(struct tree *tree, struct process *process, int64_t clock_ns)
{
    raise_own_cpu(&node_of(process)->account, clock_ns);
    recount(tree, process);
}

void account_note_reaped_cpu(struct tree *tree, struct process *process, int64_t reaped_cpu_ns)
{
    struct account *account = &node_of(process)->account;

    account->gross.cpu_ns = known_or(account->own.cpu_ns, 0) + reaped_cpu_ns;
    recount(tree, process);
}

int64_t account_unread_cpu_ns(const struct tree *tree)
{
    int64_t sum_ns = 0;

    TREE_EACH(process, tree)
        if (tree->real_proc)
            sum_ns += MAX(known_or(process_cpu_ns(process->pid), 0) -
                              MAX(node_of(process)->account.own.cpu_ns, 0),
                          0);
    return sum_ns;
}

int64_t account_cpu_clock_ns(const struct process *process)
{
    return known_or(node_of(process)->account.own.cpu_ns, 0);
}

int64_t account_short_children_cpu_ns(const struct process *process)
{
    const struct account *account = &node_of(process)->account;
    int64_t gross_ns = amount_less(account->gross.cpu_ns, account->gross_before.cpu_ns);

    /* What is left over then is the little that a process uses after its last reading. */
    if (process->children_followed)
        return 0;
    return amount_less(gross_ns,
                       known_sum(account_own_usage(process).cpu_ns, account->children.cpu_ns));
}

/* As another user's is. So are the files of one's own process once it has given up its memory. */
static bool io_is_hidden(const struct tree *tree, const struct process *process)
{
    struct proc_stat stat;
    char text[2];

    return !known(node_of(process)->account.gross.read_bytes) &&
           procfs_read(tree->proc, process->pid, "io", text, sizeof(text)) == -EACCES &&
           procfs_stat(tree->proc, process->pid, &stat) &&
           (stat.virtual_bytes > 0 || (stat.flags & PROC_FLAG_KERNEL_THREAD));
}

/* At its end a tier reports the whole lives of the threads that it has now, and of no earlier. */
static void note_own_use(const struct tree *tree, struct process *process,
                         const struct proc_stat *stat)
{
    struct account *account = &node_of(process)->account;
    struct usage *before = &account->own_before;

    *before = account->own;
    if (MAX(account->gross.read_bytes, account->gross.write_bytes) <= 0 ||
        !procfs_living_io(tree->proc, process->pid, before) || stat->has_reaped)
        return;
    account->io_departed = before->read_bytes < account->gross.read_bytes ||
                           before->write_bytes < account->gross.write_bytes;
    process->threaded |= account->io_departed;
}

void account_set_baseline(struct tree *tree, struct process *process, const struct proc_stat *stat,
                          struct usage zombies)
{
    struct account *account = &node_of(process)->account;

    read_counters(tree, process, stat, tree->real_proc ? process_cpu_ns(process->pid) : UNKNOWN);
    account->io_hidden |= io_is_hidden(tree, process);
    note_own_use(tree, process, stat);
    account->gross_before = usage_sum(account->gross, zombies);
}

static void take_final_figures(struct process *process, const struct process_end *end)
{
    struct account *account = &node_of(process)->account;

    raise_own_cpu(account, end->unread_cpu_ns > 0
                               ? account_cpu_clock_ns(process) + end->unread_cpu_ns
                               : end->own.cpu_ns);
    account->gross = usage_max(account->gross, end->inclusive);
    if (known(end->own.read_bytes) && known(end->own.write_bytes)) {
        account->own = usage_max(account->own, end->own);
        process->threaded = false;
    } else if (process_end_is_childless(end)) {
        account->own.read_bytes = end->inclusive.read_bytes;
        account->own.write_bytes = end->inclusive.write_bytes;
    } else if (known(end->inclusive.read_bytes) && process->children_followed) {
        process->threaded = true; /* which takes the children's I/O off the inclusive figure */
    }

    if (!known(end->own.cpu_ns) && known(end->inclusive.cpu_ns)) {
        account->own.cpu_ns = amount_less(end->inclusive.cpu_ns, account->children.cpu_ns);
        if (!process->children_followed) {
            process->flags |= TASK_HAS_CHILDREN_TOTALS;
            process->threaded = true;
        }
    } else if (end->estimated || !known(end->own.cpu_ns)) {
        process->flags |= TASK_ESTIMATED;
        /* Every process uses some: it was sampled before it first ran. */
        if (account->own.cpu_ns == 0)
            account->own = USAGE_UNKNOWN;
    }
}

void account_close(struct tree *tree, struct process *process, const struct process_end *end)
{
    take_final_figures(process, end);
    tree->estimated_cpu_ns += end->unread_cpu_ns;
    recount(tree, process);
    tree->attributed = usage_sum(tree->attributed, account_own_usage(process));
}

void account_leave_to_parent(struct tree *tree, struct process *process)
{
    node_of(process)->account.in_parent_total = true;
    recount(tree, process);
}

struct usage account_total(const struct tree *tree)
{
    return tree->total;
}

struct usage account_live_total(const struct tree *tree)
{
    struct usage total = {0};

    TREE_EACH(process, tree)
        total = usage_sum(total, node_of(process)->account.counted);
    return total;
}

int64_t account_estimated_cpu_ns(const struct tree *tree)
{
    return tree->estimated_cpu_ns;
}

struct usage account_attributed(const struct tree *tree)
{
    struct usage total = tree->attributed;

    TREE_EACH(process, tree)
        total = usage_sum(total, account_own_usage(process));
    return total;
}

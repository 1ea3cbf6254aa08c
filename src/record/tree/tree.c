#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "record/os/procfs.h"
#include "record/os/wait_status.h"
#include "record/tree/internal.h"
#include "record/tree/invocation.h"

#define UNKNOWN_PROGRAM "(unknown)"

static void open_proc(struct tree *tree)
{
#ifndef RUNCHART_POSIX
    const char *root = tree->session->options->proc_root;

    tree->proc = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    tree->real_proc = strcmp(root, "/proc") == 0;
    if (!tree->real_proc)
        return;
    if (!procfs_shows_own_namespace())
        file_close(&tree->proc);
    else
        tree->has_io = faccessat(tree->proc, "self/io", F_OK, 0) == 0;
#else
    tree->proc = -1;
#endif
}

struct tree *tree_new(struct session *session)
{
    struct tree *tree = calloc(1, sizeof(*tree));

    if (!tree)
        return NULL;
    tree->session = session;
    tree->has_io = true;
    tree->peak = (struct tree_peak){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, .most_processes = 1};
    open_proc(tree);
    return tree;
}

void tree_free(struct tree *tree)
{
    if (!tree)
        return;
    ARRAY_EACH(process, &tree->live) {
        process_drop_all_states(*process);
        invocation_release((*process)->invocation);
        free(*process);
    }
    ARRAY_FREE(&tree->live);
    map_free(&tree->by_pid);
    buffer_free(&tree->raw_arguments);
    buffer_free(&tree->masked_arguments);
    file_close(&tree->proc);
    free(tree);
}

int tree_proc(const struct tree *tree)
{
    return tree->proc;
}

bool tree_proc_is_real(const struct tree *tree)
{
    return tree->real_proc;
}

struct session *tree_session(const struct tree *tree)
{
    return tree->session;
}

struct tree_peak *tree_peak(struct tree *tree)
{
    return &tree->peak;
}

void tree_on_event(struct tree *tree, tree_event_hook *hook, void *context)
{
    tree->on_event = hook;
    tree->event_context = context;
}

void tree_on_peak(struct tree *tree, tree_peak_hook *hook, void *context)
{
    tree->on_peak = hook;
    tree->peak_context = context;
}

size_t tree_count(const struct tree *tree)
{
    return tree->live.count;
}

struct process *tree_next(const struct tree *tree, const struct process *process)
{
    return process ? node_of(process)->next : tree->first;
}

struct process *tree_previous(const struct tree *tree, const struct process *process)
{
    return process ? node_of(process)->previous : tree->last;
}

struct process *tree_find(const struct tree *tree, pid_t pid)
{
    return (struct process *)(uintptr_t)map_get(&tree->by_pid, (uint64_t)pid, 0);
}

struct process *const *tree_processes(const struct tree *tree, size_t *count)
{
    *count = tree->live.count;
    return tree->live.items;
}

bool tree_ended_lately(const struct tree *tree, pid_t pid)
{
    for (size_t i = 0; i < TREE_RECENT_ENDS; i++)
        if (tree->recent_ends[i] == pid)
            return true;
    return false;
}

static void announce(struct tree *tree, enum process_event event, struct process *process)
{
    if (tree->on_event)
        tree->on_event(tree->event_context, event, process);
}

void tree_write_task(struct tree *tree, struct process *process)
{
    const struct invocation *invocation = process->invocation;
    struct run_writer *out = tree->session->out;
    struct usage own = account_own_usage(process);
    struct task task = task_blank(TASK_PROCESS);

    if (invocation) {
        task.name = invocation->name;
        task.argv = invocation->argv;
        task.argv_size = invocation->argv_size;
    }
    task.flags = (uint16_t)(process->flags | (invocation && invocation->cut ? TASK_ARGV_CUT : 0));
    task.pid = process->pid;
    task.parent = node_of(process)->parent_task;
    task.track = tree->session->tree_track;
    task.start_ns = process->start_ns;
    task.end_ns = process->end_ns;
    task.cpu_ns = own.cpu_ns;
    task.short_children_cpu_ns = (float)known_or(account_short_children_cpu_ns(process), -1);
    task.read_bytes = tree->has_io ? own.read_bytes : UNKNOWN;
    task.write_bytes = tree->has_io ? own.write_bytes : UNKNOWN;
    task.peak_rss_bytes = process->peak_rss_bytes;
    struct ending ending = wait_status_decode(process->wait_status);
    task.exit_code = (int16_t)known_or(ending.exit_code, -1);
    task.signal = (uint8_t)known_or(ending.signal, 0);

    if (node_of(process)->task == NO_ID)
        node_of(process)->task = writer_add_task(out, &task);
    else
        writer_update_task(out, node_of(process)->task, &task);
}

/* Ids are given late, so that a short process without children is written once. */
uint32_t tree_task(struct tree *tree, struct process *process)
{
    if (node_of(process)->task == NO_ID)
        tree_write_task(tree, process);
    return node_of(process)->task;
}

uint32_t tree_track(struct tree *tree, struct process *process)
{
    if (node_of(process)->track == NO_ID) {
        struct track track = {TRACK_PROCESS, tree->session->tree_track, tree_task(tree, process),
                              process->invocation ? process->invocation->name : "", process->pid};
        node_of(process)->track = writer_add_track(tree->session->out, &track);
    }
    return node_of(process)->track;
}

bool tree_has_track(const struct process *process)
{
    return node_of(process)->track != NO_ID;
}

static void set_parent(struct process *process, struct process *parent)
{
    if (process->next_sibling)
        node_of(process->next_sibling)->previous_sibling = node_of(process)->previous_sibling;
    if (node_of(process)->previous_sibling)
        node_of(process)->previous_sibling->next_sibling = process->next_sibling;
    else if (process->parent)
        process->parent->first_child = process->next_sibling;

    process->parent = parent;
    node_of(process)->previous_sibling = NULL;
    process->next_sibling = parent ? parent->first_child : NULL;
    if (process->next_sibling)
        node_of(process->next_sibling)->previous_sibling = process;
    if (parent)
        parent->first_child = process;
}

void tree_reparent(struct tree *tree, struct process *process, pid_t parent)
{
    if (parent != process->pid && (!process->parent || process->parent->pid != parent))
        set_parent(process, tree_find(tree, parent));
}

struct process *tree_add(struct tree *tree, const struct process_start *start)
{
    struct process *stale = tree_find(tree, start->pid), *parent = start->parent;

    if (stale) {
        struct process_end end = PROCESS_END_UNKNOWN;
        end.time_ns = start->time_ns;
        end.estimated = true;
        parent = parent == stale ? NULL : parent;
        tree_end(tree, stale, &end);
    }
    struct node *node = malloc(sizeof(*node));
    struct process *process = node ? &node->process : NULL;
    if (!node || !ARRAY_RESERVE(&tree->live, tree->live.count + 1) ||
        !map_put(&tree->by_pid, (uint64_t)start->pid, map_pointer_key(process))) {
        tree->session->out->out_of_memory = true;
        free(node);
        return NULL;
    }
    *node = (struct node){
        .process = {.pid = start->pid,
                    .invocation = parent ? invocation_share(parent->invocation) : NULL,
                    .flags = TASK_FORKED,
                    .start_ns = start->time_ns,
                    .start_ticks = UNKNOWN,
                    .end_ns = UNKNOWN,
                    .wait_status = UNKNOWN,
                    .peak_rss_bytes = UNKNOWN,
                    .inherited_bytes = start->inherited_bytes,
                    .shares_memory = start->shares_memory},
        .task = NO_ID,
        .parent_task = parent ? tree_task(tree, parent) : NO_ID,
        .track = NO_ID,
        .index = tree->live.count,
        .previous = tree->last,
        .stack_start = UNKNOWN,
        .account = {.own = USAGE_UNKNOWN, .gross = USAGE_UNKNOWN},
    };
    tree->live.items[tree->live.count++] = process;
    *(tree->last ? &node_of(tree->last)->next : &tree->first) = process;
    tree->last = process;
    set_parent(process, parent);
    if (parent)
        node_of(parent)->may_exec_unseen = false;
    announce(tree, PROCESS_STARTED, process);
    return process;
}

static void set_invocation(struct tree *tree, struct process *process, struct invocation *next)
{
    if (!next) {
        tree->session->out->out_of_memory = true;
        return;
    }
    invocation_release(process->invocation);
    process->invocation = next;
}

void tree_rename(struct tree *tree, struct process *process, const char *name)
{
    if (*name && !invocation_has_name(process->invocation, name))
        set_invocation(tree, process, invocation_renamed(process->invocation, name));
}

void tree_note_peak(struct tree *tree, struct process *process, int64_t peak_rss_bytes,
                    int64_t file_rss_bytes)
{
    if (peak_rss_bytes <= node_of(process)->earlier_peak_bytes || process_peak_is_final(process))
        return;
    if (tree->on_peak)
        tree->on_peak(tree->peak_context, process, peak_rss_bytes, file_rss_bytes);
    process_note_rss(process, peak_rss_bytes);
    node_of(process)->peak_is_final = true;
}

void tree_exec(struct tree *tree, struct process *process, const struct process_exec *exec)
{
    bool forked = process->flags & TASK_FORKED;
    bool mask = !tree->session->options->keep_secrets;

    if (!forked || (known(process->inherited_bytes) && !process->shares_memory))
        tree_note_peak(tree, process, exec->old_peak_rss_bytes, UNKNOWN);
    /* The command's own arguments are known, whatever a tier lost. */
    if (exec->argv || !forked || process->pid != tree->session->pid)
        set_invocation(tree, process, invocation_new(exec, mask, &tree->masked_arguments));

    /* Until its first exec, a process's memory is its parent's. */
    if (forked)
        process->peak_rss_bytes = UNKNOWN;
    process->flags &= ~(unsigned)TASK_FORKED;
    node_of(process)->may_exec_unseen = false;
    process->inherited_bytes = node_of(process)->earlier_peak_bytes = 0;
    process->shares_memory = node_of(process)->peak_is_final = false;
    if (node_of(process)->task != NO_ID)
        tree_write_task(tree, process);
    announce(tree, PROCESS_EXECUTED, process);
}

void tree_release_command(struct tree *tree, struct process *command)
{
    command->start_ns = tree->session->start_ns;
    command->flags |= TASK_FORKED;
    command->inherited_bytes = UNKNOWN;
    tree_write_task(tree, command);
}

static void forget(struct tree *tree, struct process *process)
{
    while (process->first_child)
        set_parent(process->first_child, NULL);
    set_parent(process, NULL);
    *(node_of(process)->previous ? &node_of(node_of(process)->previous)->next : &tree->first) =
        node_of(process)->next;
    *(node_of(process)->next ? &node_of(node_of(process)->next)->previous : &tree->last) =
        node_of(process)->previous;

    struct process *moved = tree->live.items[--tree->live.count];
    tree->live.items[node_of(process)->index] = moved;
    node_of(moved)->index = node_of(process)->index;
    map_remove(&tree->by_pid, (uint64_t)process->pid);
    tree->recent_ends[tree->end_count++ % TREE_RECENT_ENDS] = process->pid;
    process_drop_all_states(process);
    invocation_release(process->invocation);
    free(process);
}

/* Children that it reaped before their end was noticed are in its figures, and must count once. */
static void end_reaped_children(struct tree *tree, struct process *process, bool has_totals)
{
    struct process_end end = PROCESS_END_UNKNOWN;

    end.time_ns = process->end_ns;
    end.estimated = true;
    for (struct process *child = process->first_child, *next; child && tree->real_proc;
         child = next) {
        next = child->next_sibling;
        if (known(process_cpu_ns(child->pid)))
            continue;
        if (!child->followed) {
            tree_end(tree, child, &end);
        } else if (has_totals) {
            account_leave_to_parent(tree, child);
        }
    }
}

/* Its parent's name and arguments would be a guess, and most often a wrong one. */
static void forget_program(struct tree *tree, struct process *process)
{
    set_invocation(tree, process, invocation_renamed(NULL, UNKNOWN_PROGRAM));
    process->flags &= ~(unsigned)TASK_FORKED;
    process->peak_rss_bytes = UNKNOWN;
}

void tree_end(struct tree *tree, struct process *process, const struct process_end *end)
{
    int64_t end_ns = known(end->time_ns) ? end->time_ns : clock_now_ns();

    process->end_ns = MAX(end_ns, process->start_ns);
    process->wait_status = end->wait_status;
    process->flags |= TASK_FINISHED;
    if ((node_of(process)->may_exec_unseen || end->may_have_executed) &&
        !process->children_followed)
        forget_program(tree, process);
    end_reaped_children(tree, process, known(end->inclusive.cpu_ns));
    tree_note_peak(tree, process, end->peak_rss_bytes, end->file_rss_bytes);
    account_close(tree, process, end);
    announce(tree, PROCESS_ENDED, process);
    tree_write_task(tree, process);
    account_pass_on(tree, process);
    forget(tree, process);
}

/* The `bpf` tier: the kernel reports every fork, exec and exit, and no process is ever stopped. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/capture/bpf/kernel_clock.h"
#include "record/capture/bpf/probe.h"
#include "record/capture/bpf/takeover.h"
#include "record/capture/capture.h"

/* How long to wait for the last context switch of a process that is known to have ended. */
#define LAST_SWITCH_PATIENCE_NS (250 * NS_PER_MS)

struct bpf_tier {
    struct session *session;
    struct probe *probe;
    struct map seeded; /* pids that the probe was told to watch */
    int64_t clock_offset_ns, page_bytes;
    bool taking_over;
};

static int64_t page_bytes_or_unknown(const struct bpf_tier *tier, __u64 pages)
{
    return pages ? (int64_t)pages * tier->page_bytes : UNKNOWN;
}

static void forget_seed(struct bpf_tier *tier, pid_t pid)
{
    if (!map_find(&tier->seeded, pid))
        return;
    map_remove(&tier->seeded, pid);
    probe_forget(tier->probe, pid);
}

/* A process's start as the kernel stamped it, which tells a reused pid. */
static const struct process_state_type start_stamp = {.size = sizeof(uint64_t)};

/* Stamps a process that has no stamp yet. Returns whether it is the one that the event is about. */
static bool match_start(struct process *process, const struct event_head *head)
{
    uint64_t *stamp_ns = process_ensure_state(process, &start_stamp);

    if (stamp_ns && *stamp_ns == 0)
        *stamp_ns = head->start_ns;
    return !stamp_ns || *stamp_ns == head->start_ns;
}

static struct process *find_or_add(struct bpf_tier *tier, const struct event_head *head,
                                   int64_t inherited_bytes)
{
    struct tree *tree = tier->session->tree;
    struct process *process = tree_find(tree, head->pid);

    if (process && match_start(process, head))
        return process;
    /* Under --system the probe also sees the recorder and its helpers. */
    if (!(head->flags & EVENT_UNANNOUNCED) || head->pid == getpid() || head->parent_pid == getpid())
        return NULL;

    struct process_start start = {.pid = head->pid,
                                  .parent = tree_find(tree, head->parent_pid),
                                  .time_ns = (int64_t)head->start_ns + tier->clock_offset_ns,
                                  .shares_memory = head->flags & EVENT_SHARES_MEMORY,
                                  .inherited_bytes = inherited_bytes};
    /* It was on its way out when the recording began, and the sampler has dealt with it. */
    if (head->kind == EVENT_EXIT && start.time_ns < tier->session->start_ns)
        return NULL;
    process = tree_add(tree, &start);
    if (!process)
        return NULL;
    match_start(process, head);
    process_follow(process, FOLLOW_WITH_CHILDREN);
    if (!start.parent && head->kind != EVENT_EXEC)
        tree_exec(tree, process,
                  &(struct process_exec){.name = head->name, .old_peak_rss_bytes = UNKNOWN});
    return process;
}

static void on_exec(struct bpf_tier *tier, struct process *process, const struct exec_event *event)
{
    struct process_exec exec = {.name = event->head.name,
                                .argv = event->argv_size ? event->argv : NULL,
                                .argv_size = event->argv_size,
                                .cut = event->argv_size < event->argv_full_size,
                                .old_peak_rss_bytes =
                                    page_bytes_or_unknown(tier, event->old_peak_rss_pages)};

    tree_exec(tier->session->tree, process, &exec);
}

static void on_end(struct bpf_tier *tier, struct process *process, const struct exit_event *event)
{
    struct process_end end = PROCESS_END_UNKNOWN;

    if (event->head.flags & EVENT_EXEC_LOST)
        tree_exec(tier->session->tree, process,
                  &(struct process_exec){.name = event->head.name, .old_peak_rss_bytes = UNKNOWN});
    tree_rename(tier->session->tree, process, event->head.name);
    end.time_ns = (int64_t)event->head.time_ns + tier->clock_offset_ns;
    end.wait_status = event->wait_status;
    end.own.cpu_ns = (int64_t)event->cpu_ns;
    if (event->head.flags & EVENT_HAS_IO) {
        end.own.read_bytes = (int64_t)event->read_bytes;
        end.own.write_bytes = (int64_t)event->write_bytes;
    }
    end.peak_rss_bytes = page_bytes_or_unknown(tier, event->peak_rss_pages);
    end.file_rss_bytes = page_bytes_or_unknown(tier, event->file_pages);
    tree_end(tier->session->tree, process, &end);
}

static void on_event(void *context, const struct event_head *head)
{
    struct bpf_tier *tier = context;
    int64_t inherited_bytes = UNKNOWN;

    if (head->kind == EVENT_FORK)
        inherited_bytes = page_bytes_or_unknown(tier, ((const struct fork_event *)head)->rss_pages);
    if (head->kind == EVENT_EXIT)
        forget_seed(tier, head->pid);

    struct process *process = find_or_add(tier, head, inherited_bytes);
    if (process && head->kind == EVENT_EXEC)
        on_exec(tier, process, (const struct exec_event *)head);
    else if (process && head->kind == EVENT_EXIT)
        on_end(tier, process, (const struct exit_event *)head);
}

static void read_events(void *context)
{
    struct bpf_tier *tier = context;

    probe_drain(tier->probe);
}

static bool take_over(void *context, struct process *process)
{
    struct bpf_tier *tier = context;

    if (map_put(&tier->seeded, process->pid, true) &&
        probe_watch(tier->probe, process->pid, NULL) == 0 &&
        !takeover_is_too_late(tier->session->tree, process->pid))
        return true;
    forget_seed(tier, process->pid);
    return false;
}

/* Returns whether any were lost. */
static bool check_losses(struct bpf_tier *tier)
{
    struct program_losses losses = probe_take_losses(tier->probe);
    size_t count;

    if (losses.count == 0)
        return false;
    takeover_report_loss(tier->session, (int64_t)losses.first_ns + tier->clock_offset_ns,
                         (int64_t)losses.last_ns + tier->clock_offset_ns, (int64_t)losses.count);
    struct process *const *processes = tree_processes(tier->session->tree, &count);
    for (size_t i = 0; i < count; i++)
        process_follow(processes[i], FOLLOW_NOTHING);
    return true;
}

/* A parent hears of its child's end just before the child's last switch, where the event is made.
 */
static void await_end(struct bpf_tier *tier, pid_t pid, int64_t deadline_ns)
{
    for (int64_t pause_ns = 20 * NS_PER_US;; pause_ns = MIN(2 * pause_ns, 5 * NS_PER_MS)) {
        struct process *process = tree_find(tier->session->tree, pid);
        struct timespec pause = clock_to_timespec(pause_ns);

        if (!process || !process->followed || clock_now_ns() > deadline_ns)
            return;
        nanosleep(&pause, NULL);
        probe_drain(tier->probe);
    }
}

/* When the command ends, the recording does: what was reaped by then must not look unfinished. */
static void await_reaped(struct bpf_tier *tier, int64_t deadline_ns)
{
    ARRAY(pid_t) gone = {0};
    size_t count;
    struct process *const *processes = tree_processes(tier->session->tree, &count);

    for (size_t i = 0; i < count; i++)
        if (kill(processes[i]->pid, 0) != 0 && errno == ESRCH &&
            !ARRAY_PUSH(&gone, processes[i]->pid))
            break;
    ARRAY_EACH(pid, &gone)
        await_end(tier, *pid, deadline_ns);
    ARRAY_FREE(&gone);
}

static void drain(void *state)
{
    struct bpf_tier *tier = state;
    int64_t deadline_ns = clock_now_ns() + LAST_SWITCH_PATIENCE_NS;
    siginfo_t zombie = {0};

    waitid(P_ALL, 0, &zombie, WEXITED | WNOHANG | WNOWAIT);
    probe_drain(tier->probe);
    if (check_losses(tier)) {
        tier->taking_over = true;
    } else if (zombie.si_pid != 0) {
        await_end(tier, zombie.si_pid, deadline_ns);
        if (zombie.si_pid == tier->session->pid)
            await_reaped(tier, deadline_ns);
    } else if (tier->taking_over) {
        tier->taking_over = takeover_step(tier->session->tree, take_over, tier);
    }
}

static void close_tier(void *state)
{
    struct bpf_tier *tier = state;

    tier->session->catch_up = NULL;
    if (tier->probe)
        loop_unwatch(&tier->session->loop, probe_fd(tier->probe));
    probe_close(tier->probe);
    map_free(&tier->seeded);
    free(tier);
}

static int begin(struct bpf_tier *tier, struct error *err)
{
    struct session *session = tier->session;
    struct probe_options options = {session->options->target == RECORD_SYSTEM, on_event, tier};
    int rc = probe_open(&options, &tier->probe, err);

    if (rc < 0)
        return rc;
    if (loop_watch(&session->loop, probe_fd(tier->probe), read_events, tier) < 0)
        return error_no_memory(err);
    session->catch_up = read_events;
    session->catch_up_context = tier;
    if (session->options->target != RECORD_COMMAND) {
        tier->taking_over = takeover_step(session->tree, take_over, tier);
        return 0;
    }
    rc = probe_watch(tier->probe, session->pid, err);
    if (rc == 0)
        process_follow(tree_find(session->tree, session->pid), FOLLOW_WITH_CHILDREN);
    return rc;
}

static int open_tier(struct session *session, void **state, struct error *err)
{
    struct bpf_tier *tier = calloc(1, sizeof(*tier));

    if (!tier)
        return error_no_memory(err);
    tier->session = session;
    tier->clock_offset_ns = kernel_clock_offset_ns();
    tier->page_bytes = sysconf(_SC_PAGESIZE);

    int rc = begin(tier, err);
    if (rc == 0)
        *state = tier;
    else
        close_tier(tier);
    return rc;
}

const struct capture bpf_capture = {
    .name = "bpf",
    .open = open_tier,
    .drain = drain,
    .close = close_tier,
};

#include "record/sampler/sampler.h"

#include <unistd.h>

#include "record/sampler/kernel_counters.h"
#include "record/tree/discovery.h"
#include "record/waits/waits.h"

/* An idle process is read this often, since reclaim and its relatives change its memory. */
#define REFRESH_NS (20 * NS_PER_S)
/* A live process's task is written again this often, for a recording that is cut off. */
#define REWRITE_NS (10 * 60 * NS_PER_S)

/* In a crowd, a process that has long been idle is looked at only on every few ticks. */
enum {
    CROWD = 256,
    CROWD_STRIDE = 8
};
#define LONG_IDLE_NS NS_PER_S

enum {
    CPU,
    READ,
    WRITE,
    THREADS,
    PROCESSES,
    RUNNING,
    BLOCKED,
    TREE_SERIES
};

struct reading {
    struct process *process;
    int64_t previous_ns;
};

struct sampler {
    struct session *session;
    struct tree *tree;
    struct discovery discovery;
    struct memory memory;
    struct waits *waits;
    struct kernel_counters kernel;
    ARRAY(struct reading) read; /* in this tick */
    uint32_t series[TREE_SERIES];
    struct usage written;
    uint64_t ticks;
    bool unclaimed_seen;
};

const struct process_state_type sampled_state = {.size = sizeof(struct sampled)};

static void end_unseen(struct sampler *sampler, struct process *process, int64_t now_ns,
                       int64_t wait_status, int64_t cpu_ns)
{
    struct process_end end = PROCESS_END_UNKNOWN;
    int64_t seen_ns = MAX(sampled_of(process)->looked_at_ns, process->start_ns);

    end.time_ns = seen_ns + (now_ns - seen_ns) / 2;
    end.wait_status = wait_status;
    end.own.cpu_ns = cpu_ns;
    end.estimated = true;
    tree_end(sampler->tree, process, &end);
}

/* /proc gives the state of the main thread, and shows the recorder's own brief stops. */
static char effective_state(const struct proc_stat *stat, char before, int64_t used_ns,
                            int64_t elapsed_ns)
{
    if (stat->state == 't')
        return used_ns == 0 && (before == 'R' || before == 'T') ? 'T' : 'R';
    bool resting = stat->state == 'S' || stat->state == 'Z';
    return resting && stat->threads > 1 && used_ns > elapsed_ns / 2 ? 'R' : stat->state;
}

/* Returns false if the process has ended, and is freed. */
static bool read_process(struct sampler *sampler, struct process *process, int64_t clock_ns,
                         int64_t now_ns)
{
    struct sampled *sampled = sampled_of(process);
    struct tree *tree = sampler->tree;

    struct proc_stat stat;

    bool readable = procfs_stat(tree_proc(tree), process->pid, &stat);
    if (!readable && known(clock_ns)) {
        /* It lives, and /proc is mounted to hide it. */
        sampled->clock_ns = clock_ns;
        account_note_cpu(tree, process, clock_ns);
        return true;
    }
    if (!readable || stat.start_ticks != known_or(process->start_ticks, stat.start_ticks)) {
        if (process->followed) {
            memory_release(&sampler->memory, process);
            account_pass_on(tree, process);
            return true;
        }
        end_unseen(sampler, process, now_ns, UNKNOWN, UNKNOWN);
        return false;
    }
    discovery_take_stat(tree, process, &stat);
    account_read(tree, process, &stat, clock_ns);
    if (stat.state == 'Z' && stat.threads <= 1 && !process->followed && stat.parent != getpid()) {
        end_unseen(sampler, process, now_ns, stat.wait_status, clock_ns);
        return false;
    }
    memory_read(&sampler->memory, process, &stat, clock_ns);

    int64_t used_ns = amount_less(account_own_usage(process).cpu_ns, sampled->own_cpu_ns);
    int64_t previous_ns = MAX(sampled->looked_at_ns, process->start_ns);
    if (stat.state == 'D' && procfs_waits_for_vfork(tree_proc(tree), process->pid))
        stat.state = 'S';
    sampled->state = effective_state(&stat, sampled->state, used_ns, now_ns - previous_ns);
    sampled->threads = stat.threads;
    kernel_counters_read(&sampler->kernel, tree, process, &stat, now_ns);
    if (!(stat.flags & PROC_FLAG_KERNEL_THREAD))
        waits_note_reading(sampler->waits, process, clock_ns, sampled->state == 'T', previous_ns);
    sampled->clock_ns = clock_ns;
    sampled->own_cpu_ns += used_ns;
    if (used_ns > 0 || sampled->active_ns == 0)
        sampled->active_ns = now_ns;
    /* Spread out, so that processes that began together are not all due in one tick. */
    sampled->refresh_ns =
        now_ns + REFRESH_NS + (int64_t)(hash_number((uint64_t)process->pid) % REFRESH_NS);
    if (!ARRAY_PUSH(&sampler->read, (struct reading){process, previous_ns}))
        sampler->session->out->out_of_memory = true;
    if (!process->children_followed)
        discovery_add_children(&sampler->discovery, tree, process);
    return true;
}

static bool may_skip(const struct sampler *sampler, const struct process *process, int64_t now_ns)
{
    const struct sampled *sampled = sampled_of(process);

    return tree_count(sampler->tree) > CROWD && sampled->active_ns != 0 && sampled->state != 'R' &&
           now_ns - sampled->active_ns > LONG_IDLE_NS && !known(sampler->session->end_ns) &&
           (sampler->ticks + (uint64_t)process->pid) % CROWD_STRIDE != 0;
}

/* Returns the process that follows it, which may be a child that was only now found. */
static struct process *visit(struct sampler *sampler, struct process *process, int64_t now_ns)
{
    struct process *previous = tree_previous(sampler->tree, process);

    struct sampled *sampled = process_ensure_state(process, &sampled_state);
    sampler->unclaimed_seen |= !process->children_followed;
    if (!sampled || may_skip(sampler, process, now_ns))
        return tree_next(sampler->tree, process);

    /* A process whose CPU clock stands still has changed nothing, and costs one system call. */
    int64_t clock_ns = tree_proc_is_real(sampler->tree) ? process_cpu_ns(process->pid) : UNKNOWN;
    bool idle = known(clock_ns) && clock_ns == sampled->clock_ns && sampled->state != 'R' &&
                now_ns < sampled->refresh_ns;
    if (!idle && !read_process(sampler, process, clock_ns, now_ns))
        return tree_next(sampler->tree, previous);
    sampled->looked_at_ns = now_ns;
    return tree_next(sampler->tree, process);
}

/* In order of start, so that a parent is read before a child that it may be about to reap. */
static void visit_from(struct sampler *sampler, struct process *process, int64_t now_ns)
{
    while (process)
        process = visit(sampler, process, now_ns);
}

static void write_tree(struct sampler *sampler, int64_t now_ns)
{
    const struct tree *tree = sampler->tree;
    int64_t values[TREE_SERIES] = {0};

    TREE_EACH(process, tree) {
        const struct sampled *sampled = sampled_of(process);
        values[THREADS] += sampled ? MAX(sampled->threads, 1) : 1;
        values[RUNNING] += sampled && sampled->state == 'R';
        values[BLOCKED] += sampled && sampled->state == 'D';
    }
    sampler->written = account_known_part(tree, usage_max(sampler->written, account_total(tree)));
    values[CPU] = sampler->written.cpu_ns - sampler->written.cpu_ns % NS_PER_US;
    values[READ] = sampler->written.read_bytes;
    values[WRITE] = sampler->written.write_bytes;
    kernel_counters_write_tree(&sampler->kernel, sampler->tree, now_ns);
    values[PROCESSES] = (int64_t)tree_count(tree);
    for (int i = 0; i < TREE_SERIES; i++)
        writer_sample(sampler->session->out, sampler->series[i], now_ns,
                      known_to_double(values[i]));
}

static void sampler_tick(void *state, int64_t now_ns)
{
    struct sampler *sampler = state;
    struct tree *tree = sampler->tree;
    int64_t began_ns = clock_now_ns();
    bool first = sampler->ticks++ == 0;

    /* Held before its exec, the command is still a copy of the recorder. */
    if (first && sampler->session->options->target == RECORD_COMMAND) {
        write_tree(sampler, now_ns);
        memory_tick(&sampler->memory, now_ns);
        return;
    }
    if (first)
        discovery_begin(&sampler->discovery, tree);
    sampler->read.count = 0;
    visit_from(sampler, tree_next(tree, NULL), now_ns);
    if (sampler->unclaimed_seen) {
        struct process *last = tree_previous(tree, NULL);
        discovery_add_others(&sampler->discovery, tree);
        visit_from(sampler, tree_next(tree, last), now_ns);
    }
    sampler->unclaimed_seen = false;
    sampler->discovery.previous_ns = began_ns;
    waits_tick(sampler->waits);

    memory_tick(&sampler->memory, now_ns);
    ARRAY_EACH(reading, &sampler->read) {
        process_series_write(tree, reading->process, reading->previous_ns, now_ns);
        if (reading->previous_ns / REWRITE_NS != now_ns / REWRITE_NS)
            tree_write_task(tree, reading->process);
    }
    write_tree(sampler, now_ns);
}

static void sampler_process(void *state, enum process_event event, struct process *process)
{
    struct sampler *sampler = state;

    memory_follow(&sampler->memory, event, process);
    waits_follow(sampler->waits, event, process);
    if (event != PROCESS_ENDED)
        return;
    sampler->unclaimed_seen |= !process->children_followed;
    if (sampled_of(process))
        process_series_close(sampler->tree, process, process->end_ns);
    kernel_counters_end(&sampler->kernel, sampler->tree, process);
    process_drop_state(process, &sampled_state);
}

static void note_peak(void *context, struct process *process, int64_t peak, int64_t file_bytes)
{
    memory_note_peak(context, process, peak, file_bytes);
}

static void note_phase(void *context, int64_t time_ns)
{
    memory_note_phase(context, time_ns);
}

static void sampler_stop(void *state)
{
    struct sampler *sampler = state;

    waits_stop(sampler->waits);
    memory_flush(&sampler->memory);
    TREE_EACH(process, sampler->tree)
        kernel_counters_end(&sampler->kernel, sampler->tree, process);
    TREE_EACH(process, sampler->tree)
        if (sampled_of(process))
            process_series_close(sampler->tree, process, sampler->session->end_ns);
}

static void sampler_close(void *state)
{
    struct sampler *sampler = state;

    tree_on_peak(sampler->tree, NULL, NULL);
    sampler->session->on_phase = NULL;
    memory_free(&sampler->memory);
    waits_close(sampler->waits);
    ARRAY_FREE(&sampler->discovery.pids);
    ARRAY_FREE(&sampler->read);
    free(sampler);
}

static int sampler_open(struct session *session, void **state, struct error *err)
{
    static const enum metric metrics[TREE_SERIES] = {
        METRIC_CPU_TIME,  METRIC_READ_BYTES, METRIC_WRITE_BYTES, METRIC_THREADS,
        METRIC_PROCESSES, METRIC_RUNNING,    METRIC_BLOCKED};
    struct tree *tree = session->tree;
    bool attaching = session->options->target != RECORD_COMMAND;

    if (tree_proc(tree) < 0 && attaching)
        return error_set(err, -ENOENT, "%s does not show this namespace's processes",
                         session->options->proc_root);
    if (tree_proc(tree) < 0) {
        session_warn(session,
                     "%s does not show this namespace's processes, so their memory, "
                     "arguments and use over time are unknown.",
                     session->options->proc_root);
        return 0;
    }
    struct sampler *sampler = calloc(1, sizeof(*sampler));
    if (!sampler)
        return error_no_memory(err);
    *state = sampler;
    sampler->session = session;
    sampler->tree = tree;
    for (int i = 0; i < TREE_SERIES; i++)
        sampler->series[i] = writer_series(session->out, session->tree_track, metrics[i]);
    discovery_init(&sampler->discovery, tree);
    sampler->waits = waits_open(tree);
    memory_init(&sampler->memory, tree, process_series_write_memory, clock_now_ns());
    session->on_phase = note_phase;
    session->phase_context = &sampler->memory;
    tree_on_peak(tree, note_peak, &sampler->memory);
    return attaching ? discovery_add_running(&sampler->discovery, tree, err) : 0;
}

const struct source sampler_source = {
    .name = "processes",
    .open = sampler_open,
    .tick = sampler_tick,
    .process = sampler_process,
    .stop = sampler_stop,
    .close = sampler_close,
};

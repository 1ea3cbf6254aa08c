#include "record/sampler/kernel_counters.h"

#include <stdio.h>

#include "base/parse.h"
#include "record/waits/waits.h"

#define PERIOD_NS NS_PER_S

/* The first TREE_COUNTERS are also the tree's. */
enum {
    SYSTEM,
    FAULTS,
    CALLS,
    CALL_BYTES,
    WAKEUPS,
    COUNTERS
};

static const enum metric metrics[COUNTERS] = {
    METRIC_SYSTEM_TIME, METRIC_PAGE_FAULTS, METRIC_IO_CALLS, METRIC_IO_CALL_BYTES, METRIC_WAKEUPS};

struct process_counters {
    int64_t read[COUNTERS], written[COUNTERS];
    int64_t before[WAKEUPS];        /* what it had used when the recording began */
    int64_t in_tree[TREE_COUNTERS]; /* with the children that it reaped */
    uint32_t series[COUNTERS];
    int64_t read_ns, written_ns;
};

static const struct process_state_type counters_state = {.size = sizeof(struct process_counters)};

/* The process's own file includes the children that it reaped; its main thread's does not. */
static void read_calls(const struct tree *tree, pid_t pid, bool has_reaped, int64_t *values)
{
    char file[32], text[512];
    int64_t reads, writes, read_bytes, written_bytes;

    snprintf(file, sizeof(file), "task/%d/io", pid);
    if (procfs_read(tree_proc(tree), pid, has_reaped ? file : "io", text, sizeof(text)) > 0 &&
        scan_keyed_int(text, "syscr:", &reads) && scan_keyed_int(text, "syscw:", &writes) &&
        scan_keyed_int(text, "rchar:", &read_bytes) &&
        scan_keyed_int(text, "wchar:", &written_bytes)) {
        values[CALLS] = MAX(values[CALLS], known_sum(reads, writes));
        values[CALL_BYTES] = MAX(values[CALL_BYTES], known_sum(read_bytes, written_bytes));
    }
}

static void write_process(struct tree *tree, struct process *process, struct process_counters *own)
{
    struct run_writer *out = tree_session(tree)->out;

    for (int i = 0; i < COUNTERS; i++) {
        if (own->read[i] <= own->written[i])
            continue;
        if (!known(own->written[i]))
            own->series[i] = writer_series(out, tree_track(tree, process), metrics[i]);
        own->written[i] = own->read[i];
        writer_sample(out, own->series[i], own->read_ns,
                      (double)amount_less(own->read[i], i < WAKEUPS ? own->before[i] : 0));
    }
    own->written_ns = own->read_ns;
}

void kernel_counters_read(struct kernel_counters *counters, struct tree *tree,
                          struct process *process, const struct proc_stat *stat, int64_t now_ns)
{
    struct process_counters *own = process_ensure_state(process, &counters_state);
    int64_t in_tree[TREE_COUNTERS] = {stat->system_ns + stat->reaped_system_ns,
                                      known_sum(stat->faults, stat->reaped_faults)};

    if (!own)
        return;
    bool first = own->read_ns == 0, due = first || now_ns - own->written_ns >= PERIOD_NS;
    bool predates = first && process->start_ns < tree_session(tree)->start_ns;
    for (int i = 0; first && i < COUNTERS; i++)
        own->read[i] = own->written[i] = UNKNOWN;
    if (!first && now_ns - own->read_ns >= PERIOD_NS)
        write_process(tree, process, own); /* as it stood before it fell idle */
    if (due || stat->system_ns > own->read[SYSTEM])
        read_calls(tree, process->pid, stat->has_reaped, own->read);
    own->read[SYSTEM] = stat->system_ns;
    own->read[FAULTS] = stat->faults;
    own->read[WAKEUPS] = waits_wakeups(process);
    own->read_ns = now_ns;
    for (int i = 0; predates && i < WAKEUPS; i++)
        own->before[i] = own->read[i];
    for (int i = 0; i < TREE_COUNTERS; i++) {
        counters->sum[i] += predates ? 0 : in_tree[i] - own->in_tree[i];
        own->in_tree[i] = in_tree[i];
    }
    if (due)
        write_process(tree, process, own);
}

void kernel_counters_end(struct kernel_counters *counters, struct tree *tree,
                         struct process *process)
{
    struct process_counters *own = process_state(process, &counters_state);

    if (!own)
        return;
    own->read[WAKEUPS] = waits_wakeups(process);
    write_process(tree, process, own);
    /* Whoever reaps it will count all of it: its parent, or the recorder. */
    if (process->parent || tree_session(tree)->options->target == RECORD_COMMAND)
        for (int i = 0; i < TREE_COUNTERS; i++)
            counters->sum[i] -= own->in_tree[i];
    process_drop_state(process, &counters_state);
}

void kernel_counters_write_tree(struct kernel_counters *counters, struct tree *tree, int64_t now_ns)
{
    const struct session *session = tree_session(tree);
    int64_t reaped[TREE_COUNTERS] = {session->reaped_system_ns, session->reaped_faults};

    if (counters->written_ns != 0 && now_ns - counters->written_ns < PERIOD_NS &&
        !known(session->end_ns))
        return;
    for (int i = 0; i < TREE_COUNTERS; i++) {
        if (counters->written_ns == 0)
            counters->series[i] = writer_series(session->out, session->tree_track, metrics[i]);
        counters->written[i] = MAX(counters->written[i], counters->sum[i] + reaped[i]);
        writer_sample(session->out, counters->series[i], now_ns, (double)counters->written[i]);
    }
    counters->written_ns = now_ns;
}

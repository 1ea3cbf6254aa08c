#include "base/units.h"
#include "record/sampler/sampler.h"
#include "record/waits/waits.h"

enum {
    CPU,
    READ,
    WRITE,
    CPU_WAIT,
    MEMORY,
    RSS,
    THREADS,
    STATE
};

/* A change smaller than `step`, or for a gauge than 1/256 of its value, waits until it adds up. */
static const struct {
    enum metric metric;
    int64_t step;
} metrics[PROCESS_SERIES_COUNT] = {
    [CPU] = {METRIC_CPU_TIME, 2 * NS_PER_MS}, [READ] = {METRIC_READ_BYTES, 1},
    [WRITE] = {METRIC_WRITE_BYTES, 1},        [CPU_WAIT] = {METRIC_CPU_WAIT, 2 * NS_PER_MS},
    [MEMORY] = {METRIC_MEMORY, 64 * KIB},     [RSS] = {METRIC_RSS, 64 * KIB},
    [THREADS] = {METRIC_THREADS, 1},          [STATE] = {METRIC_STATE, 1},
};

static void put(struct tree *tree, struct process *process, int which, int64_t time_ns,
                int64_t value)
{
    struct written_series *written = &sampled_of(process)->series.by_metric[which];
    struct run_writer *out = tree_session(tree)->out;

    if (!written->begun)
        written->id = writer_series(out, tree_track(tree, process), metrics[which].metric);
    written->begun = true;
    written->time_ns = MAX(time_ns, written->time_ns);
    written->value = value;
    writer_sample(out, written->id, written->time_ns, known_to_double(value));
}

static void put_counter(struct tree *tree, struct process *process, int which, int64_t previous_ns,
                        int64_t now_ns, int64_t value, int64_t step)
{
    struct written_series *written = &sampled_of(process)->series.by_metric[which];

    if (!known(value) || value < written->seen)
        return;
    if ((which == CPU || which == CPU_WAIT) && !written->begun)
        put(tree, process, which, MAX(process->start_ns, tree_session(tree)->start_ns), 0);
    if (value - written->value >= step) {
        /* Without the end of the flat stretch, a sudden rise would be spread over all of it. */
        if (!written->begun || (written->time_ns < previous_ns && value - written->seen >= step))
            put(tree, process, which, previous_ns, written->seen);
        put(tree, process, which, now_ns, value);
    }
    written->seen = value;
}

static void put_gauge(struct tree *tree, struct process *process, int which, int64_t now_ns,
                      int64_t value)
{
    const struct written_series *written = &sampled_of(process)->series.by_metric[which];
    bool changed = written->begun ? written->value != value : known(value);

    if (written->begun && known(value) && known(written->value) && metrics[which].step > 1)
        changed = llabs(value - written->value) >= MAX(metrics[which].step, value / 256);
    if (changed)
        put(tree, process, which, now_ns, value);
}

static void put_counters(struct tree *tree, struct process *process, int64_t previous_ns,
                         int64_t now_ns, bool last)
{
    struct usage own = account_own_usage(process);
    /* Whole microseconds take fewer bytes. The task keeps the exact total. */
    int64_t values[MEMORY] = {[CPU] =
                                  known(own.cpu_ns) ? own.cpu_ns - own.cpu_ns % NS_PER_US : UNKNOWN,
                              [READ] = own.read_bytes,
                              [WRITE] = own.write_bytes};

    values[CPU_WAIT] = waits_queued_ns(process);
    previous_ns = MAX(previous_ns, MAX(process->start_ns, tree_session(tree)->start_ns));
    for (int which = CPU; which < MEMORY; which++)
        put_counter(tree, process, which, previous_ns, now_ns, values[which],
                    last ? 1 : metrics[which].step);
}

void process_series_write(struct tree *tree, struct process *process, int64_t previous_ns,
                          int64_t now_ns)
{
    const struct sampled *sampled = sampled_of(process);

    put_counters(tree, process, previous_ns, now_ns, false);
    put_gauge(tree, process, MEMORY, now_ns, memory_share_bytes(process));
    put_gauge(tree, process, RSS, now_ns, memory_rss_bytes(process));
    put_gauge(tree, process, THREADS, now_ns, sampled->threads);
    put_gauge(tree, process, STATE, now_ns, sampled->state);
}

void process_series_write_memory(struct tree *tree, struct process *process, int64_t time_ns,
                                 int64_t bytes)
{
    if (sampled_of(process))
        put_gauge(tree, process, MEMORY, time_ns, bytes);
}

void process_series_close(struct tree *tree, struct process *process, int64_t end_ns)
{
    struct sampled *sampled = sampled_of(process);

    if (!tree_has_track(process))
        return;
    put_counters(tree, process, MIN(sampled->looked_at_ns, end_ns), end_ns, true);
    for (int which = MEMORY; which < PROCESS_SERIES_COUNT; which++) {
        const struct written_series *written = &sampled->series.by_metric[which];
        if (written->begun && written->time_ns < end_ns)
            put(tree, process, which, end_ns, written->value);
    }
}

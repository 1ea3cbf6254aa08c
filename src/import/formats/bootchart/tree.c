/* Finds each process's parent, and writes the tree with parents first. */
#include "base/units.h"
#include "import/formats/bootchart/capture.h"

enum {
    LONGEST_SEARCH = 64 /* through reuses of a pid, or through ancestors that were not sampled */
};

/* The process that had the pid when `child` was first seen, or NULL. */
static struct boot_process *holder_of(const struct boot_capture *capture, int64_t pid,
                                      const struct boot_process *child)
{
    uint64_t index = map_get(&capture->process_by_pid, (uint64_t)pid, NO_ID);

    for (int step = 0; index != NO_ID && step < LONGEST_SEARCH; step++) {
        struct boot_process *process = &capture->processes.items[index];
        /* In taskstats.log an idle parent can first appear after its child. */
        if (process->first_block <= child->first_block || process->start_ns <= child->start_ns ||
            !known(process->start_ticks))
            return process == child ? NULL : process;
        index = process->earlier;
    }
    return NULL;
}

static struct boot_process *sampled_ancestor(const struct boot_capture *capture, int64_t pid,
                                             const struct boot_process *child)
{
    for (int step = 0; pid > 0 && step < LONGEST_SEARCH; step++) {
        struct boot_process *process = holder_of(capture, pid, child);
        if (process)
            return process;
        uint64_t at_exit = map_get(&capture->exit_parents, (uint64_t)pid, 0);
        pid = (int64_t)map_get(&capture->fork_parents, (uint64_t)pid, at_exit);
    }
    return NULL;
}

/* An orphan's own line names init, so the parent that forked it comes first. */
static struct boot_process *parent_of(const struct boot_capture *capture,
                                      const struct boot_process *child)
{
    int64_t forker = (int64_t)map_get(&capture->fork_parents, (uint64_t)child->pid, 0);
    struct boot_process *parent = sampled_ancestor(capture, forker, child);

    return parent ? parent : sampled_ancestor(capture, child->parent_pid, child);
}

/* The logs without times name only a pid, so they are believed where it was used once. */
static void add_untimed_details(const struct boot_capture *capture,
                                const struct boot_process *process, struct task *task)
{
    uint64_t pid = (uint64_t)process->pid;
    const uint64_t *command = map_find(&capture->command_by_pid, pid);
    const uint64_t *status = map_find(&capture->wait_statuses, pid);

    if (&capture->processes.items[map_get(&capture->process_by_pid, pid, 0)] != process)
        return;
    if (command) {
        task->argv = capture->commands.items[*command].argv;
        task->argv_size = capture->commands.items[*command].size;
    }
    if (status && process->earlier == NO_ID && *status <= UINT16_MAX &&
        (task->flags & TASK_FINISHED)) {
        task->signal = *status & 0x7f;
        task->exit_code = (int16_t)(task->signal ? -1 : (int)(*status >> 8));
    }
}

static void write_series(struct boot_process *process, uint32_t track, struct run_writer *out)
{
    static const enum metric metrics[PROCESS_SERIES_COUNT] = {
        [PROCESS_CPU] = METRIC_CPU_TIME,
        [PROCESS_STATE] = METRIC_STATE,
        [PROCESS_RSS] = METRIC_RSS,
        [PROCESS_IO_DELAY] = METRIC_IO_DELAY,
    };

    for (int i = 0; i < PROCESS_SERIES_COUNT; i++) {
        struct readings *readings = &process->series[i].readings;
        struct readings_cursor cursor = readings_begin(readings);
        bool inferred = i == PROCESS_STATE && !known(process->start_ticks);
        struct series series = {track, metrics[i], inferred ? SERIES_ESTIMATED : 0};
        uint32_t id = readings->count ? writer_add_series(out, &series) : NO_ID;

        for (struct point point; readings_next(&cursor, &point);)
            writer_sample(out, id, point.time_ns, point.value);
        readings_free(readings);
        *readings = (struct readings){0};
    }
}

static void write_process(const struct boot_capture *capture, struct boot_process *process,
                          uint32_t host, struct run_writer *out)
{
    const struct boot_process *parent = parent_of(capture, process);
    struct task task = task_blank(TASK_PROCESS);

    task.name = process->name;
    task.pid = process->pid;
    task.parent = parent ? parent->task : NO_ID;
    task.track = host;
    task.start_ns = process->start_ns;
    task.end_ns = process->seen_ns;
    task.cpu_ns = process->cpu_ns;
    task.peak_rss_bytes = process->peak_rss_bytes;
    task.flags =
        TASK_ESTIMATED | (process->last_block < capture->last_whole_block ? TASK_FINISHED : 0);
    add_untimed_details(capture, process, &task);
    process->task = writer_add_task(out, &task);

    struct track track = {TRACK_PROCESS, host, process->task, process->name, process->pid};
    write_series(process, writer_add_track(out, &track), out);
}

static void report_unsampled(const struct boot_capture *capture, struct run_writer *out)
{
    int64_t unsampled = capture->exit_count;

    ARRAY_EACH(process, &capture->processes)
        unsampled -= map_find(&capture->wait_statuses, (uint64_t)process->pid) != NULL;
    if (unsampled > 0)
        writer_warn(out,
                    "kernel_pacct records %s more processes, which no sample saw; they are not "
                    "among the tasks.",
                    units_count(unsampled).text);
}

int boot_write_processes(struct boot_capture *capture, struct run *run, struct error *err)
{
    uint32_t host = blocks_host(run, NULL, 0);
    ARRAY(size_t) line = {0};

    ARRAY_EACH(process, &capture->processes) {
        /* Stopping at one that was visited also breaks a cycle of parents. */
        for (struct boot_process *at = process; at && !at->visited; at = parent_of(capture, at)) {
            at->visited = true;
            if (!ARRAY_PUSH(&line, (size_t)(at - capture->processes.items))) {
                ARRAY_FREE(&line);
                return error_no_memory(err);
            }
        }
        while (line.count > 0)
            write_process(capture, &capture->processes.items[line.items[--line.count]], host,
                          &run->writer);
    }
    ARRAY_FREE(&line);
    report_unsampled(capture, &run->writer);
    return 0;
}

#include "report/live/status.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "model/discard.h"
#include "model/phase_spans.h"
#include "report/live/wait_words.h"

#define LEAST_RATE_NS (500 * NS_PER_MS)

enum {
    NAME_BYTES = 128
};

struct live_process {
    char name[NAME_BYTES], on[NAME_BYTES];
    int64_t pid;
    struct thread_wait wait; /* its latest; it lasts if it is WAIT_OPEN */
};

struct open_phase {
    uint64_t sequence;
    char name[NAME_BYTES];
};

struct status {
    struct run_writer writer;
    struct run_writer_ops ops;
    struct outcome outcome;
    uint32_t track_count, task_count, series_count, tree;
    struct map processes;              /* that live, by task */
    struct map metrics;                /* of the tree's series, by series */
    struct point latest[METRIC_COUNT]; /* of the tree */
    struct point counted_cpu;
    double cores;
    ARRAY(struct open_phase) phases; /* by start */
};

static struct status *status_of(struct run_writer *writer)
{
    return (struct status *)writer;
}

static struct live_process *process_of(const struct status *status, uint32_t task)
{
    return (struct live_process *)(uintptr_t)map_get(&status->processes, task, 0);
}

static uint32_t take_track(struct run_writer *writer, const struct track *track)
{
    struct status *status = status_of(writer);

    if (track->kind == TRACK_TREE)
        status->tree = status->track_count;
    return status->track_count++;
}

static uint32_t take_task(struct run_writer *writer, uint32_t id, const struct task *task)
{
    struct status *status = status_of(writer);
    struct live_process *process = process_of(status, id);

    id = id == NO_ID ? status->task_count++ : id;
    if (known(task->end_ns)) {
        map_remove(&status->processes, id);
        free(process);
        return id;
    }
    if (!process && (!(process = calloc(1, sizeof(*process))) ||
                     !map_put(&status->processes, id, map_pointer_key(process)))) {
        free(process);
        return NO_ID;
    }
    snprintf(process->name, sizeof(process->name), "%s", task->name);
    process->pid = task->pid;
    return id;
}

static uint32_t take_series(struct run_writer *writer, const struct series *series)
{
    struct status *status = status_of(writer);

    if (series->track == status->tree &&
        !map_put(&status->metrics, status->series_count, series->metric))
        return NO_ID;
    return status->series_count++;
}

static void take_sample(struct run_writer *writer, uint32_t series, struct point point)
{
    struct status *status = status_of(writer);
    const uint64_t *metric = map_find(&status->metrics, series);

    if (metric)
        status->latest[*metric] = point;
}

static void take_wait(struct run_writer *writer, const struct thread_wait *wait)
{
    struct live_process *process = process_of(status_of(writer), wait->task);

    if (!process || !(wait->flags & WAIT_OF_PROCESS) ||
        ((process->wait.flags & WAIT_OPEN) && wait->start_ns < process->wait.start_ns))
        return;
    snprintf(process->on, sizeof(process->on), "%s", wait->on ? wait->on : "");
    process->wait = *wait;
    process->wait.on = wait->on ? process->on : NULL;
    process->wait.outsider = NULL;
}

static void take_mark(struct run_writer *writer, const struct mark *mark)
{
    struct status *status = status_of(writer);
    struct open_phase begun = {phase_sequence_key(mark, mark->sequence)};
    size_t kept = 0;

    if (mark->kind == MARK_INSTANT)
        return;
    ARRAY_EACH(phase, &status->phases)
        if (phase->sequence != begun.sequence)
            status->phases.items[kept++] = *phase;
    status->phases.count = kept;
    if (mark->kind != MARK_PHASE)
        return;
    snprintf(begun.name, sizeof(begun.name), "%s", mark->name);
    /* Without the memory for it, the line goes without the phase. */
    if (!ARRAY_PUSH(&status->phases, begun))
        status->phases.count = 0;
}

static void take_outcome(struct run_writer *writer, const struct outcome *outcome)
{
    status_of(writer)->outcome = *outcome;
}

struct status *status_new(void)
{
    struct status *status = calloc(1, sizeof(*status));

    if (!status)
        return NULL;
    status->ops = discarding_writer_ops;
    status->ops.track = take_track;
    status->ops.task = take_task;
    status->ops.series = take_series;
    status->ops.sample = take_sample;
    status->ops.wait = take_wait;
    status->ops.mark = take_mark;
    status->ops.outcome = take_outcome;
    status->writer.ops = &status->ops;
    status->outcome = outcome_blank();
    status->tree = NO_ID;
    for (size_t i = 0; i < METRIC_COUNT; i++)
        status->latest[i] = (struct point){UNKNOWN, NAN};
    status->counted_cpu = status->latest[METRIC_CPU_TIME];
    status->cores = NAN;
    return status;
}

void status_free(struct status *status)
{
    const struct map_entry *entry;

    if (!status)
        return;
    for (size_t at = 0; (entry = map_next(&status->processes, &at));)
        free((void *)(uintptr_t)entry->value);
    map_free(&status->processes);
    map_free(&status->metrics);
    ARRAY_FREE(&status->phases);
    writer_release(&status->writer);
    free(status);
}

struct run_writer *status_writer(struct status *status)
{
    return &status->writer;
}

static void update_cores(struct status *status)
{
    struct point now = status->latest[METRIC_CPU_TIME], before = status->counted_cpu;

    if (known(before.time_ns) && now.time_ns - before.time_ns < LEAST_RATE_NS)
        return;
    if (known(before.time_ns))
        status->cores = (now.value - before.value) / (double)(now.time_ns - before.time_ns);
    status->counted_cpu = now;
}

static const struct live_process *most_held_up(const struct status *status)
{
    const struct live_process *most = NULL;
    const struct map_entry *entry;
    enum wait_weight heaviest = WEIGHT_NONE;

    for (size_t at = 0; (entry = map_next(&status->processes, &at));) {
        const struct live_process *process = process_of(status, (uint32_t)entry->key);
        const struct thread_wait *wait = &process->wait;

        if (!(wait->flags & WAIT_OPEN))
            continue;
        enum wait_weight weight =
            wait_weigh(wait->kind, status->outcome.end_ns - wait->start_ns, status->cores);
        if (weight > heaviest ||
            (most && weight == heaviest && wait->start_ns < most->wait.start_ns)) {
            most = process;
            heaviest = weight;
        }
    }
    return most;
}

static void append_wait(struct buffer *out, const struct status *status,
                        const struct live_process *process)
{
    const struct live_process *other = process_of(status, process->wait.other_task);
    struct task party = task_blank(TASK_PROCESS);

    if (other) {
        party.name = other->name;
        party.pid = other->pid;
    }
    buffer_printf(out, "%s waits %s: ", process->name,
                  units_duration(status->outcome.end_ns - process->wait.start_ns).text);
    say_wait_briefly(out, &process->wait, other ? &party : NULL);
}

/* In the order in which they are shown. */
enum part {
    PART_NAME,
    PART_TIME,
    PART_CORES,
    PART_MEMORY,
    PART_GPU,
    PART_PHASE,
    PART_PROCESSES,
    PART_WAIT,
    PART_COUNT,
};

static void say_parts(struct buffer *parts, const struct status *status)
{
    const struct point *latest = status->latest;
    const struct live_process *held_up = most_held_up(status);

    buffer_puts(&parts[PART_NAME], "runchart");
    if (!known(status->outcome.start_ns) || !known(status->outcome.end_ns))
        return;
    buffer_puts(&parts[PART_TIME],
                units_duration(status->outcome.end_ns - status->outcome.start_ns).text);
    if (!isnan(status->cores))
        buffer_printf(&parts[PART_CORES], "%.1f cores", status->cores);
    if (!isnan(latest[METRIC_MEMORY].value))
        buffer_puts(&parts[PART_MEMORY], units_bytes(latest[METRIC_MEMORY].value).text);
    if (!isnan(latest[METRIC_GPU_UTILIZATION].value))
        buffer_printf(&parts[PART_GPU], "GPU %.0f%%", latest[METRIC_GPU_UTILIZATION].value);
    if (status->phases.count > 0)
        buffer_puts(&parts[PART_PHASE], status->phases.items[status->phases.count - 1].name);
    if (latest[METRIC_PROCESSES].value > 1)
        buffer_printf(&parts[PART_PROCESSES], "%s processes",
                      units_number(latest[METRIC_PROCESSES].value).text);
    if (held_up)
        append_wait(&parts[PART_WAIT], status, held_up);
}

static void join_parts(struct buffer *line, struct buffer *parts)
{
    buffer_clear(line);
    for (enum part part = 0; part < PART_COUNT; part++)
        if (parts[part].size > 0)
            buffer_printf(line, "%s%s", line->size > 0 ? " | " : "", buffer_text(&parts[part]));
}

void status_write(struct buffer *line, struct status *status, size_t width)
{
    static const enum part least_first[] = {PART_PROCESSES, PART_NAME, PART_MEMORY, PART_CORES,
                                            PART_GPU};
    struct buffer parts[PART_COUNT] = {0};

    update_cores(status);
    say_parts(parts, status);
    join_parts(line, parts);
    for (size_t i = 0; i < COUNT_OF(least_first) && text_width(buffer_text(line)) > width; i++) {
        buffer_clear(&parts[least_first[i]]);
        join_parts(line, parts);
    }
    for (enum part part = 0; part < PART_COUNT; part++)
        buffer_free(&parts[part]);
}

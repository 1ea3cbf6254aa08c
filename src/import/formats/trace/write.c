/* Nests a trace's spans, links its kernels to their launches, and writes it all. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "import/formats/trace/parts.h"

/* A trace's own clock is taken for Unix time from the year 2001 on. */
#define EARLIEST_UNIX_NS INT64_C(1000000000000000000)

enum {
    SHRINKING_STEP = 32768 /* spans */
};

struct open_span {
    int64_t end_ns;
    uint32_t task;
};

struct launch {
    uint32_t number, task;
    uint32_t owner;
};

typedef ARRAY(struct launch) launch_array;

struct trace_writer {
    struct trace *trace;
    struct run_writer *out;
    struct outcome outcome;
    ARRAY(struct open_span) enclosing;
    launch_array calls, work;
};

uint32_t trace_owner_track(struct trace *trace, uint32_t owner_index, struct run_writer *out)
{
    if (owner_index == NO_ID)
        return trace->host;
    struct trace_owner *owner = &trace->owners.items[owner_index];

    if (owner->track == NO_ID) {
        owner->track = writer_track(out, owner->is_gpu ? TRACK_GPU : TRACK_PROCESS, trace->place,
                                    owner->name, owner->id.number);
        if (known(owner->memory_bytes))
            writer_fact(out, owner->track, FACT_MEMORY_BYTES, "%" PRId64, owner->memory_bytes);
    }
    return owner->track;
}

static uint32_t lane_track(struct trace_writer *writer, struct trace_lane *lane)
{
    bool on_gpu = writer->trace->owners.items[lane->owner].is_gpu;

    if (lane->track == NO_ID)
        lane->track = writer_track(writer->out, on_gpu ? TRACK_GPU_STREAM : TRACK_THREAD,
                                   trace_owner_track(writer->trace, lane->owner, writer->out),
                                   lane->name, lane->id.number);
    return lane->track;
}

static uint32_t add_task(struct trace_writer *writer, const struct task *task)
{
    struct outcome *outcome = &writer->outcome;

    outcome->start_ns = MIN(known_or(outcome->start_ns, INT64_MAX), task->start_ns);
    outcome->end_ns = MAX(outcome->end_ns, task->end_ns);
    return writer_add_task(writer->out, task);
}

/* Writers round a start and a duration apart, so a span may stick out of its parent a little. */
static uint32_t find_parent(struct trace_writer *writer, const struct task *task)
{
    while (writer->enclosing.count > 0) {
        const struct open_span *top = &writer->enclosing.items[writer->enclosing.count - 1];
        if (task->end_ns <= top->end_ns ||
            (task->start_ns < top->end_ns && task->end_ns - top->end_ns <= NS_PER_US))
            return top->task;
        writer->enclosing.count--;
    }
    return NO_ID;
}

static void write_span(struct trace_writer *writer, struct trace_lane *lane,
                       const struct trace_span *span)
{
    struct trace *trace = writer->trace;
    const struct trace_owner *owner = &trace->owners.items[lane->owner];
    struct task task = task_blank(span->kind);

    task.name = span->name;
    task.category = span->category;
    task.group = span->group;
    task.start_ns = span->start_ns;
    task.end_ns = known_or(span->end_ns, trace->last_ns);
    task.pid = owner->is_gpu ? UNKNOWN : owner->id.number;
    task.track = lane_track(writer, lane);
    task.flags = (known(span->end_ns) ? TASK_FINISHED : 0) | (span->not_work ? TASK_NOT_WORK : 0);
    task.parent = find_parent(writer, &task);

    uint32_t id = add_task(writer, &task);
    if (!owner->is_gpu)
        trace->failed |= !ARRAY_PUSH(&writer->enclosing, (struct open_span){task.end_ns, id});
    if (!owner->is_gpu && *task.name == 'P' && text_starts_with(task.name, "ProfilerStep#")) {
        writer_mark(writer->out, &(struct mark){MARK_PHASE, task.start_ns, task.track, task.name});
        writer_mark(writer->out,
                    &(struct mark){MARK_PHASE_END, task.end_ns, task.track, task.name});
    }
    if (span->launch != 0 && !span->not_work)
        trace->failed |= !ARRAY_PUSH(owner->is_gpu ? &writer->work : &writer->calls,
                                     (struct launch){span->launch, id, lane->owner});
}

static int by_number(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(((const struct launch *)a)->number, ((const struct launch *)b)->number);
}

/* Where the traces of several processes were pasted together, a number may be anyone's. */
static void write_launches(struct trace_writer *writer)
{
    const launch_array *calls = &writer->calls, *work = &writer->work;

    writer->trace->failed |=
        array_sort_stable(calls->items, calls->count, sizeof(struct launch), by_number, NULL) < 0 ||
        array_sort_stable(work->items, work->count, sizeof(struct launch), by_number, NULL) < 0;
    for (size_t first = 0, end = 0, next = 0; first < calls->count; first = end) {
        struct launch call = calls->items[first];
        bool is_clear = true;

        for (; end < calls->count && calls->items[end].number == call.number; end++)
            is_clear &= calls->items[end].owner == call.owner;
        for (; next < work->count && work->items[next].number <= call.number; next++)
            if (is_clear && work->items[next].number == call.number)
                writer_edge(writer->out, (struct edge){call.task, work->items[next].task});
    }
}

static void reverse(struct trace_span *spans, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct trace_span first = spans[i];

        spans[i] = spans[count - 1 - i];
        spans[count - 1 - i] = first;
    }
}

/* The spans are taken from the end of their array, which can then shrink as the run grows. */
static void write_lane(struct trace_writer *writer, struct trace_lane *lane)
{
    reverse(lane->spans.items, lane->spans.count);
    writer->enclosing.count = 0;
    for (size_t left = lane->spans.count; left-- > 0;) {
        struct trace_span *spans = lane->spans.items;

        write_span(writer, lane, &spans[left]);
        if (left > 0 && spans[left - 1].chain != spans[left].chain)
            writer->enclosing.count = 0;
        if (left > 0 && left % SHRINKING_STEP == 0 &&
            (spans = realloc(spans, left * sizeof(*spans))))
            lane->spans.items = spans;
    }
    ARRAY_FREE(&lane->spans);
}

static int by_stated_id(const void *a, const void *b)
{
    return COMPARE(((const struct trace_stated_task *)a)->id,
                   ((const struct trace_stated_task *)b)->id);
}

static void write_stated_tasks(struct trace_writer *writer)
{
    struct trace *trace = writer->trace;
    struct map task_by_id = {0};

    ARRAY_SORT(&trace->stated_tasks, by_stated_id);
    ARRAY_EACH(stated, &trace->stated_tasks) {
        struct task *task = &stated->task;

        task->parent = (uint32_t)map_get(&task_by_id, (uint64_t)stated->parent_id, NO_ID);
        task->track = stated->lane == NO_ID ? trace->host
                                            : lane_track(writer, &trace->lanes.items[stated->lane]);
        trace->failed |= !map_put(&task_by_id, (uint64_t)stated->id, add_task(writer, task));
    }
    map_free(&task_by_id);
}

/* The run reaches as far as they do, since views leave out what lies outside it. */
static void write_cpu_samples(struct trace_writer *writer)
{
    struct trace *trace = writer->trace;
    struct outcome *outcome = &writer->outcome;

    ARRAY_EACH(pending, &trace->cpu_samples) {
        pending->sample.program = trace_owner_name(trace, pending->owner);
        writer_stack_sample(writer->out, &pending->sample);
    }
    if (known(outcome->start_ns) && known(trace->first_sample_ns)) {
        outcome->start_ns = MIN(outcome->start_ns, trace->first_sample_ns);
        outcome->end_ns = MAX(outcome->end_ns, trace->last_sample_ns);
    }
}

static void write_outcome(struct trace_writer *writer)
{
    struct outcome *outcome = &writer->outcome;
    int64_t start_ns = known_or(writer->trace->start_ns, outcome->start_ns);

    outcome->start_ns = start_ns;
    outcome->end_ns = known_or(writer->trace->end_ns, outcome->end_ns);
    if (known(start_ns) && (known(writer->trace->epoch_ns) || start_ns > EARLIEST_UNIX_NS))
        outcome->wall_clock_ns =
            start_ns + (start_ns > EARLIEST_UNIX_NS ? 0 : writer->trace->epoch_ns);
    writer_outcome(writer->out, outcome);
}

int trace_write(struct trace *trace, struct run_writer *out, struct error *err)
{
    struct trace_writer writer = {.trace = trace, .out = out, .outcome = outcome_blank()};

    trace->host = writer_track(out, TRACK_HOST, NO_ID, trace->host_name, UNKNOWN);
    trace->place = trace->rank >= 0
                       ? writer_track(out, TRACK_TREE, trace->host, trace->name, trace->rank)
                       : trace->host;
    trace_pair_halves(trace, out);
    trace_leave_out_impossible(trace);
    write_stated_tasks(&writer);
    ARRAY_EACH(lane, &trace->lanes)
        write_lane(&writer, lane);
    write_launches(&writer);
    trace_write_counters(trace, out);
    ARRAY_EACH(mark, &trace->marks)
        writer_mark(out, mark);
    write_cpu_samples(&writer);
    write_outcome(&writer);
    ARRAY_FREE(&writer.enclosing);
    ARRAY_FREE(&writer.calls);
    ARRAY_FREE(&writer.work);
    return trace->failed ? error_no_memory(err) : 0;
}

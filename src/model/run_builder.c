/* The writer that fills a run in memory. It drops references to things that do not exist. */
#include <string.h>

#include "base/buffer.h"
#include "model/run.h"

#define ADD(array, ...)                                                                        \
    ((array)->count < NO_ID && ARRAY_PUSH((array), __VA_ARGS__) ? (uint32_t)(array)->count - 1 \
                                                                : NO_ID)

enum {
    SERIES_IN_A_ROW = 16
};

static struct run *run_of(struct run_writer *writer)
{
    return (struct run *)((char *)writer - offsetof(struct run, writer));
}

static void require(struct run *run, bool done)
{
    if (!done)
        run->writer.out_of_memory = true;
}

static const char *intern_bytes(struct run *run, const char *bytes, size_t size)
{
    const char *copy = pool_add(&run->texts, bytes, size);

    require(run, copy != NULL);
    return copy ? copy : "";
}

static const char *intern(struct run *run, const char *text)
{
    return text ? intern_bytes(run, text, strlen(text)) : NULL;
}

static uint32_t below(uint32_t id, size_t count)
{
    return id < count ? id : NO_ID;
}

/* Sets the id at an index, unless it has one. The array grows to reach it. */
static bool note_first(id_array *ids, uint32_t index, uint32_t id)
{
    if (!ARRAY_RESERVE(ids, (size_t)index + 1))
        return false;
    while (ids->count <= index)
        ids->items[ids->count++] = NO_ID;
    ids->items[index] = MIN(ids->items[index], id);
    return true;
}

bool run_index_task_tracks(struct run *run)
{
    bool fits = true;

    run->track_by_task.count = 0;
    for (uint32_t id = 0; fits && id < run->tracks.count; id++)
        if (run->tracks.items[id].task != NO_ID)
            fits = note_first(&run->track_by_task, run->tracks.items[id].task, id);
    return fits;
}

static uint32_t add_track(struct run_writer *writer, const struct track *track)
{
    struct run *run = run_of(writer);
    struct track copy = *track;

    copy.name = intern(run, copy.name);
    copy.parent = below(copy.parent, run->tracks.count);
    copy.task = below(copy.task, run->tasks.count);
    uint32_t id = ADD(&run->tracks, copy);
    if (id != NO_ID && copy.task != NO_ID)
        require(run, note_first(&run->track_by_task, copy.task, id));
    return id;
}

static uint32_t put_task(struct run_writer *writer, uint32_t id, const struct task *task)
{
    struct run *run = run_of(writer);
    struct task copy = *task;

    copy.name = intern(run, copy.name);
    copy.group = intern(run, copy.group);
    copy.category = intern(run, copy.category);
    if (copy.argv) {
        /* The pool ends each text with a NUL, which also closes a last argument that was cut. */
        uint32_t size = copy.argv_size - (copy.argv[copy.argv_size - 1] == '\0');
        copy.argv = pool_add(&run->texts, copy.argv, size);
        copy.argv_size = copy.argv ? size + 1 : 0;
        require(run, copy.argv != NULL);
    }
    copy.parent = below(copy.parent, MIN(id, run->tasks.count));
    copy.track = below(copy.track, run->tracks.count);
    if (id == NO_ID)
        return ADD(&run->tasks, copy);
    if (id < run->tasks.count)
        run->tasks.items[id] = copy;
    return id;
}

/* Whether the series is in the row that begins with its track's first, where run_series looks. */
static bool is_in_row(const struct run *run, uint32_t id)
{
    uint32_t track = run->series.items[id].about.track;
    uint32_t first = run->first_series_by_track.items[track];
    bool in_row = id - first < SERIES_IN_A_ROW;

    for (uint32_t other = first; in_row && other < id; other++)
        in_row = run->series.items[other].about.track == track;
    return in_row;
}

static const char *intern_series_name(struct run *run, const struct series *series)
{
    const char **usual = &run->metric_names[series->metric];

    if (series->name != metric_info(series->metric)->name)
        return intern(run, series->name);
    if (!*usual)
        *usual = intern(run, series->name);
    return *usual;
}

static uint32_t add_series(struct run_writer *writer, const struct series *series)
{
    struct run *run = run_of(writer);
    struct run_series copy = {.about = *series};

    if (series->track >= run->tracks.count)
        return NO_ID;
    copy.about.name = intern_series_name(run, series);
    uint32_t id = ADD(&run->series, copy);
    if (id != NO_ID)
        require(run, note_first(&run->first_series_by_track, series->track, id) &&
                         (is_in_row(run, id) ||
                          map_ensure(&run->stray_series,
                                     map_pair_key(series->track, series->metric), id)));
    return id;
}

const struct run_series *run_series(const struct run *run, uint32_t track, enum metric metric)
{
    if (track >= run->first_series_by_track.count)
        return NULL;
    size_t first = run->first_series_by_track.items[track];
    size_t end = MIN(first + SERIES_IN_A_ROW, run->series.count);

    for (size_t id = first; id < end && run->series.items[id].about.track == track; id++)
        if (run->series.items[id].about.metric == metric)
            return &run->series.items[id];
    const uint64_t *id = map_find(&run->stray_series, map_pair_key(track, metric));
    return id && *id < run->series.count ? &run->series.items[*id] : NULL;
}

static void add_sample(struct run_writer *writer, uint32_t series, struct point point)
{
    struct run *run = run_of(writer);

    if (series < run->series.count)
        require(run, readings_append(&run->series.items[series].readings, point));
}

static void add_packed_samples(struct run_writer *writer, uint32_t series,
                               const struct packed_points *points)
{
    struct run *run = run_of(writer);

    if (series < run->series.count)
        require(run, readings_append_packed(&run->series.items[series].readings, points,
                                            &run->short_readings));
}

static uint32_t add_frame(struct run_writer *writer, const struct frame *frame)
{
    struct run *run = run_of(writer);
    struct frame copy = {intern(run, frame->function), intern(run, frame->module)};

    return ADD(&run->frames, copy);
}

static uint32_t add_stack(struct run_writer *writer, const struct stack *stack)
{
    struct run *run = run_of(writer);
    struct stack copy = {below(stack->caller, run->stacks.count), stack->frame};

    return stack->frame < run->frames.count ? ADD(&run->stacks, copy) : NO_ID;
}

static uint32_t add_event(struct run_writer *writer, const struct profile_event *event)
{
    struct run *run = run_of(writer);
    struct profile_event copy = {intern(run, event->name), intern(run, event->unit)};

    return ADD(&run->events, copy);
}

static void add_stack_sample(struct run_writer *writer, const struct stack_sample *sample)
{
    struct run *run = run_of(writer);
    struct stack_sample copy = *sample;

    copy.task = below(copy.task, run->tasks.count);
    copy.program = intern(run, copy.program);
    if (copy.stack < run->stacks.count && copy.event < run->events.count)
        require(run, ARRAY_PUSH(&run->stack_samples, copy));
}

static uint32_t add_python_line(struct run_writer *writer, const struct python_line *line)
{
    struct run *run = run_of(writer);
    struct python_line copy = *line;

    copy.file = intern(run, copy.file);
    copy.function = intern(run, copy.function);
    copy.source = intern(run, copy.source);
    return ADD(&run->python_lines, copy);
}

static uint32_t add_python_stack(struct run_writer *writer, const struct stack *stack)
{
    struct run *run = run_of(writer);
    struct stack copy = {below(stack->caller, run->python_stacks.count), stack->frame};

    return stack->frame < run->python_lines.count ? ADD(&run->python_stacks, copy) : NO_ID;
}

static void add_python_sample(struct run_writer *writer, const struct python_sample *sample)
{
    struct run *run = run_of(writer);
    struct python_sample copy = *sample;

    copy.on = intern(run, copy.on);
    if (copy.task < run->tasks.count && copy.stack < run->python_stacks.count)
        require(run, ARRAY_PUSH(&run->python_samples, copy));
}

static void add_wait(struct run_writer *writer, const struct thread_wait *wait)
{
    struct run *run = run_of(writer);
    struct thread_wait copy = *wait;

    copy.other_task = below(copy.other_task, run->tasks.count);
    copy.on = intern(run, copy.on);
    copy.outsider = intern(run, copy.outsider);
    if (copy.task >= run->tasks.count)
        return;
    uint64_t thread = map_pair_key(copy.task, (uint32_t)copy.tid);
    size_t index = map_get(&run->open_waits, thread, run->waits.count);
    /* If it begins later, the record that closed the open one was lost. */
    if (index < run->waits.count && run->waits.items[index].start_ns != copy.start_ns) {
        struct thread_wait *open = &run->waits.items[index];
        open->flags &= (uint8_t)~WAIT_OPEN;
        open->end_ns = CLAMP(copy.start_ns, open->start_ns, open->end_ns);
        index = run->waits.count;
    }
    if (index < run->waits.count)
        run->waits.items[index] = copy;
    else if (!ARRAY_PUSH(&run->waits, copy))
        require(run, false);
    if ((copy.flags & WAIT_OPEN) && index < run->waits.count)
        require(run, map_put(&run->open_waits, thread, index));
    else
        map_remove(&run->open_waits, thread);
}

static void add_edge(struct run_writer *writer, struct edge edge)
{
    struct run *run = run_of(writer);

    if (edge.before < run->tasks.count && edge.after < run->tasks.count)
        require(run, ARRAY_PUSH(&run->edges, edge));
}

static void add_mark(struct run_writer *writer, const struct mark *mark)
{
    struct run *run = run_of(writer);
    struct mark copy = *mark;

    copy.track = below(copy.track, run->tracks.count);
    copy.name = intern(run, copy.name);
    copy.thread = copy.thread ? intern(run, copy.thread) : NULL;
    require(run, ARRAY_PUSH(&run->marks, copy));
}

static void add_gap(struct run_writer *writer, const struct gap *gap)
{
    struct run *run = run_of(writer);
    struct gap copy = *gap;

    copy.track = below(copy.track, run->tracks.count);
    copy.reason = intern(run, copy.reason);
    require(run, ARRAY_PUSH(&run->gaps, copy));
}

/* The slot in fact_by_key that has, or would have, the fact. Colliding ones take the next keys. */
static uint64_t fact_slot(const struct run *run, uint32_t track, const char *key)
{
    for (uint64_t slot = hash_bytes(key, strlen(key)) ^ hash_number(track);; slot++) {
        const uint64_t *index = map_find(&run->fact_by_key, slot);
        if (!index || (run->facts.items[*index].track == track &&
                       strcmp(run->facts.items[*index].key, key) == 0))
            return slot;
    }
}

static void put_fact(struct run_writer *writer, const struct fact *fact)
{
    struct run *run = run_of(writer);
    struct fact copy = {fact->track, intern(run, fact->key), intern(run, fact->value)};

    if (!copy.key || (copy.track != NO_ID && copy.track >= run->tracks.count))
        return;
    uint64_t slot = fact_slot(run, copy.track, copy.key);
    const uint64_t *index = map_find(&run->fact_by_key, slot);
    if (index)
        run->facts.items[*index] = copy;
    else
        require(run, ARRAY_PUSH(&run->facts, copy) &&
                         map_put(&run->fact_by_key, slot, run->facts.count - 1));
}

const char *run_fact(const struct run *run, uint32_t track, const char *key)
{
    const uint64_t *index = map_find(&run->fact_by_key, fact_slot(run, track, key));

    return index ? run->facts.items[*index].value : NULL;
}

static void add_warning(struct run_writer *writer, const char *sentence)
{
    struct run *run = run_of(writer);
    const char *copy = intern(run, sentence);

    if (!map_find(&run->warned, map_pointer_key(copy)))
        require(run, map_put(&run->warned, map_pointer_key(copy), 1) &&
                         ARRAY_PUSH(&run->warnings, copy));
}

static void put_outcome(struct run_writer *writer, const struct outcome *outcome)
{
    struct run *run = run_of(writer);

    if (outcome->track == NO_ID)
        run->outcome = *outcome;
    if (outcome->track >= run->tracks.count)
        return;
    const uint64_t *index = map_find(&run->outcome_by_track, outcome->track);
    if (index)
        run->tree_outcomes.items[*index] = *outcome;
    else
        require(run,
                ARRAY_PUSH(&run->tree_outcomes, *outcome) &&
                    map_put(&run->outcome_by_track, outcome->track, run->tree_outcomes.count - 1));
}

struct run *run_new(void)
{
    static const struct run_writer_ops ops = {
        .track = add_track,
        .task = put_task,
        .series = add_series,
        .sample = add_sample,
        .packed_samples = add_packed_samples,
        .frame = add_frame,
        .stack = add_stack,
        .event = add_event,
        .stack_sample = add_stack_sample,
        .wait = add_wait,
        .edge = add_edge,
        .mark = add_mark,
        .gap = add_gap,
        .fact = put_fact,
        .warning = add_warning,
        .outcome = put_outcome,
        .python_line = add_python_line,
        .python_stack = add_python_stack,
        .python_sample = add_python_sample,
    };
    struct run *run = calloc(1, sizeof(*run));

    if (run) {
        run->writer.ops = &ops;
        run->outcome = outcome_blank();
    }
    return run;
}

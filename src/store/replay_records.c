#include "store/replay_records.h"

static uint32_t translate(const struct record_replay *replay, enum record_type type, uint32_t id)
{
    const struct id_table *table = &replay->ids[type];

    if (id < table->same_count || id == NO_ID)
        return id;
    if (id - table->same_count < table->dense.count)
        return table->dense.items[id - table->same_count];
    return table->sparse.count > 0 ? (uint32_t)map_get(&table->sparse, id, NO_ID) : NO_ID;
}

static void remember(struct record_replay *replay, const struct record *record, uint32_t id)
{
    struct id_table *table = &replay->ids[record->type];
    size_t next = table->same_count + table->dense.count;

    if (record->id == NO_ID || record->id < next)
        return;
    if (record->id == table->same_count && record->id == id)
        table->same_count++;
    else if (record->id == next ? !ARRAY_PUSH(&table->dense, id)
                                : !map_put(&table->sparse, record->id, id))
        replay->out->out_of_memory = true;
}

/* False if the id names a track that was lost, which must not pass for the run itself. */
static bool translate_track(const struct record_replay *replay, uint32_t *track)
{
    bool named = *track != NO_ID;

    *track = translate(replay, RECORD_TRACK, *track);
    return !named || *track != NO_ID;
}

static void replay_task(struct record_replay *replay, struct record *record)
{
    uint32_t id = translate(replay, RECORD_TASK, record->id);

    record->task.parent = translate(replay, RECORD_TASK, record->task.parent);
    translate_track(replay, &record->task.track);
    if (id == NO_ID)
        remember(replay, record, writer_add_task(replay->out, &record->task));
    else
        writer_update_task(replay->out, id, &record->task);
}

static void replay_python_stack(struct record_replay *replay, const struct record *record)
{
    uint32_t caller = translate(replay, RECORD_PYTHON_STACK, record->stack.caller);
    uint32_t line = translate(replay, RECORD_PYTHON_LINE, record->stack.frame);

    remember(replay, record, writer_python_stack(replay->out, caller, line));
}

void replay_record(void *context, struct record *record)
{
    struct record_replay *replay = context;
    struct run_writer *out = replay->out;
    struct stack_sample *sample = &record->stack_sample;

    switch (record->type) {
    case RECORD_TRACK:
        translate_track(replay, &record->track.parent);
        record->track.task = translate(replay, RECORD_TASK, record->track.task);
        remember(replay, record, writer_add_track(out, &record->track));
        break;
    case RECORD_TASK:
        replay_task(replay, record);
        break;
    case RECORD_SERIES:
        translate_track(replay, &record->series.track);
        remember(replay, record, writer_add_series(out, &record->series));
        break;
    case RECORD_FRAME:
        remember(replay, record, writer_frame(out, record->frame.function, record->frame.module));
        break;
    case RECORD_STACK:
        remember(replay, record,
                 writer_stack(out, translate(replay, RECORD_STACK, record->stack.caller),
                              translate(replay, RECORD_FRAME, record->stack.frame)));
        break;
    case RECORD_EVENT:
        remember(replay, record, writer_event(out, record->event.name, record->event.unit));
        break;
    case RECORD_STACK_SAMPLE:
        sample->stack = translate(replay, RECORD_STACK, sample->stack);
        sample->event = translate(replay, RECORD_EVENT, sample->event);
        sample->task = translate(replay, RECORD_TASK, sample->task);
        writer_stack_sample(out, sample);
        break;
    case RECORD_MARK:
        translate_track(replay, &record->mark.track);
        writer_mark(out, &record->mark);
        break;
    case RECORD_GAP:
        translate_track(replay, &record->gap.track);
        writer_gap(out, &record->gap);
        break;
    case RECORD_FACT:
        if (translate_track(replay, &record->fact.track))
            writer_fact(out, record->fact.track, record->fact.key, "%s", record->fact.value);
        break;
    case RECORD_WARNING:
        writer_warn(out, "%s", record->warning);
        break;
    case RECORD_WAIT:
        record->wait.task = translate(replay, RECORD_TASK, record->wait.task);
        record->wait.other_task = translate(replay, RECORD_TASK, record->wait.other_task);
        writer_wait(out, &record->wait);
        break;
    case RECORD_EDGE:
        writer_edge(out, (struct edge){translate(replay, RECORD_TASK, record->edge.before),
                                       translate(replay, RECORD_TASK, record->edge.after)});
        break;
    case RECORD_PYTHON_LINE:
        remember(replay, record, writer_python_line(out, &record->python_line));
        break;
    case RECORD_PYTHON_STACK:
        replay_python_stack(replay, record);
        break;
    case RECORD_PYTHON_SAMPLE:
        record->python_sample.task = translate(replay, RECORD_TASK, record->python_sample.task);
        record->python_sample.stack =
            translate(replay, RECORD_PYTHON_STACK, record->python_sample.stack);
        writer_python_sample(out, &record->python_sample);
        break;
    default:
        if (record->outcome.track == NO_ID)
            replay->outcome = record->outcome;
        else if (translate_track(replay, &record->outcome.track))
            writer_outcome(out, &record->outcome);
    }
}

void replay_readings(struct record_replay *replay, uint32_t series,
                     const struct packed_points *points)
{
    writer_packed_samples(replay->out, translate(replay, RECORD_SERIES, series), points);
}

void record_replay_release(struct record_replay *replay)
{
    for (size_t i = 0; i < COUNT_OF(replay->ids); i++) {
        ARRAY_FREE(&replay->ids[i].dense);
        map_free(&replay->ids[i].sparse);
    }
}

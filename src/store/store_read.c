/* Replays a file's records into a writer, translating the file's ids into the writer's. */
#include <fcntl.h>
#include <unistd.h>

#include "model/codec.h"
#include "model/run.h"
#include "store/frames.h"

/* A file's ids count up from 0, unless damage took some away. */
struct id_table {
    ARRAY(uint32_t) dense;
    struct map sparse;
};

struct series_base {
    int64_t value;
    uint64_t segment; /* in which `value` was set */
};

struct replay {
    struct run_writer *out;
    struct id_table ids[RECORD_LIMIT];
    ARRAY(struct series_base) bases; /* by the writer's id */
    uint64_t segment;
    int64_t time_ns;
    struct outcome outcome;
    int64_t lost_from_ns; /* where a damaged stretch began, until the next reading ends it */
    bool damaged, any_data;
};

static uint32_t translate(const struct replay *replay, enum record_type type, uint32_t id)
{
    const struct id_table *table = &replay->ids[type];

    return id < table->dense.count ? table->dense.items[id]
                                   : (uint32_t)map_get(&table->sparse, id, NO_ID);
}

static void remember(struct replay *replay, const struct record *record, uint32_t id)
{
    struct id_table *table = &replay->ids[record->type];

    if (record->id == NO_ID || record->id < table->dense.count)
        return;
    if (record->id == table->dense.count ? !ARRAY_PUSH(&table->dense, id)
                                         : !map_put(&table->sparse, record->id, id))
        replay->out->out_of_memory = true;
}

/* False if the id names a track that was lost, which must not pass for the run itself. */
static bool translate_track(const struct replay *replay, uint32_t *track)
{
    bool named = *track != NO_ID;

    *track = translate(replay, RECORD_TRACK, *track);
    return !named || *track != NO_ID;
}

static void replay_task(struct replay *replay, struct record *record)
{
    uint32_t id = translate(replay, RECORD_TASK, record->id);

    record->task.parent = translate(replay, RECORD_TASK, record->task.parent);
    translate_track(replay, &record->task.track);
    if (id == NO_ID)
        remember(replay, record, writer_add_task(replay->out, &record->task));
    else
        writer_update_task(replay->out, id, &record->task);
}

static void replay_series(struct replay *replay, struct record *record)
{
    translate_track(replay, &record->series.track);
    uint32_t id = writer_add_series(replay->out, &record->series);

    while (id != NO_ID && replay->bases.count <= id) {
        if (!ARRAY_PUSH(&replay->bases, (struct series_base){0})) {
            replay->out->out_of_memory = true;
            id = NO_ID;
        }
    }
    remember(replay, record, id);
}

static void replay_python_stack(struct replay *replay, const struct record *record)
{
    uint32_t caller = translate(replay, RECORD_PYTHON_STACK, record->stack.caller);
    uint32_t line = translate(replay, RECORD_PYTHON_LINE, record->stack.frame);

    remember(replay, record, writer_python_stack(replay->out, caller, line));
}

static void replay_record(struct replay *replay, struct record *record)
{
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
        replay_series(replay, record);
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

/* Reads a type, a size and that many bytes. False at the end, and if they are malformed. */
static bool next_part(struct byte_reader *in, uint64_t *type, struct byte_reader *part)
{
    if (in->at == in->end)
        return false;
    *type = varint_get(in);
    uint64_t size = varint_get(in);
    in->failed |= size > (uint64_t)(in->end - in->at);
    if (in->failed)
        return false;
    *part = byte_reader_of(in->at, size);
    in->at += size;
    return true;
}

static bool replay_records(struct replay *replay, struct byte_reader in)
{
    struct record_context context = {0};
    struct byte_reader fields;

    for (uint64_t type; next_part(&in, &type, &fields);) {
        if (type < RECORD_TRACK || type >= RECORD_LIMIT)
            continue;
        struct record record = {.type = (enum record_type)type};
        if (!record_decode(&record, &context, &fields))
            return false;
        replay_record(replay, &record);
    }
    return !in.failed;
}

static bool replay_samples(struct replay *replay, struct byte_reader keys,
                           struct byte_reader values)
{
    for (uint32_t series = 0; keys.at != keys.end;) {
        uint64_t key = varint_get(&keys);
        series += (uint32_t)zigzag_decode(key >> 1);
        if (key & 1)
            replay->time_ns = codec_add(replay->time_ns, codec_get_time(&keys));

        struct series_base lost = {0};
        uint32_t id = translate(replay, RECORD_SERIES, series);
        struct series_base *base = id < replay->bases.count ? &replay->bases.items[id] : &lost;
        if (base->segment != replay->segment)
            *base = (struct series_base){0, replay->segment};
        double value = codec_get_value(&values, &base->value);
        if (keys.failed || values.failed)
            return false;
        writer_sample(replay->out, id, replay->time_ns, value);

        if (known(replay->lost_from_ns)) {
            writer_gap(replay->out, &(struct gap){NO_ID, replay->lost_from_ns, replay->time_ns,
                                                  UNKNOWN, "the file is damaged here"});
            replay->lost_from_ns = UNKNOWN;
        }
    }
    return true;
}

static bool replay_frame(struct replay *replay, const struct buffer *data)
{
    struct byte_reader in = byte_reader_of(data->data, data->size), part;
    struct byte_reader sections[SECTION_LIMIT] = {0};

    for (uint64_t type; next_part(&in, &type, &part);)
        if (type < SECTION_LIMIT)
            sections[type] = part;
    return !in.failed && replay_records(replay, sections[SECTION_RECORDS]) &&
           replay_records(replay, sections[SECTION_WAITS]) &&
           replay_records(replay, sections[SECTION_PYTHON]) &&
           replay_samples(replay, sections[SECTION_SAMPLE_KEYS], sections[SECTION_SAMPLE_VALUES]);
}

/* Returns FRAME_END, 0 if the file stops before it, or a negative errno. */
static int replay_frames(struct replay *replay, struct frame_reader *reader, struct error *err)
{
    for (;;) {
        int type = frame_read(reader, err);

        if (reader->lost && !known(replay->lost_from_ns) && replay->time_ns != 0)
            replay->lost_from_ns = replay->time_ns;
        replay->damaged |= reader->lost;
        reader->lost = false;
        if (type <= 0 || type == FRAME_END)
            return type;
        if (type == FRAME_SEGMENT) {
            replay->segment++;
            replay->time_ns = 0;
        }
        if (replay_frame(replay, &reader->data)) {
            replay->any_data = true;
        } else {
            reader->lost = true;
            reader->in_segment = false;
        }
        if (replay->out->out_of_memory)
            return error_no_memory(err);
    }
}

static int conclude(struct replay *replay, bool ended, struct error *err)
{
    if (!replay->any_data && (replay->damaged || !ended))
        return error_set(err, -EINVAL, "the recording is %s",
                         replay->damaged ? "damaged, and nothing in it is intact"
                                         : "cut off or damaged before its first data");
    if (replay->damaged)
        writer_warn(replay->out, "Part of the recording is damaged, and was left out.");
    if (!ended)
        writer_warn(replay->out, "The recording has no end: it is still being written, the "
                                 "recorder was killed, or the file was cut.");
    if (replay->damaged || !ended)
        replay->outcome.flags |= OUTCOME_INCOMPLETE;
    writer_outcome(replay->out, &replay->outcome);
    writer_fact(replay->out, NO_ID, FACT_FORMAT, "runchart");
    return writer_status(replay->out, err);
}

int store_read(struct byte_source source, struct run_writer *out, struct error *err)
{
    struct replay replay = {.out = out, .outcome = outcome_blank(), .lost_from_ns = UNKNOWN};
    struct frame_reader reader;
    int rc = frame_reader_open(&reader, source, err);

    if (rc == 0)
        rc = replay_frames(&replay, &reader, err);
    if (rc >= 0)
        rc = conclude(&replay, rc == FRAME_END, err);
    frame_reader_close(&reader);
    for (size_t i = 0; i < COUNT_OF(replay.ids); i++) {
        ARRAY_FREE(&replay.ids[i].dense);
        map_free(&replay.ids[i].sparse);
    }
    ARRAY_FREE(&replay.bases);
    return rc;
}

static ssize_t read_descriptor(void *context, void *bytes, size_t size, struct error *err)
{
    ssize_t got;

    while ((got = read(*(int *)context, bytes, size)) < 0 && errno == EINTR)
        continue;
    return got < 0 ? error_system(err, "cannot read") : got;
}

int store_load(const char *path, struct run **out, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return error_system(err, "cannot open %s", path);
    struct run *run = run_new();
    int rc = run ? store_read((struct byte_source){read_descriptor, &fd}, &run->writer, err)
                 : error_no_memory(err);
    close(fd);
    if (rc == 0)
        rc = run_finish(run, err);
    if (rc < 0) {
        run_free(run);
        return error_prefix(err, rc, "%s", path);
    }
    *out = run;
    return 0;
}

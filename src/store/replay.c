#include "store/replay.h"

#include "model/facts.h"

enum {
    HELD_FRAME_BYTES = 4 << 20 /* twice what a segment has, unless another program wrote it */
};

void replay_open(struct replay *replay, struct byte_source source, struct run_writer *out)
{
    *replay = (struct replay){.out = out,
                              .frames = {source},
                              .checker = source,
                              .records = {out, outcome_blank()},
                              .segment_count = MIN(workers_capacity() + 1, REPLAY_MOST_SEGMENTS),
                              .lost_from_ns = UNKNOWN};
    workers_open(&replay->workers);
}

static void note_loss(struct replay *replay)
{
    replay->damaged = true;
    if (!known(replay->lost_from_ns) && replay->time_ns != 0)
        replay->lost_from_ns = replay->time_ns;
}

static bool replay_contents(struct replay *replay, const struct segment *segment)
{
    size_t start = 0;

    ARRAY_EACH(end, &segment->content_ends) {
        struct content content;

        if (!content_open(&content, segment->contents.data + start, *end - start) ||
            !content_visit_records(&content, replay_record, &replay->records))
            return false;
        replay->any_data = true;
        start = *end;
    }
    return true;
}

static void replay_unpacked(struct replay *replay, struct segment *segment)
{
    const unsigned char *bytes = (const unsigned char *)segment->block_bytes.data;

    if (segment->follows_loss)
        note_loss(replay);
    segment->follows_loss = false;
    if (known(replay->lost_from_ns) && known(segment->first_ns)) {
        writer_gap(replay->out, &(struct gap){NO_ID, replay->lost_from_ns, segment->first_ns,
                                              UNKNOWN, "the file is damaged here"});
        replay->lost_from_ns = UNKNOWN;
    }
    segment->is_damaged |= !replay_contents(replay, segment);
    ARRAY_EACH(block, &segment->blocks) {
        block->points.bytes = bytes;
        bytes += block->points.size;
        replay_readings(&replay->records, block->series, &block->points);
    }
    replay->time_ns = segment->columns.time_ns;
    if (segment->is_damaged)
        note_loss(replay);
}

static struct segment *segment_at(struct replay *replay, size_t number)
{
    return &replay->segments[number % replay->segment_count];
}

/* Replays what the segment has unpacked, if `has_unpacked`, and then the rest of its frames. */
static int collect(struct replay *replay, struct segment *segment, bool has_unpacked,
                   struct error *err)
{
    const struct byte_source *checker = &replay->checker;
    int rc = 0;

    for (; rc == 0 && (has_unpacked || segment_has_frames(segment)); has_unpacked = false) {
        if (!has_unpacked)
            segment_unpack(segment);
        replay_unpacked(replay, segment);
        rc = segment->out_of_memory ? error_no_memory(err) : writer_status(replay->out, err);
        if (rc == 0 && checker->check)
            rc = checker->check(checker->context, err);
    }
    return rc;
}

/* Replays the oldest of the segments that the workers were given, until they have only `most`. */
static int collect_down_to(struct replay *replay, size_t most, struct error *err)
{
    int rc = 0;

    for (; rc == 0 && replay->newest - replay->oldest > most; replay->oldest++) {
        struct segment *segment = segment_at(replay, replay->oldest);

        workers_wait(&replay->workers, &segment->work);
        rc = collect(replay, segment, true, err);
    }
    return rc;
}

/* Replays every frame that has been read. The newest segment can then take more. */
static int collect_all(struct replay *replay, struct error *err)
{
    int rc = collect_down_to(replay, 0, err);

    return rc < 0 ? rc : collect(replay, segment_at(replay, replay->newest), false, err);
}

static void unpack_as_work(void *segment)
{
    segment_unpack(segment);
}

static int begin_segment(struct replay *replay, struct error *err)
{
    struct segment *segment = segment_at(replay, replay->newest);

    if (segment_has_frames(segment)) {
        segment->work = (struct work){unpack_as_work, segment};
        workers_add(&replay->workers, &segment->work);
        replay->newest++;
    }
    int rc = collect_down_to(replay, replay->segment_count - 1, err);

    if (rc == 0)
        segment_begin(segment_at(replay, replay->newest));
    return rc;
}

static int take_frame(struct replay *replay, enum frame_type type, struct error *err)
{
    struct frame_reader *reader = &replay->frames;
    int rc = type == FRAME_SEGMENT ? begin_segment(replay, err) : 0;
    struct segment *segment = segment_at(replay, replay->newest);

    if (rc < 0)
        return rc;
    segment->follows_loss |= reader->lost;
    reader->lost = false;
    segment_add_frame(segment, reader->payload.at,
                      (size_t)(reader->payload.end - reader->payload.at));
    if (segment->out_of_memory)
        return error_no_memory(err);
    return segment->frames.size > HELD_FRAME_BYTES ? collect_all(replay, err) : 0;
}

int replay_take_frames(struct replay *replay, struct error *err)
{
    for (;;) {
        int type = frame_read(&replay->frames, err);

        replay->ended |= type == FRAME_END;
        if (type <= 0 || type == FRAME_END)
            return MIN(type, 0);
        int rc = take_frame(replay, (enum frame_type)type, err);
        if (rc < 0)
            return rc;
    }
}

int replay_catch_up(struct replay *replay, struct error *err)
{
    int rc = collect_all(replay, err);
    struct outcome outcome = replay->records.outcome;

    if (rc < 0)
        return rc;
    if (replay->frames.lost)
        note_loss(replay);
    replay->frames.lost = false;
    if (replay->damaged)
        writer_warn(replay->out, "Part of the recording is damaged, and was left out.");
    if (replay->damaged || !replay->ended)
        outcome.flags |= OUTCOME_INCOMPLETE;
    writer_outcome(replay->out, &outcome);
    if (replay->any_data || replay->ended)
        writer_fact(replay->out, NO_ID, FACT_FORMAT, "runchart");
    return writer_status(replay->out, err);
}

int replay_conclude(struct replay *replay, struct error *err)
{
    int rc = replay_catch_up(replay, err);

    if (rc < 0)
        return rc;
    if (!replay->any_data && (replay->damaged || !replay->ended))
        return error_set(err, -EINVAL, "the recording is %s",
                         replay->damaged ? "damaged, and nothing in it is intact"
                                         : "cut off or damaged before its first data");
    if (!replay->ended)
        writer_warn(replay->out, "The recording has no end: it is still being written, the "
                                 "recorder was killed, or the file was cut.");
    return writer_status(replay->out, err);
}

void replay_release(struct replay *replay)
{
    workers_close(&replay->workers);
    for (size_t i = 0; i < replay->segment_count; i++)
        segment_release(&replay->segments[i]);
    frame_reader_close(&replay->frames);
    record_replay_release(&replay->records);
}

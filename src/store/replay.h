/* Replays a file's frames into a writer, while workers unpack them. Private to the store. */
#ifndef RUNCHART_STORE_REPLAY_H
#define RUNCHART_STORE_REPLAY_H

#include "store/frames.h"
#include "store/replay_records.h"
#include "store/segment.h"

enum {
    REPLAY_MOST_SEGMENTS = 6 /* at once: with more, the workers would wait for the writer */
};

struct replay {
    struct run_writer *out;
    struct frame_reader frames;
    struct byte_source checker; /* at first, the source */
    struct record_replay records;

    /* A ring. The newest segment is taking frames, and workers have those before it. */
    struct segment segments[REPLAY_MOST_SEGMENTS];
    size_t segment_count, oldest, newest;
    struct workers workers;

    int64_t time_ns;      /* of the latest reading, or 0 */
    int64_t lost_from_ns; /* where a damaged stretch began, until the next reading ends it */
    bool damaged, any_data, ended;
};

/* It must then stay where it is. */
void replay_open(struct replay *replay, struct byte_source source, struct run_writer *out);

/* Reads up to the end frame, or until the source has no more. The writer may lag behind. */
int replay_take_frames(struct replay *replay, struct error *err);

/* Writes all that was read, the outcome so far and whether anything is damaged. More may follow. */
int replay_catch_up(struct replay *replay, struct error *err);

/* The same when none will: a file without its end gets a warning, and one without data an error. */
int replay_conclude(struct replay *replay, struct error *err);
void replay_release(struct replay *replay);

#endif

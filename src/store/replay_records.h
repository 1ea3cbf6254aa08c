/* Gives a file's records to a writer, with its ids translated. Private to the store. */
#ifndef RUNCHART_STORE_REPLAY_RECORDS_H
#define RUNCHART_STORE_REPLAY_RECORDS_H

#include "model/writer.h"
#include "store/format.h"

/*
 * A file's ids count up from 0, unless damage took some away. So do the writer's, unless it holds
 * other things too.
 */
struct id_table {
    uint32_t same_count;   /* the ids below this are the writer's as they are */
    ARRAY(uint32_t) dense; /* the ids that follow those */
    struct map sparse;
};

struct record_replay {
    struct run_writer *out;
    struct outcome outcome; /* the run's latest, which is kept and not written */
    struct id_table ids[RECORD_LIMIT];
};

/* `context` is the record_replay. It changes the record. */
void replay_record(void *context, struct record *record);
void replay_readings(struct record_replay *replay, uint32_t series,
                     const struct packed_points *points);
void record_replay_release(struct record_replay *replay);

#endif

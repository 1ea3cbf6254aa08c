/* The points of one series, packed. Walk them with a cursor, or unpack them for random access. */
#ifndef RUNCHART_MODEL_READINGS_H
#define RUNCHART_MODEL_READINGS_H

#include "base/array.h"
#include "base/varint.h"
#include "model/records.h"

struct readings_state {
    int64_t time_ns, step_ns, base;
};

struct readings {
    struct buffer packed;
    size_t count;
    int64_t first_ns, last_ns; /* the earliest and latest time, if there are points */
    int64_t shift_ns;          /* added to the packed times */
    struct readings_state tail;
    bool unsorted;
    uint16_t repeats_back; /* how far before the end the open count of repeats lies, or 0 */
};

struct readings_cursor {
    struct byte_reader in;
    struct readings_state state;
    unsigned repeats_left;
};

typedef ARRAY(struct point) point_array;

/* False if memory ran out. */
bool readings_append(struct readings *readings, struct point point);

/* Orders by time, keeping the order of equal times. Zero or -ENOMEM. */
int readings_sort(struct readings *readings);
void readings_shift(struct readings *readings, int64_t by_ns);
void readings_free(struct readings *readings);

struct readings_cursor readings_begin(const struct readings *readings);
bool readings_next(struct readings_cursor *cursor, struct point *point);

/* Replaces the array's contents. Zero or -ENOMEM. A week's series takes 100 MB: free it soon. */
int readings_unpack(const struct readings *readings, point_array *out);

#endif

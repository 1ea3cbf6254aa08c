/* The points of one series, packed. Walk them with a cursor, or unpack them for random access. */
#ifndef RUNCHART_MODEL_READINGS_H
#define RUNCHART_MODEL_READINGS_H

#include "base/array.h"
#include "model/packed.h"

/* A run can have millions of series of a few points each, so those are kept small. */
enum readings_form {
    READINGS_ONE,   /* no point, or one */
    READINGS_SHORT, /* one block in time order, in a readings_space */
    READINGS_LONG,
};

/* A zeroed one is empty. */
struct readings {
    int64_t first_ns; /* the earliest time, if there are points */
    union {
        double value;
        const unsigned char *block;
        struct long_readings *blocks;
    };
    uint32_t count;
    uint8_t form; /* enum readings_form */
};

/* Memory that short series share, and that must outlast them. A zeroed one is empty. */
struct readings_space {
    ARRAY(unsigned char *) chunks;
    unsigned char *free;
    size_t free_bytes;
};

typedef ARRAY(struct point) point_array;

/* These are false if memory ran out. Packed points must be in time order. */
bool readings_append(struct readings *readings, struct point point);
bool readings_append_packed(struct readings *readings, const struct packed_points *points,
                            struct readings_space *space);

/*
 * Orders the points by time, keeping the order of equal times, and gives back spare memory. More
 * can still be appended. Zero or -ENOMEM.
 */
int readings_finish(struct readings *readings, struct readings_space *space);
void readings_shift(struct readings *readings, int64_t by_ns);
void readings_free(struct readings *readings);
void readings_space_free(struct readings_space *space);

/* The latest time, if there are points. */
int64_t readings_last_ns(const struct readings *readings);

/* A zeroed one has no points. */
struct readings_cursor {
    struct packed_reader block;
    const unsigned char *next_block, *blocks_end;
    const struct point *loose, *loose_end; /* the points after the blocks */
    int64_t origin_ns;
};

struct readings_cursor readings_begin(const struct readings *readings);

/*
 * In readings that are in order, starts at the last point before the time or up to a block earlier,
 * without a walk from the beginning. Sets *skipped, unless it is NULL, if that leaves out any
 * points.
 */
struct readings_cursor readings_begin_before(const struct readings *readings, int64_t time_ns,
                                             bool *skipped);

/* Part of readings_next: false if no point is left. */
bool readings_open_next(struct readings_cursor *cursor);

static inline bool readings_next(struct readings_cursor *cursor, struct point *point)
{
    if (cursor->block.left == 0 && !readings_open_next(cursor))
        return false;
    *point = packed_take(&cursor->block);
    return true;
}

/* Takes up to PACKED_POINTS points at once, and returns how many; 0 at the end. */
size_t readings_next_block(struct readings_cursor *cursor, struct point *points);

/* Replaces the array's contents. Zero or -ENOMEM. A week's series takes 100 MB: free it soon. */
int readings_unpack(const struct readings *readings, point_array *out);

#endif

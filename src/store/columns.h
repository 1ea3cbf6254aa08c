/*
 * The file has readings tick by tick, and a run has them series by series. This decodes those of a
 * segment, and hands on each series' a block at a time. Private to the store.
 */
#ifndef RUNCHART_STORE_COLUMNS_H
#define RUNCHART_STORE_COLUMNS_H

#include "base/array.h"
#include "model/packed.h"
#include "store/content.h"

struct columns {
    /* Gets between 1 and PACKED_POINTS points, and may change them. */
    void (*take)(void *context, uint32_t series, struct point *points, size_t count);
    void *context;

    int64_t time_ns; /* of the segment's latest reading, or 0 */
    bool out_of_memory;
    ARRAY(struct column *) rising, others;
    struct map by_series; /* of the others */
    ARRAY(char *) chunks; /* that hold the columns and their points */
    size_t chunks_used, chunk_offset;
};

/* The time of the frame's first reading, before it is added; UNKNOWN if it has none. */
int64_t columns_first_time_ns(const struct columns *columns, const struct content *content);

/* False if the readings are malformed, or memory ran out. */
bool columns_add(struct columns *columns, const struct content *content);

/* Hands on what is still held. */
void columns_flush(struct columns *columns);

/* Forgets the series, and whatever was not flushed. */
void columns_begin_segment(struct columns *columns);
void columns_release(struct columns *columns);

#endif

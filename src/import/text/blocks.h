/* The logs of bootchart and buildstats: a line with a time, lines of data, and an empty line. */
#ifndef RUNCHART_IMPORT_TEXT_BLOCKS_H
#define RUNCHART_IMPORT_TEXT_BLOCKS_H

#include "import/text/lines.h"

struct block_reader {
    struct line_reader lines;
    int64_t unit_ns;     /* of the stamps */
    int64_t count;       /* of the blocks begun */
    int64_t time_ns;     /* of the current block; never falls */
    int64_t previous_ns; /* of the one before it, or UNKNOWN */
    int64_t first_ns;
    bool cut;           /* the current block stops in the middle of a line */
    bool follows_pause; /* the log's gauges are unknown since the block before */

    struct run *run;
    size_t first_series; /* that this log added to the run */
    int64_t shift_ns;    /* from a stamp to its time, after a jump of the clock */
    int64_t stray_count, pause_ns;
    bool after_empty, in_stray, has_jumped;
    size_t words, closing_words; /* in the latest line, and in the last of the block before */
};

struct block_reader blocks_of(struct input *in, int64_t unit_ns, struct run *run);

/* Moves to the next line of data, which is lines.text, past blocks whose stamp is impossible. */
bool blocks_next(struct block_reader *blocks, struct error *err);

/* As lines_close, and warns of what was wrong with the stamps. */
int blocks_close(struct block_reader *blocks);

/* The first line of data in a file's head, or NULL if it does not begin with a block. */
const char *blocks_first_line(const char *head);

/* /proc/meminfo's figures, in KiB, as the host's series. `available` may be NaN. */
struct host_memory {
    double total, free, buffers, cached, swap_total, swap_free, available;
};

void blocks_write_memory(struct block_reader *blocks, int64_t time_ns,
                         const struct host_memory *memory);

/* Adds a reading to the host's series of the metric, which is added if need be. */
void blocks_write_host(struct run *run, enum metric metric, int64_t time_ns, double value);

/* The run's host, which is added if there is none yet. A name replaces the one that it has. */
uint32_t blocks_host(struct run *run, const char *name, size_t name_size);

#endif

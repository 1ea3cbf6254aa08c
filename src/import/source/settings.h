/* What the user can choose about reading an input, and the limits that guard it. */
#ifndef RUNCHART_IMPORT_SOURCE_SETTINGS_H
#define RUNCHART_IMPORT_SOURCE_SETTINGS_H

#include "model/run.h"
#include "store/store.h"

/* Passing one gives -EFBIG. Zero stands for the default. */
struct import_limits {
    int64_t size_bytes; /* of the data of one path, after decompression */
    int64_t ratio;      /* of that to its stored size, once it is large */
    int64_t line_bytes; /* of a line, or of a text or number in JSON */
    int64_t items;      /* tasks, events, tracks, series, stacks and files together */
    int64_t depth;      /* of JSON, XML and folders */
    int64_t nesting;    /* archives and compression, one inside another */
};

/* A zeroed one gives the defaults. */
struct import_settings {
    const char *format;  /* skips recognition */
    int64_t run;         /* which build of several, from 1; by default the last */
    bool every_run;      /* instead, gives each folder of a build's or boot's logs as a run */
    const char *columns; /* of a GPU log, separated by commas */
    int64_t interval_ns; /* between the polls of a GPU log without times */
    int64_t gpus;        /* how many take turns in a GPU log that does not name them */
    const char *dates;   /* "dmy" or "mdy", for dates such as 01/02/2024 */
    const char *decimal; /* "point" or "comma", for numbers such as 1,234 */
    const char *event;   /* which of a profile's sample types the views show */
    bool fuchsia_2025;   /* see FUCHSIA_2025_VALUES */
    struct import_limits limits;

    /* If not NULL, the run of a named file will be cropped to it, so the rest may be left out. */
    const struct store_window *window;

    /* Called often while reading. `total_bytes` is UNKNOWN for a pipe or a folder. */
    void (*progress)(void *context, const char *name, int64_t done_bytes, int64_t total_bytes);
    void *progress_context;
};

/*
 * With `fuchsia_2025`, a trace also gives two custom series. They hold the values of the GPU
 * counter as Fuchsia's metric of 2025 selects them, and their times in nanoseconds after the first.
 * That metric does not sort, so both are untimed, and in its order.
 */
#define FUCHSIA_2025_VALUES "fuchsia-2025 values"
#define FUCHSIA_2025_TIMES "fuchsia-2025 times"

#endif

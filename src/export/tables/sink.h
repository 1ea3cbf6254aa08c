/* Where rows go, whether they come from a table or from a query. */
#ifndef RUNCHART_EXPORT_TABLES_SINK_H
#define RUNCHART_EXPORT_TABLES_SINK_H

#include <stdio.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/json_writer.h"
#include "base/unknown.h"

enum cell_type {
    CELL_NULL,
    CELL_INTEGER,
    CELL_SECONDS, /* held as nanoseconds, so that text can give them exactly */
    CELL_REAL,
    CELL_TEXT, /* raw bytes */
};

struct cell {
    enum cell_type type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

static inline struct cell cell_integer(int64_t value)
{
    return (struct cell){known(value) ? CELL_INTEGER : CELL_NULL, .integer = value};
}

static inline struct cell cell_seconds(int64_t ns)
{
    return (struct cell){known(ns) ? CELL_SECONDS : CELL_NULL, .integer = ns};
}

static inline struct cell cell_real(double value)
{
    return (struct cell){isfinite(value) ? CELL_REAL : CELL_NULL, .real = value};
}

static inline struct cell cell_text(const char *text)
{
    return (struct cell){text ? CELL_TEXT : CELL_NULL, .text = text};
}

struct sink {
    /* Each returns zero or a negative errno. The first row is the names of the columns. */
    int (*put)(struct sink *sink, const struct cell *cells, size_t count);
    void *context;
};

enum print_style {
    PRINT_TABLE, /* aligned, for people */
    PRINT_CSV,
    PRINT_JSON, /* a list of objects */
};

/* A sink that writes text. It fails with -EIO once the stream has. */
struct printer {
    struct sink sink;
    enum print_style style;
    struct json_writer json; /* holds the stream in every style */
    size_t row_count;
    ARRAY(struct print_column) columns;
    struct buffer held; /* the first rows of a table, whose widths are not yet known */
    struct buffer text;
};

void printer_init(struct printer *printer, enum print_style style, FILE *out);

/* Writes what remains, if `complete`, and releases the printer. Zero or -ENOMEM. */
int printer_finish(struct printer *printer, bool complete);

#endif

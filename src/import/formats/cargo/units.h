/* cargo's units of work: a crate's library, a program, a build script or its run. */
#ifndef RUNCHART_IMPORT_FORMATS_CARGO_UNITS_H
#define RUNCHART_IMPORT_FORMATS_CARGO_UNITS_H

#include "import/source/input.h"

/* A zeroed one is empty. */
struct cargo_units {
    ARRAY(struct cargo_unit) all;
    ARRAY(struct cargo_release) releases;
    struct pool texts;
    int64_t impossible_count;
};

/* Reads the JSON list. */
int cargo_read_units(struct input *in, struct cargo_units *units, struct error *err);

/* Writes them as tasks and edges, and sets the outcome's start and end. */
int cargo_write_units(struct cargo_units *units, uint32_t host, struct outcome *outcome,
                      struct run_writer *out, struct error *err);
void cargo_units_free(struct cargo_units *units);

#endif

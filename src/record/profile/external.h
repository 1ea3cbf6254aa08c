/* Steps that the drivers of external profilers share. */
#ifndef RUNCHART_RECORD_PROFILE_EXTERNAL_H
#define RUNCHART_RECORD_PROFILE_EXTERNAL_H

#include "import/formats/profile/profiles.h"
#include "import/import.h"
#include "record/profile/profiler.h"

struct argument {
    char text[24];
};

/* A number as a program's argument, with a unit after it. */
struct argument external_number(int64_t number, const char *unit);

/* Starts the profiler's program. */
int external_start(struct profiling *profiling, const char *const *argv, struct error *err);

/* A `tick` that fails once the program has. */
int external_watch(struct profiling *profiling, int64_t now_ns, struct error *err);

/* A `stop` that interrupts the program, and waits for it. */
int external_stop(struct profiling *profiling, struct error *err);

/* Notes the stretch before a profiler that had to wait for the command began to sample. */
void external_note_late_start(struct profiling *profiling, int64_t began_ns);

struct external_format {
    profile_reader *reader;
    bool on_our_clock; /* otherwise its times cannot be placed, and are dropped */
    int64_t pid;       /* of samples that name none, or UNKNOWN */
};

/* Reads a file into the recording. */
int external_read_file(struct profiling *profiling, struct external_format format, const char *path,
                       struct error *err);

/* The same for what a program prints. */
int external_read_printed(struct profiling *profiling, struct external_format format,
                          const char *const *argv, struct error *err);

#endif

/*
 * Parsing is many times slower than unpacking, and fills memory. So once a path seems likely to
 * pass the limit on size or ratio, it is walked a second time, only counting its bytes.
 */
#ifndef RUNCHART_IMPORT_SOURCE_LOOK_AHEAD_H
#define RUNCHART_IMPORT_SOURCE_LOOK_AHEAD_H

#include "import/source/input.h"

struct walk;

/* A zeroed one is ready for a path. */
struct look_ahead {
    int64_t recent_bytes;      /* that have come out of any layer since the last estimate */
    int64_t stored_used_bytes; /* at that estimate */
    bool done;
    int status; /* kept, for a reader that drops an error */
    struct error refusal;

    const int *pipe;          /* the path's descriptor, if it cannot be opened again */
    struct buffer pipe_start; /* which stands in for it */
};

/* For import_job.on_bytes, with the struct walk as its context. */
int look_ahead_on_bytes(void *context, const void *bytes, size_t size, struct error *err);

/* As read(2), for the pipe at `offset`, which is never past what has been read of it. */
ssize_t look_ahead_read_pipe(struct look_ahead *ahead, int64_t offset, void *bytes, size_t size);

/* Leaves it zeroed. */
void look_ahead_release(struct look_ahead *ahead);

#endif

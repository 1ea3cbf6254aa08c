/*
 * An output file that appears whole or not at all: it is written beside its place, and renamed on
 * commit. "-" is standard output; a device or pipe is written directly; a link is followed.
 */
#ifndef RUNCHART_BASE_OUTPUT_H
#define RUNCHART_BASE_OUTPUT_H

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct output {
    FILE *stream;
    char *path;
    char *temporary; /* the name that `stream` has until the commit; NULL if written directly */
};

/* `mode` is that of a new file before the umask, usually 0666. A replaced file's is not widened. */
int output_open(struct output *output, const char *path, mode_t mode, struct error *err);

/* Checks that every write worked, and puts the file in place. Always releases the output. */
int output_commit(struct output *output, struct error *err);

/* Releases it, and leaves an existing file as it was. Harmless if zeroed or committed. */
void output_discard(struct output *output);

#endif

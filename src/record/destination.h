/* The recording's file: its name, and that nothing is replaced unless the command really starts. */
#ifndef RUNCHART_RECORD_DESTINATION_H
#define RUNCHART_RECORD_DESTINATION_H

#include "base/output.h"
#include "record/session/session.h"

/* What a launcher such as mpirun says about this process. */
struct rank {
    const char *launcher;  /* NULL outside one */
    int64_t number, count; /* or UNKNOWN */
};

struct rank rank_from_environment(void);

/* A zeroed one has nothing open. */
struct destination {
    char *path;
    int fd;
    bool opened, regular, kept;
    bool reserved;          /* made under a default name, so removed again unless it is kept */
    struct output replacer; /* holds a file named by the user, until it is kept */
};

/* Expands %h, %r, %p and %%. The caller frees the result. */
int destination_expand(const char *pattern, const struct rank *rank, char **path,
                       struct error *err);

int destination_open(struct destination *destination, const struct record_options *options,
                     const struct rank *rank, struct error *err);

/* Puts the file in its place, where it goes on growing. */
int destination_keep(struct destination *destination, struct error *err);

/* Frees all but `path`, which stays the caller's to free. A file that was not kept is removed. */
int destination_close(struct destination *destination, struct error *err);

#endif

/* The recording's file: its name, and that nothing is replaced unless the command really starts. */
#ifndef RUNCHART_RECORD_DESTINATION_H
#define RUNCHART_RECORD_DESTINATION_H

#include "base/output.h"
#include "record/rank.h"
#include "record/session/session.h"

enum {
    DESTINATION_MODE = 0600
};

/* A zeroed one has nothing open. */
struct destination {
    char *path;
    int fd;
    int replaced_fd;      /* the file that had the name before, until the command runs; or -1 */
    FILE *spare;          /* a nameless file for a second copy, out of the job's reach; or NULL */
    char *working_folder; /* at the start, or NULL */
    bool opened, regular, kept, is_link;
    bool reserved;          /* made under a default name, so removed again unless it is kept */
    struct output replacer; /* holds a file named by the user, until it is kept */
};

/* Expands %h, %r, %p and %%. The caller frees the result. */
int destination_expand(const char *pattern, const struct rank *rank, char **path,
                       struct error *err);

int destination_open(struct destination *destination, const struct record_options *options,
                     const struct rank *rank, struct error *err);

/* There, what is written reaches other machines only when it is synced, or half a minute later. */
bool destination_is_on_nfs(const struct destination *destination);

/* Puts the file in its place, where it goes on growing. */
int destination_keep(struct destination *destination, struct error *err);

bool destination_is_being_recorded(const char *path);

/* Frees all but `path`, which stays the caller's to free. A file that was not kept is removed. */
int destination_close(struct destination *destination, struct error *err);

#endif

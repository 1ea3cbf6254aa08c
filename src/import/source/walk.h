/* Finds the files under a path: through folders, archives and compression, extracting nothing. */
#ifndef RUNCHART_IMPORT_SOURCE_WALK_H
#define RUNCHART_IMPORT_SOURCE_WALK_H

#include "import/source/look_ahead.h"

struct walk {
    struct import_job *job;
    /* Gets each file, decompressed. Its errors need not name the file. */
    int (*visit)(void *context, struct input *in, struct error *err);
    /* Whether `visit` would read the file or pass over it. Takes nothing from the input. */
    bool (*would_read)(void *context, struct input *in);
    void *context;
    bool only_counts; /* it is another walk's look-ahead, which names the errors */

    struct map seen; /* files and folders, so that links lead to none twice */
    int64_t nesting;
    bool error_named; /* the error on its way out already begins with a name */
    const char *operand;
    bool operand_is_folder;
    int64_t total_bytes;      /* of the operand, as it is stored */
    int64_t contents_bytes;   /* of the files in it that have been visited */
    const struct input *file; /* on disk, that is being read; or NULL */
    int64_t file_bytes;       /* its size; 0 for a pipe */
    struct look_ahead ahead;
};

/* Errors name the file. One in a member becomes a warning, unless it is a limit. */
int walk_path(struct walk *walk, const char *path, struct error *err);
int walk_input(struct walk *walk, struct input *in, struct error *err);
void walk_release(struct walk *walk);

/* Whether an error must end the import rather than leave one file out. */
static inline bool walk_error_is_fatal(int rc)
{
    return rc == -EFBIG || rc == -ENOMEM;
}

/* Between walk.c and archive.c. */
int walk_member(struct walk *walk, struct input *in, struct error *err);
bool walk_ignores(const char *name);
bool archive_recognizes(const char *head, size_t size);
int archive_walk(struct walk *walk, struct input *in, struct error *err);

#endif

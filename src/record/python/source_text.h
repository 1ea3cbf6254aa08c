/* The text of the user's own files, so that a line can be shown, and known again after an edit. */
#ifndef RUNCHART_RECORD_PYTHON_SOURCE_TEXT_H
#define RUNCHART_RECORD_PYTHON_SOURCE_TEXT_H

#include <sys/types.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/pool.h"

struct source_file {
    ARRAY(const char *) lines; /* the first at 0 */
};

/* A zeroed one is empty. */
struct source_files {
    bool keep_quoted; /* or else text in quotes, which may be a secret, is left out */
    struct map by_identity;
    ARRAY(struct source_file *) files;
    struct pool texts;
    size_t bytes_read;
};

/* The file as the process sees it now, or NULL. It lasts as long as `files`. */
const struct source_file *source_files_get(struct source_files *files, pid_t pid, const char *path);
void source_files_free(struct source_files *files);

/* Without its indentation and its comment. NULL if there is no such line, or no file. */
const char *source_file_line(const struct source_file *file, int32_t number);

/* Appends Python source without its comments, and with "…" for what is in quotes, line for line. */
void source_text_strip(struct buffer *out, const char *text, bool keep_quoted);

#endif

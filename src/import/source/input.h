/* The bytes of one file, wherever they come from, with a way to look ahead. */
#ifndef RUNCHART_IMPORT_SOURCE_INPUT_H
#define RUNCHART_IMPORT_SOURCE_INPUT_H

#include <sys/types.h>

#include "import/source/job.h"

/* How much of a file's start is looked at to tell its format. */
enum {
    IMPORT_HEAD_BYTES = 64 * 1024
};

/* A file on disk, by whatever name it was reached. Zeroed for bytes from elsewhere. */
struct file_id {
    dev_t device;
    ino_t inode;
};

struct input {
    const char *name;    /* for messages: a path, then that of a member if it is in an archive */
    bool is_operand;     /* named by the user, not found in a folder or archive */
    struct file_id file; /* that holds it: itself, or its archive */
    const int *fd;       /* of a file on disk whose own bytes these are; or NULL */
    struct import_job *job;
    int64_t offset; /* of the next byte, after decompression */

    struct byte_source source;
    struct buffer ahead;
    size_t ahead_taken;
    int64_t pulled_bytes;
    bool ended;
};

/* An input of the same file as `outer`, whose bytes come through `source`. */
struct input input_through(const struct input *outer, struct byte_source source);
void input_release(struct input *in);

/* Reads `size` bytes, or fewer at the end. Returns how many, or a negative errno. */
ssize_t input_read(struct input *in, void *bytes, size_t size, struct error *err);

/*
 * Points *bytes at what comes next, without taking it. Returns how many bytes are there: at least
 * `wanted` unless the file ends first. They last until the next call; input_skip takes some.
 */
ssize_t input_peek(struct input *in, size_t wanted, const char **bytes, struct error *err);
void input_skip(struct input *in, size_t size);

/* Appends the rest, for a format that cannot be streamed. Takes an eighth of the size limit. */
int input_read_all(struct input *in, struct buffer *out, struct error *err);

/* The input as a source for another reader. */
struct byte_source input_as_source(struct input *in);

/* Bytes in memory as a source. */
struct byte_source input_source_of(struct byte_reader *bytes);

/* Says that the data stops early: the run will be incomplete, with a warning. */
void input_mark_cut(struct input *in);

#endif

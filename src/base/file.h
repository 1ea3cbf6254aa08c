/* Small file chores. Every descriptor is opened close-on-exec. */
#ifndef RUNCHART_BASE_FILE_H
#define RUNCHART_BASE_FILE_H

#include <fcntl.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

/*
 * Reads the start of a file into text, with a NUL after it, in one read: for procfs and sysfs.
 * `dir` is an open folder or AT_FDCWD. Returns the length or a negative errno.
 */
ssize_t file_read_small(int dir, const char *path, char *text, size_t capacity);

/* The same for a file that is kept open. */
ssize_t file_reread(int fd, char *text, size_t capacity);

/* A file that starts with an integer. */
bool file_read_int(int dir, const char *path, int64_t *out);

/* Replaces the buffer's contents with the whole file. Zero or a negative errno. */
int file_read_all(int dir, const char *path, struct buffer *out);
int file_reread_all(int fd, struct buffer *out);

/* Writes every byte, through interruptions. Zero or a negative errno. */
int file_write_all(int fd, const void *bytes, size_t size);

/* Makes a folder and those above it, as `mkdir -p` does. */
int file_make_folders(const char *path, struct error *err);

/* Whether both names exist and lead to one file. */
bool file_is_same(const char *a, const char *b);

/* The path of a program as execvp would find it, for the caller to free, or NULL. */
char *file_find_program(const char *name);

/* Closes *fd unless it is negative, and sets it to -1. */
void file_close(int *fd);

#endif

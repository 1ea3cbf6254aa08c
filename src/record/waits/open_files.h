/* A process's descriptors, as /proc shows them. Nothing here opens the files themselves. */
#ifndef RUNCHART_RECORD_WAITS_OPEN_FILES_H
#define RUNCHART_RECORD_WAITS_OPEN_FILES_H

#include <sys/stat.h>
#include <sys/types.h>

#include "base/buffer.h"

enum {
    LINK_BYTES = 1024
};

/* What it leads to: a path, "pipe:[7]" or "socket:[8]". AT_FDCWD gives the working folder. */
bool open_file_link(int proc, pid_t pid, int fd, char link[LINK_BYTES]);

/* Its type, device and inode, from the kernel's cache: a file server is not asked. */
bool open_file_stat(int proc, pid_t pid, int fd, struct statx *out);

/* Whether it was opened for writing, or else for reading. */
bool open_file_allows(int proc, pid_t pid, int fd, bool writing);

/* The start of its `fdinfo`, and the number after a key in that, or -1. */
bool open_file_info(int proc, pid_t pid, int fd, char *text, size_t capacity);
int64_t open_file_number(int proc, pid_t pid, int fd, const char *key);

/* Calls `visit` for the first `most` descriptors, until it returns true. Returns that one or -1. */
int open_files_find(int proc, pid_t pid, size_t most,
                    bool (*visit)(void *context, pid_t pid, int fd, const char *link),
                    void *context);

#endif

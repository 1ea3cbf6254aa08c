/* The /sys, /proc and /dev of the GPU code, which RUNCHART_GPU_ROOT moves into another folder. */
#ifndef RUNCHART_RECORD_GPU_READER_SYSROOT_H
#define RUNCHART_RECORD_GPU_READER_SYSROOT_H

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct sysroot_path {
    char text[1024];
};

/* Formats an absolute path, and puts the root in front of it. */
struct sysroot_path sysroot_path(const char *format, ...) PRINTF_LIKE(1, 2);

/* The integer in the folder's file, divided; NaN if it cannot be read now, for whatever reason. */
double sysroot_number(const char *folder, const char *name, double divisor);

/* The first line of the folder's file. False, with an empty text, if there is none. */
bool sysroot_line(const char *folder, const char *name, char *text, size_t capacity);

/* The N of the folder's next entry that is named PREFIXN, or -1 at the end. Accepts NULL. */
int sysroot_next_numbered(DIR *folder, const char *prefix);

/* The next descriptor in an open /proc/PID/fd whose path begins so, or -1. Accepts NULL. */
int sysroot_next_descriptor(DIR *descriptors, const char *prefix);

/* Accepts NULL. */
void sysroot_close(DIR *folder);

#endif

#include "record/gpu/reader/sysroot.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"

struct sysroot_path sysroot_path(const char *format, ...)
{
    const char *root = getenv("RUNCHART_GPU_ROOT");
    struct sysroot_path path;
    va_list args;

    snprintf(path.text, sizeof(path.text), "%s", root ? root : "");
    size_t length = strlen(path.text);
    va_start(args, format);
    vsnprintf(path.text + length, sizeof(path.text) - length, format, args);
    va_end(args);
    return path;
}

bool sysroot_line(const char *folder, const char *name, char *text, size_t capacity)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", folder, name);
    file_read_small(AT_FDCWD, path, text, capacity);
    text[strcspn(text, "\n")] = '\0';
    return text[0] != '\0';
}

double sysroot_number(const char *folder, const char *name, double divisor)
{
    char text[32];
    const char *at = text;
    int64_t number;

    if (!sysroot_line(folder, name, text, sizeof(text)) || !scan_int(&at, &number))
        return NAN;
    return (double)number / divisor;
}

int sysroot_next_numbered(DIR *folder, const char *prefix)
{
    int64_t number;

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (text_starts_with(entry->d_name, prefix) &&
            parse_int(entry->d_name + strlen(prefix), &number) && number >= 0 && number <= INT_MAX)
            return (int)number;
    return -1;
}

int sysroot_next_descriptor(DIR *descriptors, const char *prefix)
{
    for (int fd; (fd = sysroot_next_numbered(descriptors, "")) >= 0;) {
        char name[16], target[64] = "";

        /* Not stat, which would wait for a file on a dead network mount. */
        snprintf(name, sizeof(name), "%d", fd);
        if (readlinkat(dirfd(descriptors), name, target, sizeof(target) - 1) > 0 &&
            text_starts_with(target, prefix))
            return fd;
    }
    return -1;
}

void sysroot_close(DIR *folder)
{
    if (folder)
        closedir(folder);
}

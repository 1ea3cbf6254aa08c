#include "base/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parse.h"

ssize_t file_reread(int fd, char *text, size_t capacity)
{
    ssize_t length = pread(fd, text, capacity - 1, 0);

    text[length < 0 ? 0 : length] = '\0';
    return length < 0 ? -errno : length;
}

ssize_t file_read_small(int dir, const char *path, char *text, size_t capacity)
{
    int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);

    text[0] = '\0';
    if (fd < 0)
        return -errno;
    ssize_t length = file_reread(fd, text, capacity);
    close(fd);
    return length;
}

bool file_read_int(int dir, const char *path, int64_t *out)
{
    char text[64];
    const char *at = text;

    return file_read_small(dir, path, text, sizeof(text)) > 0 && scan_int(&at, out);
}

static int read_to_end(int fd, bool from_start, struct buffer *out)
{
    buffer_clear(out);
    while (buffer_reserve(out, 4096)) {
        char *at = out->data + out->size;
        size_t room = out->capacity - out->size - 1;
        ssize_t length = from_start ? pread(fd, at, room, (off_t)out->size) : read(fd, at, room);

        if (length == 0)
            return 0;
        if (length > 0)
            out->size += (size_t)length;
        else if (errno != EINTR)
            return -errno;
    }
    return -ENOMEM;
}

int file_reread_all(int fd, struct buffer *out)
{
    return read_to_end(fd, true, out);
}

int file_read_all(int dir, const char *path, struct buffer *out)
{
    int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);

    buffer_clear(out);
    if (fd < 0)
        return -errno;
    int rc = read_to_end(fd, false, out);
    close(fd);
    return rc;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    for (const char *at = bytes; size > 0;) {
        ssize_t written = write(fd, at, size);

        if (written < 0 && errno != EINTR)
            return -errno;
        if (written > 0) {
            at += written;
            size -= (size_t)written;
        }
    }
    return 0;
}

int file_make_folders(const char *path, struct error *err)
{
    char *partial = strdup(path);
    int rc = partial ? 0 : error_no_memory(err);
    struct stat status;

    for (size_t i = 0; rc == 0 && path[i]; i++) {
        if (path[i + 1] != '/' && path[i + 1] != '\0')
            continue;
        partial[i + 1] = '\0';
        if (stat(partial, &status) == 0 && !S_ISDIR(status.st_mode))
            rc = error_set(err, -ENOTDIR, "cannot make the folder %s: it is a file", partial);
        else if (mkdir(partial, 0777) < 0 && errno != EEXIST)
            rc = error_system(err, "cannot make the folder %s", partial);
        partial[i + 1] = path[i + 1];
    }
    free(partial);
    return rc;
}

bool file_is_same(const char *a, const char *b)
{
    struct stat first, second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *file_find_program(const char *name)
{
    const char *folders = getenv("PATH");
    struct buffer path = {0};

    if (strchr(name, '/'))
        return is_program(name) ? strdup(name) : NULL;
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        int length = (int)strcspn(at, ":");

        buffer_clear(&path);
        buffer_printf(&path, "%.*s/%s", length ? length : 1, length ? at : ".", name);
        if (is_program(buffer_text(&path)))
            return buffer_take(&path);
        at += length;
        if (!*at)
            break;
    }
    buffer_free(&path);
    return NULL;
}

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

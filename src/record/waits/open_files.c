#include "record/waits/open_files.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"

struct path {
    char text[48];
};

static struct path path_of(pid_t pid, const char *folder, int fd)
{
    struct path path;

    if (fd == AT_FDCWD)
        snprintf(path.text, sizeof(path.text), "%d/cwd", pid);
    else
        snprintf(path.text, sizeof(path.text), "%d/%s/%d", pid, folder, fd);
    return path;
}

static bool read_link(int folder, const char *path, char link[LINK_BYTES])
{
    ssize_t length = readlinkat(folder, path, link, LINK_BYTES - 1);

    link[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool open_file_link(int proc, pid_t pid, int fd, char link[LINK_BYTES])
{
    return read_link(proc, path_of(pid, "fd", fd).text, link);
}

bool open_file_stat(int proc, pid_t pid, int fd, struct statx *out)
{
    return statx(proc, path_of(pid, "fd", fd).text, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO,
                 out) == 0;
}

bool open_file_allows(int proc, pid_t pid, int fd, bool writing)
{
    struct stat link;

    return fstatat(proc, path_of(pid, "fd", fd).text, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
           (link.st_mode & (writing ? S_IWUSR : S_IRUSR));
}

bool open_file_info(int proc, pid_t pid, int fd, char *text, size_t capacity)
{
    return file_read_small(proc, path_of(pid, "fdinfo", fd).text, text, capacity) > 0;
}

int64_t open_file_number(int proc, pid_t pid, int fd, const char *key)
{
    char text[512];
    int64_t number = -1;

    if (open_file_info(proc, pid, fd, text, sizeof(text)))
        scan_keyed_int(text, key, &number);
    return number;
}

int open_files_find(int proc, pid_t pid, size_t most,
                    bool (*visit)(void *context, pid_t pid, int fd, const char *link),
                    void *context)
{
    char path[32], link[LINK_BYTES];
    int found = -1;
    int64_t fd;

    snprintf(path, sizeof(path), "%d/fd", pid);
    int folder = openat(proc, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = folder >= 0 ? fdopendir(folder) : NULL;
    if (!listing) {
        file_close(&folder);
        return -1;
    }
    for (struct dirent *entry; found < 0 && most > 0 && (entry = readdir(listing));) {
        if (!parse_int(entry->d_name, &fd))
            continue;
        most--;
        if (read_link(folder, entry->d_name, link) && visit(context, pid, (int)fd, link))
            found = (int)fd;
    }
    closedir(listing);
    return found;
}

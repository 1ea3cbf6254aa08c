#include "record/marks/socket.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "record/os/procfs.h"

#define FOLDER_PREFIX "runchart-"

enum {
    MOST_ANCESTORS = 256
};

static int bind_new(const struct sockaddr_un *address, socklen_t size)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

    if (fd >= 0 && fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 &&
        bind(fd, (const struct sockaddr *)address, size) == 0)
        return fd;
    int saved = errno;
    file_close(&fd);
    errno = saved;
    return -1;
}

static int bind_file(struct marks_socket *socket, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    errno = ENAMETOOLONG;
    if (strlen(path) >= sizeof(address.sun_path))
        return -1;
    memcpy(address.sun_path, path, strlen(path));
    socket->fds[0] = bind_new(&address, sizeof(address));
    if (socket->fds[0] < 0)
        return -1;
    memcpy(socket->path, address.sun_path, sizeof(socket->path));
    return 0;
}

/* Everybody can list the name that a socket was bound to, so it gets its key only afterwards. */
static void add_key(struct marks_socket *socket UNUSED)
{
#ifndef RUNCHART_POSIX
    char keyed[sizeof(socket->path)], bytes[sizeof(uint64_t) + 1];
    struct sockaddr_un address;
    uint64_t key;

    if (file_read_small(AT_FDCWD, "/dev/urandom", bytes, sizeof(bytes)) != sizeof(key))
        return;
    memcpy(&key, bytes, sizeof(key));
    snprintf(keyed, sizeof(keyed), "%.*s" MESSAGE_KEY_PREFIX "%016" PRIx64,
             (int)(text_base_name(socket->path) - socket->path), socket->path, key);
    if (rename(socket->path, keyed) < 0)
        return;
    memcpy(socket->path, keyed, sizeof(keyed));
    socket->fds[1] = bind_new(&address, message_abstract_address(keyed, &address));
    socket->file = open(keyed, O_PATH | O_CLOEXEC);
#endif
}

int marks_socket_open(struct marks_socket *socket, const char *path)
{
    const char *places[] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp", "/dev/shm"};
    char folder[sizeof(socket->path) - MESSAGE_KEY_BYTES], inside[sizeof(socket->path)];

    if (path)
        return bind_file(socket, path);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (!places[i] || places[i][0] != '/' ||
            snprintf(folder, sizeof(folder), "%s/" FOLDER_PREFIX "XXXXXX", places[i]) >=
                (int)sizeof(folder) ||
            !mkdtemp(folder))
            continue;
        snprintf(inside, sizeof(inside), "%s/marks", folder);
        if (bind_file(socket, inside) == 0) {
            add_key(socket);
            return 0;
        }
        rmdir(folder);
    }
    return -1;
}

const char *marks_socket_receive(struct marks_socket *socket, size_t *size)
{
    for (size_t i = 0; i < COUNT_OF(socket->fds); i++) {
        char *datagram = socket->datagram;
        ssize_t got = socket->fds[i] < 0 ? -1
                                         : recv(socket->fds[i], datagram,
                                                sizeof(socket->datagram) - 1, MSG_DONTWAIT);
        if (got < 0)
            continue;
        datagram[got] = '\0';
        size_t key_size = i == 0 ? 0 : strlen(datagram) + 1;
        bool is_welcome = i == 0 || (strcmp(datagram, text_base_name(socket->path)) == 0 &&
                                     key_size <= (size_t)got);
        *size = is_welcome ? (size_t)got - key_size : 0;
        return is_welcome ? datagram + key_size : datagram;
    }
    return NULL;
}

void marks_socket_close(struct marks_socket *socket)
{
    char *slash = strrchr(socket->path, '/');

    if (socket->path[0])
        unlink(socket->path);
    /* A program that started its own recorder may have died of Ctrl-C, and cannot remove it. */
    if (slash) {
        *slash = '\0';
        if (text_starts_with(text_base_name(socket->path), FOLDER_PREFIX))
            rmdir(socket->path);
    }
    file_close(&socket->fds[0]);
    file_close(&socket->fds[1]);
    file_close(&socket->file);
}

static bool find_among_files(int proc, pid_t pid, struct buffer *path)
{
    char name[64], target[256];
    pid_array fds = {0};

    snprintf(name, sizeof(name), "%d/fd", (int)pid);
    procfs_list(proc, name, &fds);
    for (size_t i = 0; i < fds.count && path->size == 0; i++) {
        snprintf(name, sizeof(name), "%d/fd/%d", (int)pid, (int)fds.items[i]);
        ssize_t size = readlinkat(proc, name, target, sizeof(target) - 1);
        target[MAX(size, 0)] = '\0';
        const char *key = text_base_name(target);
        /* After a blank, the kernel says that the file was removed. */
        if (strstr(target, "/" FOLDER_PREFIX) && text_starts_with(key, MESSAGE_KEY_PREFIX))
            buffer_append(path, target, (size_t)(key - target) + strcspn(key, " "));
    }
    ARRAY_FREE(&fds);
    return path->size > 0;
}

bool marks_socket_find(struct buffer *path)
{
    int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct proc_stat ancestor = {.parent = getppid()};
    bool found = false;

    for (int i = 0; i < MOST_ANCESTORS && !found; i++) {
        pid_t pid = ancestor.parent;

        if (!procfs_stat(proc, pid, &ancestor))
            break;
        found = text_starts_with(ancestor.name, "runchart") && find_among_files(proc, pid, path);
    }
    file_close(&proc);
    return found;
}

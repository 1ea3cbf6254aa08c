#include "lib/recorder.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/parse.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares it nowhere */

#define PATIENCE_NS (10 * NS_PER_S)
#define CONTROL_FD 3

#ifndef SOCK_CLOEXEC
#define SOCK_CLOEXEC 0
#endif

/*
 * A shell starts the recorder and exits, so that the program's wait() never meets it, and without
 * the cost of forking a large process. The recorder is held until that shell has been reaped.
 */
static char launcher[] = "{ read -r go <&3; trap '' PIPE; exec \"$@\"; } & echo $! >&3";

static void find_program(const struct runchart_options *options, char *path, size_t capacity)
{
    static const char *const folders[] = {RUNCHART_LIB_TO_BIN, "."};
    const char *named = options->program ? options->program : getenv("RUNCHART_PROGRAM");
    Dl_info library;
    const char *slash = dladdr(launcher, &library) ? strrchr(library.dli_fname, '/') : NULL;

    for (size_t i = 0; !(named && *named) && slash && i < COUNT_OF(folders); i++) {
        snprintf(path, capacity, "%.*s/%s/runchart", (int)(slash - library.dli_fname),
                 library.dli_fname, folders[i]);
        if (access(path, X_OK) == 0)
            return;
    }
    snprintf(path, capacity, "%s", named && *named ? named : "runchart");
}

static int make_folder(struct recorder *recorder, struct error *err)
{
    const char *parents[] = {getenv("TMPDIR"), "/tmp"};

    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (parents[i] && parents[i][0] == '/' &&
            (size_t)snprintf(recorder->folder, sizeof(recorder->folder), "%s/runchart-XXXXXX",
                             parents[i]) < sizeof(recorder->folder) &&
            mkdtemp(recorder->folder)) {
            snprintf(recorder->socket_path, sizeof(recorder->socket_path), "%s/socket",
                     recorder->folder);
            return 0;
        }
    }
    return error_system(err, "cannot make a folder in /tmp");
}

/* The second end is put above the numbers that it will be given in the recorder. */
static int make_pair(int *ours, int *theirs)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    *ours = ends[0];
    *theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, CONTROL_FD + 1);
    close(ends[1]);
    return *theirs;
}

/* The recorder must not hold the program's pipes and files open. */
static void arrange_descriptors(posix_spawn_file_actions_t *actions, int messages, int control)
{
    DIR *folder = opendir("/dev/fd");
    int64_t fd;

    posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(actions, messages, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(actions, control, CONTROL_FD);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (parse_int(entry->d_name, &fd) && fd > CONTROL_FD && fcntl((int)fd, F_GETFD) == 0)
            posix_spawn_file_actions_addclose(actions, (int)fd);
    if (folder)
        closedir(folder);
}

static int spawn(char *const *argv, int messages, int control, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    arrange_descriptors(&actions, messages, control);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    /* In a group of its own, it outlasts what kills the program's. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    int code = posix_spawn(pid, "/bin/sh", &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -code;
}

static int launch(const struct recorder *recorder, const struct runchart_options *options,
                  int messages, int control)
{
    char program[PATH_MAX], pid_text[24], interval[40];
    const char *argv[20] = {"sh",
                            "-c",
                            launcher,
                            "sh",
                            program,
                            "record",
                            "-q",
                            "--pid",
                            pid_text,
                            "--ready-fd",
                            "3",
                            "--socket",
                            recorder->socket_path};
    size_t count = 13;
    pid_t shell;

    find_program(options, program, sizeof(program));
    snprintf(pid_text, sizeof(pid_text), "%d", (int)getpid());
    snprintf(interval, sizeof(interval), "%" PRId64 ".%09" PRId64, options->interval_ns / NS_PER_S,
             options->interval_ns % NS_PER_S);
    if (options->interval_ns != 0) {
        argv[count++] = "-i";
        argv[count++] = interval;
    }
    if (options->path) {
        argv[count++] = "-o";
        argv[count++] = options->path;
    }
    int rc = spawn((char *const *)argv, messages, control, &shell);
    while (rc == 0 && waitpid(shell, NULL, 0) < 0 && errno == EINTR)
        continue;
    return rc;
}

/* Reads what comes before the deadline, and puts a NUL after it. 0 at the end, -1 if too late. */
static ssize_t read_until(int fd, char *text, size_t capacity, int64_t deadline_ns)
{
    for (;;) {
        ssize_t length = recv(fd, text, capacity - 1, MSG_DONTWAIT);
        int64_t left_ns = deadline_ns - clock_now_ns();

        text[MAX(length, 0)] = '\0';
        if (length >= 0 || (errno != EAGAIN && errno != EINTR))
            return MAX(length, 0);
        if (left_ns <= 0)
            return -1;
        poll(&(struct pollfd){fd, POLLIN}, 1, (int)(left_ns / NS_PER_MS) + 1);
    }
}

/* Whether the recorder exited before the deadline. */
static bool collect_messages(const struct recorder *recorder, struct buffer *messages,
                             int64_t deadline_ns)
{
    char text[512];
    ssize_t length;

    while ((length = read_until(recorder->messages, text, sizeof(text), deadline_ns)) > 0)
        buffer_puts(messages, text);
    while (length == 0 && messages->size > 0 && messages->data[messages->size - 1] == '\n')
        messages->size--;
    return length == 0;
}

static void release(struct recorder *recorder)
{
    /* It is a child after all if the program is a subreaper, or a container's first process. */
    if (recorder->pid > 0)
        waitpid(recorder->pid, NULL, WNOHANG);
    close(recorder->messages);
    unlink(recorder->socket_path);
    rmdir(recorder->folder);
}

static int await_start(struct recorder *recorder, int control, struct error *err)
{
    int64_t deadline_ns = clock_now_ns() + PATIENCE_NS, pid;
    struct buffer messages = {0};
    char text[32];
    const char *at = text;

    if (read_until(control, text, sizeof(text), deadline_ns) <= 0 || !scan_int(&at, &pid) ||
        pid < 2)
        return error_set(err, -EIO, "/bin/sh did not start the recorder");
    recorder->pid = (pid_t)pid;
    send(control, "\n", 1, MSG_NOSIGNAL);
    if (read_until(control, text, sizeof(text), deadline_ns) > 0)
        return 0;

    bool exited = collect_messages(recorder, &messages, deadline_ns);
    if (!exited)
        kill(recorder->pid, SIGKILL);
    error_describe(err, "the recorder did not start: %s",
                   exited ? buffer_text(&messages) : "it timed out");
    buffer_free(&messages);
    return exited ? -EIO : -ETIMEDOUT;
}

int recorder_start(struct recorder *recorder, const struct runchart_options *options,
                   struct error *err)
{
    int control = -1, their_control = -1, their_messages = -1;

    *recorder = (struct recorder){.messages = -1};
    int rc = make_folder(recorder, err);
    if (rc < 0)
        return rc;
    if (make_pair(&recorder->messages, &their_messages) < 0 ||
        make_pair(&control, &their_control) < 0)
        rc = error_system(err, "cannot start the recorder");
    else if ((rc = launch(recorder, options, their_messages, their_control)) < 0)
        error_describe(err, "cannot run /bin/sh: %s", strerror(-rc));
    close(their_messages);
    close(their_control);
    if (rc == 0)
        rc = await_start(recorder, control, err);
    close(control);
    if (rc < 0)
        release(recorder);
    return rc;
}

int recorder_stop(struct recorder *recorder, struct error *err)
{
    struct buffer messages = {0};
    int rc = 0;

    /* Once it has exited, its pid may be anybody's. */
    if (collect_messages(recorder, &messages, 0)) {
        rc = error_set(err, -EIO, "the recorder ended early: %s", buffer_text(&messages));
    } else {
        kill(recorder->pid, SIGTERM);
        if (!collect_messages(recorder, &messages, clock_now_ns() + PATIENCE_NS))
            rc = error_set(err, -ETIMEDOUT, "the recorder is still writing");
    }
    buffer_free(&messages);
    release(recorder);
    return rc;
}

#include "record/command/group_watcher.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "record/os/procfs.h"

enum {
    ANSWER_TIMEOUT_MS = 1000,
    GUARD_INTERVAL_MS = 50
};

struct request {
    int signal;
    pid_t guarded;
};

static bool take_pending(int number)
{
    sigset_t set;

    if (sigpending(&set) < 0 || sigismember(&set, number) != 1)
        return false;
    sigemptyset(&set);
    sigaddset(&set, number);
    return sigwait(&set, &number) == 0;
}

/* A traced process cannot run before its tracer does, so its pending signals count too. */
static bool wants_to_run(int proc, pid_t pid)
{
    char text[8192];

    if (procfs_read(proc, pid, "status", text, sizeof(text)) <= 0)
        return false;
    const char *state = strstr(text, "\nState:\t"), *pending = strstr(text, "\nShdPnd:\t");
    unsigned long long signals = pending ? strtoull(pending + 9, NULL, 16) : 0;
    return (state && state[8] != 'T' && state[8] != 't') ||
           (signals & (1ull << (SIGCONT - 1) | 1ull << (SIGKILL - 1)));
}

/* Otherwise `pkill -f runchart` would reach it too, and pass for a signal to the group. */
static void erase_command_line(char **command UNUSED)
{
#ifndef RUNCHART_POSIX
    char **last = command;

    while (last[1])
        last++;
    if (program_invocation_name < *last)
        memset(program_invocation_name, 0, (size_t)(strchr(*last, '\0') - program_invocation_name));
#endif
}

static int watcher_main(void *context)
{
    struct pollfd link = {.fd = STDIN_FILENO, .events = POLLIN};
    struct request request = {0};
    int proc = open("/proc", O_RDONLY | O_DIRECTORY);

    erase_command_line(((struct group_watcher *)context)->command);
    for (;;) {
        if (poll(&link, 1, request.guarded ? GUARD_INTERVAL_MS : -1) <= 0) {
            if (request.guarded && wants_to_run(proc, request.guarded))
                kill(getppid(), SIGCONT);
            continue;
        }
        if (read(link.fd, &request, sizeof(request)) != sizeof(request))
            return 0;
        char seen = (char)(request.signal && take_pending(request.signal));
        if (file_write_all(link.fd, &seen, 1) < 0)
            return 0;
    }
}

void group_watcher_start(struct group_watcher *watcher, char **command)
{
    int ends[2];

    *watcher = (struct group_watcher){.fd = -1, .command = command};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    struct helper_spec spec = {.main = watcher_main,
                               .context = watcher,
                               .name = "signal-witness",
                               .fds = {ends[1]},
                               .fd_count = 1,
                               .shares_group = true};
    watcher->fd = ends[0];
    if (helper_start(&watcher->helper, &spec, NULL) < 0)
        file_close(&watcher->fd);
    close(ends[1]);
}

static bool ask(struct group_watcher *watcher, struct request request)
{
    struct pollfd link = {.fd = watcher->fd, .events = POLLIN};
    char answer = 0;

    /* After a missed answer, the next would belong to the wrong question. */
    if (watcher->fd < 0 || file_write_all(watcher->fd, &request, sizeof(request)) < 0 ||
        poll(&link, 1, ANSWER_TIMEOUT_MS) <= 0 || read(watcher->fd, &answer, 1) != 1)
        file_close(&watcher->fd);
    return answer;
}

bool group_watcher_saw(struct group_watcher *watcher, int signal)
{
    return ask(watcher, (struct request){.signal = signal});
}

void group_watcher_guard(struct group_watcher *watcher, pid_t command)
{
    ask(watcher, (struct request){.guarded = command});
}

void group_watcher_stop(struct group_watcher *watcher)
{
    file_close(&watcher->fd);
    helper_stop(&watcher->helper, 0, 0);
}

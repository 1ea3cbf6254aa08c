#include "record/command/group_signals.h"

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

static int witness_main(void *context)
{
    struct pollfd link = {.fd = STDIN_FILENO, .events = POLLIN};
    struct request request = {0};
    int proc = open("/proc", O_RDONLY | O_DIRECTORY);

    erase_command_line(((struct witness *)context)->command);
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

void witness_start(struct witness *witness, char **command)
{
    int ends[2];

    *witness = (struct witness){.fd = -1, .command = command};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    struct helper_spec spec = {.main = witness_main,
                               .context = witness,
                               .name = "signal-witness",
                               .fds = {ends[1]},
                               .fd_count = 1,
                               .shares_group = true};
    witness->fd = ends[0];
    if (helper_start(&witness->helper, &spec, NULL) < 0)
        file_close(&witness->fd);
    close(ends[1]);
}

static bool ask(struct witness *witness, struct request request)
{
    struct pollfd link = {.fd = witness->fd, .events = POLLIN};
    char answer = 0;

    /* After a missed answer, the next would belong to the wrong question. */
    if (witness->fd < 0 || file_write_all(witness->fd, &request, sizeof(request)) < 0 ||
        poll(&link, 1, ANSWER_TIMEOUT_MS) <= 0 || read(witness->fd, &answer, 1) != 1)
        file_close(&witness->fd);
    return answer;
}

bool witness_saw(struct witness *witness, int signal)
{
    return ask(witness, (struct request){.signal = signal});
}

void witness_guard(struct witness *witness, pid_t command)
{
    ask(witness, (struct request){.guarded = command});
}

void witness_stop(struct witness *witness)
{
    file_close(&witness->fd);
    helper_stop(&witness->helper, 0, 0);
}

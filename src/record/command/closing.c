#include "record/command/closing.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "record/os/helper.h"

#define READER_PATIENCE_NS NS_PER_S

enum {
    LOOK_INTERVAL_MS = 20
};

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

bool closing_can_print(void)
{
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) != 0;
}

static bool is_ignored(int number)
{
    struct sigaction action;

    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void unblock(int number)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}

static _Noreturn void take_steps(const struct closing *closing, int progress)
{
    /* If memory runs out, this is the process to kill. */
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    file_write_all(score, "1000", 4);
    file_close(&score);
    unblock(SIGTERM);
    closing->write_files(closing->context);
    file_write_all(progress, "", 1);
    closing->print(closing->context);
    _exit(0);
}

static bool is_asked_to_end(void)
{
    sigset_t pending;

    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        if (sigismember(&pending, ending_signals[i]) == 1 && !is_ignored(ending_signals[i]))
            return true;
    return false;
}

/* Returns whether the steps are over, one way or another. */
static bool await_steps(pid_t pid, int progress)
{
    int64_t deadline_ns = INT64_MAX;
    char byte;

    while (clock_now_ns() < deadline_ns) {
        bool printing = deadline_ns != INT64_MAX;

        if (poll(&(struct pollfd){.fd = progress, .events = POLLIN}, 1, LOOK_INTERVAL_MS) > 0) {
            if (read(progress, &byte, 1) != 1)
                return true;
            deadline_ns = clock_now_ns() + READER_PATIENCE_NS;
        } else if (is_asked_to_end()) {
            kill(pid, SIGTERM);
        } else if (printing && closing_can_print()) {
            deadline_ns = clock_now_ns() + READER_PATIENCE_NS;
        }
    }
    return false;
}

int closing_run(const struct closing *closing)
{
    int progress[2] = {-1, -1}, status = 0;

    if (!is_ignored(SIGTSTP))
        unblock(SIGTSTP);
    pid_t pid = helper_pipe(progress) < 0 ? -1 : fork();
    if (pid == 0)
        take_steps(closing, progress[1]);
    file_close(&progress[1]);
    if (pid < 0) {
        closing->write_files(closing->context);
        if (closing_can_print())
            closing->print(closing->context);
    } else if (await_steps(pid, progress[0])) {
        waitpid(pid, &status, 0);
    }
    file_close(&progress[0]);
    return WIFSIGNALED(status) && WTERMSIG(status) != SIGTERM ? WTERMSIG(status) : 0;
}

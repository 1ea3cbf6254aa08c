#include "record/command/launch.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "record/os/helper.h"
#include "record/os/procfs.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares it nowhere */

void inheritance_save(struct inheritance *inheritance)
{
    struct sigaction action;

    pthread_sigmask(SIG_SETMASK, NULL, &inheritance->mask);
    sigaction(SIGCHLD, NULL, &action);
    inheritance->ignored_children = action.sa_handler == SIG_IGN;
    /* While it is ignored, children vanish with their totals. */
    signal(SIGCHLD, SIG_DFL);
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            break;
}

static _Noreturn void become_command(const struct inheritance *inheritance, char **command,
                                     char **environment, const int output_fds[2], int release,
                                     int report)
{
    char byte;

    if (read(release, &byte, 1) != 1)
        _exit(125);
    for (int i = 0; i < 2; i++)
        if (output_fds[i] >= 0)
            dup2(output_fds[i], STDOUT_FILENO + i);
    if (inheritance->ignored_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
    environ = environment;
    execvp(command[0], command);

    int code = errno;
    file_write_all(report, &code, sizeof(code));
    _exit(code == ENOENT ? 127 : 126);
}

int launch_hold(struct launch *launch, const struct inheritance *inheritance, char **command,
                char **environment, const int output_fds[2], struct error *err)
{
    int release[2] = {-1, -1}, report[2] = {-1, -1};
    sigset_t all, saved;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    pid_t pid = helper_pipe(release) < 0 || helper_pipe(report) < 0 ? -1 : fork();
    if (pid == 0) {
        close(release[1]);
        become_command(inheritance, command, environment, output_fds, release[0], report[1]);
    }
    int rc = pid < 0 ? error_system(err, "cannot start a process") : 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    file_close(&release[0]);
    file_close(&report[1]);
    *launch = (struct launch){MAX(pid, 0), release[1], report[0]};
    return rc;
}

void launch_release(struct launch *launch)
{
    file_write_all(launch->release_fd, "", 1);
    file_close(&launch->release_fd);
}

int launch_result(struct launch *launch)
{
    int code = 0;

    while (read(launch->report_fd, &code, sizeof(code)) < 0 && errno == EINTR)
        continue;
    file_close(&launch->report_fd);
    return -code;
}

void launch_abandon(struct launch *launch)
{
    if (launch->pid > 0 && launch->release_fd >= 0) {
        kill(launch->pid, SIGKILL);
        while (waitpid(launch->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    file_close(&launch->release_fd);
    file_close(&launch->report_fd);
}

void launch_drop_inherited(int keep)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    pid_array open_fds = {0};

    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO && null >= 0; fd++)
        dup2(null, fd);
    file_close(&null);
    /* Everything that runchart opens is closed on exec, so the rest was inherited. */
    procfs_list(AT_FDCWD, "/dev/fd", &open_fds);
    ARRAY_EACH(fd, &open_fds)
        if (*fd > STDERR_FILENO && *fd != keep && fcntl(*fd, F_GETFD) == 0)
            close(*fd);
    ARRAY_FREE(&open_fds);
}

#include "record/os/helper.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#ifndef RUNCHART_POSIX
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

#include "base/file.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares it nowhere */

#define KILL_WAIT_NS (100 * NS_PER_MS)

/* A process has one set of children, so this is one list however many recordings it makes. */
static struct helper *running;
static struct usage reaped_usage;

/* The sessions of the latest forgotten helpers, whose zombies and orphans may still turn up. */
static pid_t former[32];
static size_t former_count;

int helper_pipe(int ends[2])
{
    if (pipe(ends) < 0)
        return -errno;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return 0;
}

static void close_from(int first)
{
#if !defined(RUNCHART_POSIX) && defined(SYS_close_range)
    if (syscall(SYS_close_range, first, ~0u, 0) == 0)
        return;
#endif
    long limit = MIN(sysconf(_SC_OPEN_MAX), 65536);
    for (int fd = first; fd < limit; fd++)
        close(fd);
}

/* Returns where the descriptor for reporting a failed exec went. */
static int arrange_descriptors(const struct helper_spec *spec, int report)
{
    int count = MAX(spec->fd_count, 3), moved[HELPER_FDS + 1];

    /* First out of the way, since a source may be another's target. */
    for (int i = 0; i <= count; i++) {
        int fd = i == count ? report : i < spec->fd_count ? spec->fds[i] : -1;
        moved[i] = fcntl(fd >= 0 ? fd : open("/dev/null", O_RDWR), F_DUPFD, HELPER_FDS + 1);
    }
    for (int i = 0; i <= count; i++)
        dup2(moved[i], i);
    fcntl(count, F_SETFD, FD_CLOEXEC);
    close_from(count + 1);
    return count;
}

static _Noreturn void become_helper(const struct helper_spec *spec, pid_t recorder, int report)
{
#ifndef RUNCHART_POSIX
    if (!spec->outlives)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (spec->name)
        prctl(PR_SET_NAME, spec->name);
#endif
    if (!spec->outlives && getppid() != recorder)
        _exit(1);
    if (!spec->shares_group) {
        sigset_t none;
        setsid();
        /* Ignoring first discards what reached it while it was in the recorder's group. */
        for (int number = 1; number < NSIG; number++) {
            signal(number, SIG_IGN);
            signal(number, SIG_DFL);
        }
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
    }
    report = arrange_descriptors(spec, report);
    if (spec->main) {
        close(report);
        _exit(spec->main(spec->context));
    }
    if (spec->envp)
        environ = (char **)spec->envp;
    execvp(spec->argv[0], spec->argv);
    int code = errno;
    file_write_all(report, &code, sizeof(code));
    _exit(127);
}

int helper_start(struct helper *helper, const struct helper_spec *spec, struct error *err)
{
    const char *name = spec->argv ? spec->argv[0] : spec->name ? spec->name : "a helper";
    int report[2], code = 0;
    pid_t recorder = getpid();
    sigset_t all, saved;

    *helper = (struct helper){.leads_group = !spec->shares_group};
    if (helper_pipe(report) < 0)
        return error_system(err, "cannot start %s", name);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    pid_t pid = fork();
    if (pid == 0)
        become_helper(spec, recorder, report[1]);
    if (pid < 0)
        code = errno;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);

    close(report[1]);
    while (pid > 0 && !spec->main && read(report[0], &code, sizeof(code)) < 0 && errno == EINTR)
        continue;
    close(report[0]);
    if (pid > 0) {
        helper->pid = pid;
        helper->next = running;
        running = helper;
    }
    if (code == 0)
        return 0;
    helper_stop(helper, 0, KILL_WAIT_NS);
    errno = code;
    return error_system(err, "cannot start %s", name);
}

static bool reap(pid_t pid, int *status)
{
    struct rusage usage;
    pid_t reaped = wait4(pid, status, WNOHANG, &usage);

    if (reaped > 0)
        reaped_usage = usage_sum(reaped_usage, usage_from_rusage(&usage));
    return reaped != 0;
}

bool helper_wait(struct helper *helper, int64_t timeout_ns)
{
    int64_t deadline_ns = clock_now_ns() + timeout_ns;

    if (helper->pid == 0)
        return true;
    for (int64_t pause_ns = 50 * NS_PER_US; !helper->exited; pause_ns += pause_ns / 2) {
        helper->exited = reap(helper->pid, &helper->wait_status);
        if (helper->exited || clock_now_ns() >= deadline_ns)
            break;
        pause_ns = MIN(pause_ns, 5 * NS_PER_MS);
        struct timespec pause = clock_to_timespec(pause_ns);
        nanosleep(&pause, NULL);
    }
    return helper->exited;
}

void helper_release(struct helper *helper)
{
    for (struct helper **link = &running; *link; link = &(*link)->next) {
        if (*link == helper) {
            *link = helper->next;
            if (!helper->exited)
                former[former_count++ % COUNT_OF(former)] = helper->pid;
            break;
        }
    }
}

bool helper_stop(struct helper *helper, int signal, int64_t grace_ns)
{
    struct helper *listed = running;

    while (listed && listed != helper)
        listed = listed->next;
    if (!listed)
        return helper->exited;

    /* Once it is reaped its pid may be anybody's, so only a live one's group is killed. */
    if (signal && !helper->exited)
        kill(helper->pid, signal);
    bool ended = helper_wait(helper, grace_ns);
    if (!ended) {
        if (helper->leads_group)
            kill(-helper->pid, SIGKILL);
        kill(helper->pid, SIGKILL);
        helper_wait(helper, KILL_WAIT_NS);
    }
    helper_release(helper);
    return ended;
}

static struct helper *find(pid_t pid)
{
    struct helper *helper = running;

    while (helper && (helper->pid != pid || helper->exited))
        helper = helper->next;
    return helper;
}

bool helper_owns(pid_t pid)
{
    if (find(pid))
        return true;
    pid_t session = getsid(pid);
    for (size_t i = 0; i < MIN(former_count, COUNT_OF(former)); i++)
        if (former[i] == session)
            return true;
    return find(session) != NULL;
}

bool helper_reap(pid_t pid)
{
    struct helper *helper = find(pid);
    int status;

    if (helper)
        helper->exited = reap(pid, &helper->wait_status);
    else if (helper_owns(pid))
        reap(pid, &status);
    else
        return false;
    return true;
}

struct usage helper_usage(void)
{
    return reaped_usage;
}

/*
 * Preloaded beside gperftools. Its timer outlives an exec while its signal handler does not, so the
 * next tick would kill a program that is still loading, or is linked statically. This stops the
 * timer around each exec.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

typedef int exec_by_name(const char *name, char *const argv[], char *const envp[]);
typedef int exec_by_descriptor(int fd, char *const argv[], char *const envp[]);

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares it nowhere */

static exec_by_name *real_execve, *real_execvpe;
static exec_by_descriptor *real_fexecve;

/* Done at the start, as dlsym is not safe between a fork and an exec. */
__attribute__((constructor)) static void find_real_functions(void)
{
    real_execve = (exec_by_name *)dlsym(RTLD_NEXT, "execve");
    real_execvpe = (exec_by_name *)dlsym(RTLD_NEXT, "execvpe");
    real_fexecve = (exec_by_descriptor *)dlsym(RTLD_NEXT, "fexecve");
}

static struct itimerval stop_timer(void)
{
    static const struct itimerval stopped;
    struct itimerval timer = stopped;

    if (!real_execve)
        find_real_functions();
    setitimer(ITIMER_PROF, &stopped, &timer);
    return timer;
}

/* An exec returns only if it has failed. */
static int resume_timer(const struct itimerval *timer)
{
    int code = errno;

    setitimer(ITIMER_PROF, timer, NULL);
    errno = code;
    return -1;
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    struct itimerval timer = stop_timer();

    real_execve(path, argv, envp);
    return resume_timer(&timer);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    struct itimerval timer = stop_timer();

    real_execvpe(file, argv, envp);
    return resume_timer(&timer);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
    struct itimerval timer = stop_timer();

    real_fexecve(fd, argv, envp);
    return resume_timer(&timer);
}

/* The C library's own variants reach the kernel without passing through those above. */
EXPORTED int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

static int exec_list(exec_by_name *exec, const char *name, const char *first, va_list rest,
                     int ends_with_environment)
{
    size_t count = 1;
    va_list counted;

    va_copy(counted, rest);
    while (va_arg(counted, char *))
        count++;
    va_end(counted);
    char **argv = alloca((count + 1) * sizeof(*argv));
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    return exec(name, argv, ends_with_environment ? va_arg(rest, char **) : environ);
}

#define LIST_VARIANT(function, name, exec, ends_with_environment)         \
    EXPORTED int function(const char *(name), const char *arg, ...)       \
    {                                                                     \
        va_list rest;                                                     \
        va_start(rest, arg);                                              \
        int rc = exec_list(exec, name, arg, rest, ends_with_environment); \
        va_end(rest);                                                     \
        return rc;                                                        \
    }

LIST_VARIANT(execl, path, execve, 0)
LIST_VARIANT(execle, path, execve, 1)
LIST_VARIANT(execlp, file, execvpe, 0)

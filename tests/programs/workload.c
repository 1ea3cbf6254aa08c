/* Creates known conditions for the recorder's tests: workload MODE [ARG...]. See `modes`. */
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1024L * 1024)

static void check(bool worked, const char *what)
{
    if (!worked) {
        perror(what);
        exit(100);
    }
}

static long number(const char *text)
{
    return text ? strtol(text, NULL, 10) : 0;
}

static void pause_ms(long ms)
{
    struct timespec left = {ms / 1000, ms % 1000 * 1000000};

    while (nanosleep(&left, &left) < 0)
        continue;
}

static long cpu_ms(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void burn_ms(long ms)
{
    for (long end = cpu_ms(CLOCK_THREAD_CPUTIME_ID) + ms; cpu_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static void touch(volatile char *memory, long mib)
{
    for (long at = 0; at < mib * MIB; at += 4096)
        memory[at] = 1;
}

static char *map(long mib, int sharing)
{
    char *memory = mmap(NULL, mib * MIB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

    check(memory != MAP_FAILED, "mmap");
    return memory;
}

static void spike_mib(long mib)
{
    char *memory = map(mib, MAP_PRIVATE);

    touch(memory, mib);
    munmap(memory, mib * MIB);
}

static pid_t forked(void)
{
    pid_t pid = fork();

    check(pid >= 0, "fork");
    return pid;
}

static void wait_for_all(void)
{
    while (wait(NULL) > 0 || errno == EINTR)
        continue;
}

static void say(const char *text)
{
    check(write(STDOUT_FILENO, text, strlen(text)) > 0, "write");
}

static void in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    check(pthread_create(&thread, NULL, function, argument) == 0, "pthread_create");
    pthread_join(thread, NULL);
}

static int exit_with(char **args)
{
    return (int)number(args[0]);
}

/* N children in turn, each `workload exit STATUS INDEX`. */
static int storm(char **args)
{
    for (long i = 0; i < number(args[0]); i++) {
        char status[24], index[24];
        snprintf(status, sizeof(status), "%ld", i % 7);
        snprintf(index, sizeof(index), "%ld", i);
        if (forked() == 0) {
            execl(program_invocation_name, "workload", "exit", status, index, (char *)NULL);
            _exit(101);
        }
        wait_for_all();
    }
    return 0;
}

/* MS of CPU time in each of N children at once, or without N in the process itself. */
static int burn(char **args)
{
    if (!args[1])
        burn_ms(number(args[0]));
    for (long i = 0; i < number(args[1]); i++) {
        if (forked() == 0) {
            burn_ms(number(args[0]));
            _exit(0);
        }
    }
    wait_for_all();
    return 0;
}

/* The same for one child, whose parent ignores SIGCHLD, so that no total in the kernel has it. */
static int burn_unreaped(char **args)
{
    signal(SIGCHLD, SIG_IGN);
    return burn((char *[]){args[0], "1", NULL});
}

/* Five processes share MIB for MS; then one of them takes SPIKE more for a moment. */
static int share_by(char **args, int sharing)
{
    long mib = number(args[0]);
    char *memory = map(mib, sharing);
    int gate[2];

    check(pipe(gate) == 0, "pipe");
    touch(memory, mib);
    for (int i = 0; i < 4; i++) {
        if (forked() != 0)
            continue;
        if (sharing == MAP_SHARED)
            touch(memory, mib);
        /* The pipe ends when all five have come this far. */
        close(gate[1]);
        check(read(gate[0], memory, 1) == 0, "read");
        pause_ms(number(args[1]));
        if (i == 0 && args[2])
            spike_mib(number(args[2]));
        _exit(0);
    }
    close(gate[1]);
    wait_for_all();
    return 0;
}

static int share(char **args)
{
    return share_by(args, MAP_PRIVATE);
}

static int share_mapping(char **args)
{
    return share_by(args, MAP_SHARED);
}

/* Holds MIB while it forks N children in turn, which end at once. */
static int brief_forks(char **args)
{
    touch(map(number(args[0]), MAP_PRIVATE), number(args[0]));
    for (long i = 0; i < number(args[1]); i++) {
        if (forked() == 0) {
            touch(map(1, MAP_PRIVATE), 1);
            pause_ms(i % 3);
            _exit(0);
        }
        wait_for_all();
    }
    return 0;
}

static int linger(void *ms)
{
    pause_ms(number(ms));
    return 0;
}

/* Holds MIB while a child lives MS in the same memory, as one of vfork does until its exec. */
static int lend_memory(char **args)
{
    if (syscall(SYS_kcmp, getpid(), getpid(), KCMP_VM, 0, 0) < 0)
        say("no kcmp\n");
    touch(map(number(args[0]), MAP_PRIVATE), number(args[0]));
    check(clone(linger, map(1, MAP_PRIVATE) + MIB, CLONE_VM | CLONE_VFORK | SIGCHLD, args[1]) > 0,
          "clone");
    wait_for_all();
    return 0;
}

/* Takes MIB for a moment, and lives MS longer. */
static int spike(char **args)
{
    spike_mib(number(args[0]));
    pause_ms(number(args[1]));
    return 0;
}

/* Holds MIB for MS, and then runs the rest of its arguments, if any, in a child. */
static int hold(char **args)
{
    touch(map(number(args[0]), MAP_PRIVATE), number(args[0]));
    say("ready\n");
    pause_ms(number(args[1]));
    if (args[2] && forked() == 0) {
        execvp(args[2], args + 2);
        _exit(101);
    }
    wait_for_all();
    return 0;
}

static void *write_mib(void *count)
{
    static char block[MIB];
    char name[] = "written-XXXXXX";
    int fd = mkstemp(name);

    for (long i = 0; i < number(count); i++)
        check(write(fd, block, sizeof(block)) == sizeof(block), "write");
    close(fd);
    return NULL;
}

static void say_written(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    dprintf(STDOUT_FILENO, "%ld\n", usage.ru_oublock * 512);
}

/*
 * Writes OWN MiB, from a thread if a third argument is given, after a child has written CHILD.
 * Each prints the bytes that the kernel charged to it, which include the file system's own.
 */
static int write_files(char **args)
{
    if (forked() == 0) {
        write_mib(args[1]);
        say_written();
        _exit(0);
    }
    wait_for_all();
    if (args[2])
        in_thread(write_mib, args[0]);
    else
        write_mib(args[0]);
    say_written();
    return 0;
}

static void *run_in_child(void *args)
{
    if (forked() == 0) {
        execvp(*(char **)args, args);
        _exit(101);
    }
    wait_for_all();
    return NULL;
}

static int thread_spawn(char **args)
{
    in_thread(run_in_child, args);
    return 0;
}

static void *run_in_place(void *args)
{
    execvp(*(char **)args, args);
    _exit(101);
}

static int thread_exec(char **args)
{
    in_thread(run_in_place, args);
    return 102;
}

/* Runs the command as a daemon: in a grandchild with a session of its own. */
static int daemonize(char **args)
{
    if (forked() == 0) {
        setsid();
        if (forked() != 0)
            _exit(0);
        for (int fd = 0; fd < 3; fd++)
            dup2(open("/dev/null", O_RDWR), fd);
        run_in_place(args);
    }
    wait_for_all();
    return 0;
}

static void say_signal(int signal)
{
    char line[] = {'0' + signal / 10, '0' + signal % 10, '\n'};

    if (write(STDOUT_FILENO, line, sizeof(line)) < 0)
        _exit(100);
}

/* Prints the number of each signal that it gets, until its input has a line. */
static int count_signals(char **args)
{
    static const int counted[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCONT};
    struct sigaction action = {.sa_handler = say_signal, .sa_flags = SA_RESTART};
    char byte;

    for (size_t i = 0; i < sizeof(counted) / sizeof(*counted); i++)
        sigaction(counted[i], &action, NULL);
    printf("ready %d\n", getpid());
    fflush(stdout);
    return read(STDIN_FILENO, &byte, 1) < 0 ? 100 : (int)number(args[0]);
}

static volatile sig_atomic_t signals_taken;

static void take_signal(int signal)
{
    signals_taken += signal > 0;
}

/* Signals itself N times, and prints how many it got and who traces it. */
static int signal_storm(char **args)
{
    char line[256];
    FILE *status;

    signal(SIGUSR1, take_signal);
    for (long i = 0; i < number(args[0]); i++)
        raise(SIGUSR1);
    printf("%d\n", signals_taken);
    for (status = fopen("/proc/self/status", "r"); fgets(line, sizeof(line), status);)
        if (strncmp(line, "TracerPid", 9) == 0)
            fputs(line, stdout);
    fclose(status);
    return 0;
}

/* Waits MS for a timer, and fails if a child's exit, whose signal it ignores, interrupts that. */
static int quiet_wait(char **args)
{
    struct itimerspec due = {.it_value.tv_nsec = number(args[0]) * 1000000};
    struct epoll_event event = {.events = EPOLLIN};
    int timer = timerfd_create(CLOCK_MONOTONIC, 0), poller = epoll_create1(0);

    if (forked() == 0) {
        pause_ms(number(args[0]) / 4);
        _exit(0);
    }
    timerfd_settime(timer, 0, &due, NULL);
    epoll_ctl(poller, EPOLL_CTL_ADD, timer, &event);
    return epoll_wait(poller, &event, 1, -1) == 1 ? 0 : 1;
}

static void *fork_for_ever(void *nothing)
{
    for (;;)
        if (fork() == 0)
            _exit(0);
    return nothing;
}

/* N times, starts a process whose threads fork, and has it exit in the middle of that. */
static int interrupted_forks(char **args)
{
    pthread_t thread;

    for (long i = 0; i < number(args[0]); i++) {
        if (forked() == 0) {
            pthread_create(&thread, NULL, fork_for_ever, NULL);
            usleep(i % 10 * 100);
            _exit(1);
        }
        wait_for_all();
    }
    return 0;
}

/* Takes NAME, and lives MS. */
/* Says that it is ready, and keeps the name until its input ends. */
static int take_name(char **args)
{
    prctl(PR_SET_NAME, args[0]);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}

/* Prints what it inherited. */
static int state(char **args)
{
    struct sigaction action;
    struct rlimit limit;
    sigset_t mask;

    sigprocmask(SIG_SETMASK, NULL, &mask);
    for (int signal = 1; signal < 32; signal++)
        if (sigaction(signal, NULL, &action) == 0)
            printf("signal %d: %d %d\n", signal, sigismember(&mask, signal),
                   action.sa_handler == SIG_IGN);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        if (getrlimit(resource, &limit) == 0)
            printf("limit %d: %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d: %x\n", fd, fcntl(fd, F_GETFL));
    printf("nice %d, no new privileges %d, user %d\n", getpriority(PRIO_PROCESS, 0),
           prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), geteuid());
    for (; *args; args++)
        printf("argument %s\n", *args);
    return 0;
}

static const struct {
    const char *name;
    int (*run)(char **args);
} modes[] = {
    {"exit", exit_with},
    {"storm", storm},
    {"burn", burn},
    {"burn-unreaped", burn_unreaped},
    {"share", share},
    {"share-mapping", share_mapping},
    {"brief-forks", brief_forks},
    {"lend-memory", lend_memory},
    {"spike", spike},
    {"hold", hold},
    {"write", write_files},
    {"thread-spawn", thread_spawn},
    {"thread-exec", thread_exec},
    {"daemonize", daemonize},
    {"count-signals", count_signals},
    {"signal-storm", signal_storm},
    {"quiet-wait", quiet_wait},
    {"interrupted-forks", interrupted_forks},
    {"name", take_name},
    {"state", state},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            return modes[i].run(argv + 2);
    fputs("usage: workload MODE [ARG...]\n", stderr);
    return 100;
}

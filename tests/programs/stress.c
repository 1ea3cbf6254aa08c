/* Work that is hard on a recorder, for the benchmarks and the tests of scale. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *own_path;

static void check(int worked, const char *what)
{
    if (!worked) {
        perror(what);
        _exit(1);
    }
}

static void reap_all(void)
{
    int status;

    for (pid_t pid; (pid = wait(&status)) > 0 || errno == EINTR;)
        check(pid < 0 || status == 0, "a child failed");
}

/* Says that it is ready, and waits until its standard input ends. */
static void hold(void)
{
    char byte;

    check(write(STDOUT_FILENO, "ready\n", 6) == 6, "write");
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

static void *wait_for_end(void *fd)
{
    char byte;

    while (read(*(int *)fd, &byte, 1) < 0 && errno == EINTR)
        continue;
    return NULL;
}

static void *do_nothing(void *argument)
{
    return argument;
}

/* By fork and exec, as a shell does it, which is also what every peer recorder handles best. */
static void run(const char *path, const char *word, long number)
{
    char digits[24];

    snprintf(digits, sizeof(digits), "%ld", number);
    pid_t pid = fork();
    if (pid == 0)
        check(execl(path, path, word, digits, (char *)NULL) == 0, path);
    check(pid > 0, "fork");
    reap_all();
}

static void storm(long count)
{
    for (long i = 0; i < count; i++)
        run("/bin/true", "storm", i);
}

/* Each exits at once, with its number modulo 100. */
static void forks(long count)
{
    for (long i = 0; i < count; i++) {
        pid_t pid = fork();

        if (pid == 0)
            _exit((int)(i % 100));
        check(pid > 0 && waitpid(pid, NULL, 0) == pid, "fork");
    }
}

/* The shortest processes there can be. */
static void vforks(long count)
{
    for (volatile long i = 0; i < count; i++) {
        pid_t pid = vfork();

        if (pid == 0)
            _exit(0);
        check(pid > 0 && waitpid(pid, NULL, 0) == pid, "vfork");
    }
}

static void spin(long millions)
{
    unsigned long state = 1;

    for (long i = 0; i < millions * 1000000; i++)
        state = (state ^ state >> 7) * 2654435761U + 1;
    check(state != 0, "spin");
}

static void pingpong(long count)
{
    int there[2], back[2];
    char byte = 0;

    check(pipe(there) == 0 && pipe(back) == 0, "pipe");
    pid_t pid = fork();
    check(pid >= 0, "fork");
    for (long i = 0; i < count; i++) {
        if (pid == 0)
            check(read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1, "pong");
        else
            check(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "ping");
    }
    reap_all();
}

static void churn(long count)
{
    for (long i = 0; i < count; i++) {
        pthread_t thread;

        errno = pthread_create(&thread, NULL, do_nothing, NULL);
        check(errno == 0, "pthread_create");
        pthread_join(thread, NULL);
    }
}

static void sleepers(long count)
{
    int gate[2];

    check(pipe(gate) == 0, "pipe");
    for (long i = 0; i < count; i++) {
        pid_t pid = fork();

        check(pid >= 0, "fork");
        if (pid == 0) {
            close(gate[1]);
            wait_for_end(&gate[0]);
            _exit(0);
        }
    }
    hold();
    close(gate[1]);
    reap_all();
}

static void threads(long count)
{
    pthread_t *all = calloc(count, sizeof(*all));
    pthread_attr_t small;
    int gate[2];

    check(all && pipe(gate) == 0 && pthread_attr_init(&small) == 0, "threads");
    pthread_attr_setstacksize(&small, 256 * 1024);
    for (long i = 0; i < count; i++) {
        errno = pthread_create(&all[i], &small, wait_for_end, &gate[0]);
        check(errno == 0, "pthread_create");
    }
    hold();
    close(gate[1]);
    for (long i = 0; i < count; i++)
        pthread_join(all[i], NULL);
    free(all);
}

/* Each link runs this program again: a fork of a fork costs the kernel more at every level. */
static void chain(long count)
{
    if (count > 0)
        run(own_path, "chain", count - 1);
    else
        hold();
}

/* Keeps using a little CPU, so that a recorder cannot skip the process as idle. */
static void *fidget(void *argument)
{
    while (usleep(20000) == 0 || errno == EINTR)
        continue;
    return argument;
}

static void resident(long megabytes)
{
    size_t size = (size_t)megabytes * 1000000;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t thread;

    check(memory != MAP_FAILED, "mmap");
    for (size_t at = 0; at < size; at += 4096)
        memory[at] = 1;
    check(pthread_create(&thread, NULL, fidget, NULL) == 0, "pthread_create");
    hold();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long count);
    } modes[] = {{"storm", storm},       {"forks", forks},       {"vforks", vforks},
                 {"spin", spin},         {"pingpong", pingpong}, {"churn", churn},
                 {"sleepers", sleepers}, {"threads", threads},   {"chain", chain},
                 {"resident", resident}};

    own_path = argv[0];
    for (size_t i = 0; argc == 3 && i < sizeof(modes) / sizeof(modes[0]); i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run(strtol(argv[2], NULL, 10));
            return 0;
        }
    }
    fputs("usage: stress MODE COUNT\n", stderr);
    return 2;
}

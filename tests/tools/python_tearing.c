/*
 * How far stacks that are read from a running interpreter lie from those of a stopped one.
 *
 * Usage: python_tearing SAMPLES PYTHON ARG...   The program writes a line once it is at work.
 * Prints, for the user's line and the innermost line, the share of the samples that would have to
 * move for the two to agree; then the same for two sets of stopped samples; then the failed reads.
 */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/python/stacks.h"
#include "base/clock.h"
#include "record/python/interpreter.h"
#include "record/python/stack.h"

enum set {
    RUNNING,
    STOPPED,
    STOPPED_AGAIN,
    SET_COUNT
};

static struct reader_shared shared = {{remote_copy_process}, {PTHREAD_MUTEX_INITIALIZER}};

/* On one core the reader would stop its target by running. */
static void pin_apart(pid_t pid)
{
    cpu_set_t allowed, one;
    int pinned = 0;

    sched_getaffinity(0, sizeof(allowed), &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE && pinned < 2; cpu++) {
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (CPU_ISSET(cpu, &allowed))
            sched_setaffinity(pinned++ ? pid : 0, sizeof(one), &one);
    }
}

static pid_t start(char **command)
{
    int ends[2];
    char byte;
    pid_t pid = pipe(ends) == 0 ? fork() : -1;

    if (pid == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execvp(command[0], command);
        _exit(127);
    }
    return pid > 0 && close(ends[1]) == 0 && read(ends[0], &byte, 1) == 1 ? pid : -1;
}

static uint32_t sample(struct reader *reader, struct python_stack *stack, enum set set,
                       bool *failed)
{
    static uint64_t turn;
    struct timespec pause =
        clock_to_timespec(200 * NS_PER_US + (int64_t)(hash_number(++turn) % 200000));
    python_thread_array threads = {0};

    nanosleep(&pause, NULL);
    if (set != RUNNING) {
        kill(shared.remote.pid, SIGSTOP);
        waitpid(shared.remote.pid, NULL, WUNTRACED);
    }
    python_threads_read(reader, &threads);
    *failed = threads.count == 0 || !stack_read(reader, &threads.items[0], stack);
    if (set != RUNNING)
        kill(shared.remote.pid, SIGCONT);
    ARRAY_FREE(&threads);
    return stack->id;
}

static double distance(const struct run *run, const id_array *a, const id_array *b, bool innermost)
{
    struct python_stack_meaning *meanings = python_stack_meanings(run);
    double *shares = calloc(run->python_lines.count, sizeof(*shares)), sum = 0;

    for (size_t i = 0; meanings && shares && i < a->count + b->count; i++) {
        uint32_t stack = i < a->count ? a->items[i] : b->items[i - a->count];
        uint32_t line = innermost ? run->python_stacks.items[stack].frame : meanings[stack].shown;

        shares[line] += i < a->count ? 1 / (double)a->count : -1 / (double)b->count;
    }
    for (size_t line = 0; shares && line < run->python_lines.count; line++)
        sum += fabs(shares[line]) / 2;
    free(meanings);
    free(shares);
    return sum;
}

int main(int argc, char **argv)
{
    static struct interpreter_files files;
    static struct reader reader = {&shared};
    static struct python_stack stack;
    static id_array sets[SET_COUNT];
    struct interpreter_name name;
    long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0, failures = 0;
    struct run *run = run_new();

    if (count <= 0 || !run || (shared.remote.pid = start(argv + 2)) < 0)
        return 2;
    shared.output.writer = &run->writer;
    pin_apart(shared.remote.pid);
    bool ok = interpreter_find(&files, &reader, &name) == INTERPRETER_READABLE;
    for (long i = 0; ok && i < count * SET_COUNT; i++) {
        bool failed;
        uint32_t id = sample(&reader, &stack, (enum set)(i % SET_COUNT), &failed);

        failures += failed;
        ok = stack.levels.count == 0 || ARRAY_PUSH(&sets[i % SET_COUNT], id);
    }
    kill(shared.remote.pid, SIGKILL);
    waitpid(shared.remote.pid, NULL, 0);
    for (enum set set = RUNNING; ok && set < SET_COUNT; set += 2)
        printf("%f %f ", distance(run, &sets[set], &sets[STOPPED], false),
               distance(run, &sets[set], &sets[STOPPED], true));
    printf("%f\n", (double)failures / (double)count);
    run_free(run);
    return !ok;
}

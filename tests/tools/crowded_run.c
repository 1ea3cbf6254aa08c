/* Writes a made-up recording that has very many of one thing, to show what its cost grows with. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/parse.h"
#include "store/store.h"

#define STEP_NS (100 * NS_PER_MS)
#define FIRST_PID 1000

enum {
    SHORT_STEPS = 100 /* of a run whose things all exist at once */
};

struct crowd {
    struct run_writer *out;
    int64_t count, steps;
    uint32_t host, tree, root, previous;
    char name[32]; /* of the thing that is being added */
};

static uint32_t add_process(struct crowd *crowd, uint32_t parent, int64_t number, int64_t from_step,
                            int64_t to_step)
{
    struct task task = task_blank(TASK_PROCESS);

    task.name = task.argv = crowd->name;
    task.argv_size = strlen(crowd->name) + 1;
    task.parent = parent;
    task.track = crowd->tree;
    task.pid = FIRST_PID + number;
    task.start_ns = from_step * STEP_NS;
    task.end_ns = to_step * STEP_NS;
    task.cpu_ns = (task.end_ns - task.start_ns) / 4;
    task.exit_code = 0;
    task.flags = TASK_FINISHED;
    return crowd->previous = writer_add_task(crowd->out, &task);
}

static void add_readings(struct crowd *crowd, uint32_t track, enum metric metric, double amount)
{
    uint32_t series = writer_series(crowd->out, track, metric);
    bool is_counter = metric_info(metric)->kind == METRIC_COUNTER;

    for (int64_t step = 0; step <= crowd->steps; step++)
        writer_sample(crowd->out, series, step * STEP_NS,
                      is_counter ? amount * (double)step : amount * (double)(step / 20 % 3) / 2);
}

static void add_wait(struct crowd *crowd, struct thread_wait wait, int64_t from_step,
                     int64_t to_step)
{
    wait.start_ns = from_step * STEP_NS;
    wait.end_ns = to_step * STEP_NS;
    wait.timeout_ns = wait.wakeups = UNKNOWN;
    writer_wait(crowd->out, &wait);
}

static void add_phase(struct crowd *crowd, int64_t n)
{
    writer_mark(crowd->out, &(struct mark){MARK_PHASE, n * STEP_NS, crowd->tree, crowd->name});
    add_process(crowd, crowd->root, n + 1, n, n + 1);
}

static void add_mark(struct crowd *crowd, int64_t n)
{
    writer_mark(crowd->out, &(struct mark){MARK_INSTANT, n * STEP_NS, crowd->tree, crowd->name});
}

static void add_gap(struct crowd *crowd, int64_t n)
{
    writer_gap(crowd->out,
               &(struct gap){crowd->tree, n * STEP_NS, n * STEP_NS + NS_PER_MS, 1, "lost events"});
}

static void add_request(struct crowd *crowd, int64_t n)
{
    struct thread_wait wait = {.on = crowd->name, .tid = FIRST_PID, .task = crowd->root};

    wait.other_task = NO_ID;
    wait.kind = n % 2 ? WAIT_RECEIVE : WAIT_FILE_SYNC;
    wait.flags = WAIT_OF_PROCESS;
    add_wait(crowd, wait, n, n + 1);
}

static void add_python_line(struct crowd *crowd, int64_t n)
{
    struct python_line line = {"job.py", crowd->name, "work()", (int32_t)n + 1, (int32_t)n + 1};
    struct python_sample sample = {n * STEP_NS, (n + 1) * STEP_NS, STEP_NS / 4};

    sample.task = crowd->root;
    sample.stack = writer_python_stack(crowd->out, NO_ID, writer_python_line(crowd->out, &line));
    sample.tid = FIRST_PID;
    sample.flags = PYTHON_SAMPLE_RUNNING | PYTHON_SAMPLE_MAIN;
    writer_python_sample(crowd->out, &sample);
}

static void add_dependent(struct crowd *crowd, int64_t n)
{
    uint32_t id = add_process(crowd, crowd->root, n + 1, n, n + 1);

    for (uint32_t distance = 1; distance <= n; distance *= 16)
        writer_edge(crowd->out, (struct edge){id - distance, id});
}

static void add_descendant(struct crowd *crowd, int64_t n)
{
    add_process(crowd, crowd->previous, n + 1, n / 2, crowd->count - n / 2);
}

static void add_thread(struct crowd *crowd, int64_t n)
{
    struct thread_wait wait = {.on = "0x1000", .tid = FIRST_PID + (int32_t)n, .task = crowd->root};

    wait.other_task = NO_ID;
    wait.kind = WAIT_THREAD_LOCK;
    wait.flags = n == 0 ? WAIT_OF_PROCESS : 0;
    for (int64_t step = n % 10; step + 10 <= SHORT_STEPS; step += 10)
        add_wait(crowd, wait, step, step + 9);
}

static void add_pipe_stage(struct crowd *crowd, int64_t n)
{
    struct thread_wait wait = {.tid = FIRST_PID + (int32_t)n + 1, .other_task = crowd->previous};

    wait.task = add_process(crowd, crowd->root, n + 1, 0, SHORT_STEPS);
    wait.kind = WAIT_PIPE_READ;
    wait.flags = WAIT_OF_PROCESS;
    if (n > 0)
        add_wait(crowd, wait, 0, SHORT_STEPS);
}

static void add_gpu(struct crowd *crowd, int64_t n)
{
    uint32_t gpu = writer_track(crowd->out, TRACK_GPU, crowd->host, "NVIDIA H100", n);

    add_readings(crowd, gpu, METRIC_GPU_UTILIZATION, 100);
    add_readings(crowd, gpu, METRIC_GPU_MEMORY, 1 << 30);
}

static const struct kind {
    const char *name;
    void (*add)(struct crowd *crowd, int64_t n);
    bool all_at_once;
} kinds[] = {
    {"phases", add_phase},
    {"marks", add_mark},
    {"gaps", add_gap},
    {"waits", add_request},
    {"python-lines", add_python_line},
    {"edges", add_dependent},
    {"generations", add_descendant},
    {"threads", add_thread, true},
    {"pipes", add_pipe_stage, true},
    {"gpus", add_gpu, true},
};

static void generate(struct crowd *crowd, const struct kind *kind)
{
    struct outcome outcome = outcome_blank();

    crowd->steps = kind->all_at_once ? SHORT_STEPS : crowd->count;
    crowd->host = writer_track(crowd->out, TRACK_HOST, NO_ID, "builder", UNKNOWN);
    crowd->tree = writer_track(crowd->out, TRACK_TREE, crowd->host, crowd->name, UNKNOWN);
    crowd->root = add_process(crowd, NO_ID, 0, 0, crowd->steps);
    struct track process = {TRACK_PROCESS, crowd->tree, crowd->root, "", FIRST_PID};

    add_readings(crowd, writer_add_track(crowd->out, &process), METRIC_CPU_TIME, NS_PER_MS);
    add_readings(crowd, crowd->tree, METRIC_CPU_TIME, 25 * NS_PER_MS);
    add_readings(crowd, crowd->tree, METRIC_MEMORY, 1 << 30);
    for (int64_t n = 0; n < crowd->count; n++) {
        snprintf(crowd->name, sizeof(crowd->name), "item%lld", (long long)n);
        kind->add(crowd, n);
    }
    outcome.start_ns = outcome.exit_code = 0;
    outcome.end_ns = crowd->steps * STEP_NS;
    writer_outcome(crowd->out, &outcome);
}

static int write_file(struct crowd *crowd, const struct kind *kind, struct error *err)
{
    struct store *store = NULL;
    int rc = store_create(STDOUT_FILENO, "standard output", STORE_BATCH, &store, err);

    if (rc < 0)
        return rc;
    crowd->out = store_writer(store);
    generate(crowd, kind);
    return store_close(store, err);
}

int main(int argc, char **argv)
{
    struct crowd crowd = {.name = "job"};
    struct error err;

    for (size_t i = 0; argc == 3 && i < COUNT_OF(kinds); i++) {
        if (strcmp(argv[1], kinds[i].name) != 0 || !parse_int(argv[2], &crowd.count))
            continue;
        if (write_file(&crowd, &kinds[i], &err) == 0)
            return 0;
        fprintf(stderr, "crowded_run: %s\n", err.message);
        return 1;
    }
    fputs("usage: crowded_run KIND COUNT > FILE\nThe kinds:", stderr);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        fprintf(stderr, " %s", kinds[i].name);
    fputc('\n', stderr);
    return 2;
}

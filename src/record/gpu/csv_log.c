#include "record/gpu/csv_log.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "record/gpu/csv.h"
#include "record/gpu/reader/server.h"
#include "record/os/helper.h"

struct csv_log {
    struct csv_log_options options;
    int fd;
    struct loop loop;
    struct gpu_monitor *monitor;
    uint64_t complaints; /* bits, by index, of the cards whose problem has been told */
    struct buffer rows;
};

/* The handler writes to a pipe, so that a signal just before the wait still ends it. */
static int signal_pipe[2] = {-1, -1};
static volatile sig_atomic_t stopping;

static void on_signal(int number UNUSED)
{
    int saved = errno;

    if (!stopping) {
        stopping = 1;
        file_write_all(signal_pipe[1], "", 1);
    }
    errno = saved;
}

static void on_wake(void *context UNUSED)
{
}

/* A script's `&` starts it with INT ignored, and its `kill -INT` must work all the same. */
static int catch_signals(struct loop *loop, struct error *err)
{
    struct sigaction action = {.sa_handler = on_signal};
    sigset_t set;

    if (helper_pipe(signal_pipe) < 0 || loop_watch(loop, signal_pipe[0], on_wake, NULL) < 0)
        return error_system(err, "cannot watch for signals");
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    return 0;
}

static uint64_t read_gpus(struct csv_log *log, int64_t deadline_ns)
{
    uint64_t round = gpu_monitor_ask(log->monitor, &(struct gpu_question){0});

    while (!stopping && !gpu_monitor_answered(log->monitor) && clock_now_ns() < deadline_ns)
        loop_wait(&log->loop, deadline_ns);
    return round;
}

static const struct gpu *next_card(const struct csv_log *log, const struct gpu *gpu)
{
    do
        gpu = gpu_monitor_next(log->monitor, gpu);
    while (gpu && (gpu->card || !gpu->identified));
    return gpu;
}

static void tell_problems(struct csv_log *log)
{
    for (const struct gpu *gpu = NULL; (gpu = gpu_monitor_next(log->monitor, gpu));) {
        uint64_t bit = UINT64_C(1) << gpu->index % 64;

        if (gpu->reading.problem[0] && !gpu->card && !(log->complaints & bit)) {
            log->options.unreadable(gpu_label(gpu).text, gpu->reading.problem);
            log->complaints |= bit;
        }
    }
}

static int find_gpus(struct csv_log *log, struct error *err)
{
    int rc = gpu_monitor_open(&log->loop, (struct gpu_listener){0}, &log->monitor, err);

    if (rc < 0)
        return rc;
    /* One hung card must not keep the others waiting for as long as a slow start may take. */
    do
        read_gpus(log, clock_now_ns() + GPU_DEADLINE_NS);
    while (!stopping && !gpu_monitor_answered(log->monitor) && !next_card(log, NULL));
    if (!stopping && !next_card(log, NULL))
        return error_set(err, -ENODEV, "no GPU found: %s", gpu_monitor_absence(log->monitor));
    return 0;
}

static int open_output(struct csv_log *log, struct error *err)
{
    const char *slash = strrchr(log->options.path, '/');

    if (slash && slash != log->options.path) {
        char *folder = strndup(log->options.path, (size_t)(slash - log->options.path));
        int rc = folder ? file_make_folders(folder, err) : error_no_memory(err);

        free(folder);
        if (rc < 0)
            return rc;
    }
    log->fd = strcmp(log->options.path, "-") == 0
                  ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                  : open(log->options.path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return log->fd < 0 ? error_system(err, "cannot write %s", log->options.path) : 0;
}

/* One write for each tick, so that a reader never sees half of one. */
static int flush_rows(struct csv_log *log, struct error *err)
{
    int rc = log->rows.failed ? -ENOMEM : file_write_all(log->fd, log->rows.data, log->rows.size);

    buffer_clear(&log->rows);
    return rc < 0 ? error_set(err, rc, "cannot write %s: %s", log->options.path, strerror(-rc)) : 0;
}

static void add_tick(struct csv_log *log, int64_t start_ns, int64_t due_ns)
{
    bool whole = log->options.interval_ns % NS_PER_S == 0;
    int64_t now_ns = clock_now_ns();
    struct gpu_csv_tick tick = {time(NULL), now_ns - start_ns, whole ? 0 : 3};
    struct gpu_reading blank = gpu_reading_blank();
    /* Until the next tick; but one that begins late still gets time for an answer. */
    int64_t wait_ns = MAX(due_ns + log->options.interval_ns - now_ns, log->options.interval_ns / 2);
    uint64_t round = read_gpus(log, now_ns + MIN(wait_ns, GPU_DEADLINE_NS));

    if (stopping && !gpu_monitor_answered(log->monitor))
        return;
    for (const struct gpu *gpu = NULL; (gpu = next_card(log, gpu));) {
        /* A driver slower than the interval answers an earlier round during this one. */
        bool fresh = gpu->round == round || gpu->reading_ns >= now_ns;

        gpu_csv_append_row(&log->rows, &tick, gpu, fresh ? &gpu->reading : &blank);
    }
}

static int write_ticks(struct csv_log *log, struct error *err)
{
    int64_t start_ns = clock_now_ns(), due_ns = start_ns;

    while (!stopping) {
        add_tick(log, start_ns, due_ns);
        int rc = flush_rows(log, err);
        if (rc < 0)
            return rc;
        tell_problems(log);

        /* Ticks stay on the grid from the start. Those that were slept through are left out. */
        int64_t late_ns = clock_now_ns() - due_ns - log->options.interval_ns / 2;
        due_ns += (late_ns / log->options.interval_ns + 1) * log->options.interval_ns;
        if (log->options.duration_ns > 0 && due_ns - start_ns > log->options.duration_ns)
            break;
        while (!stopping && clock_now_ns() < due_ns)
            loop_wait(&log->loop, due_ns);
    }
    return 0;
}

static int write_log(struct csv_log *log, bool *started, struct error *err)
{
    int rc = catch_signals(&log->loop, err);

    if (rc < 0 || (rc = find_gpus(log, err)) < 0 || stopping)
        return rc;
    gpu_csv_append_header(&log->rows);
    if ((rc = open_output(log, err)) < 0 || (rc = flush_rows(log, err)) < 0)
        return rc;
    *started = true;
    log->options.started(&log->options);
    return write_ticks(log, err);
}

int csv_log_run(const struct csv_log_options *options, bool *started, struct error *err)
{
    struct csv_log log = {*options, .fd = -1};

    *started = false;
    int rc = write_log(&log, started, err);
    gpu_monitor_close(log.monitor);
    loop_free(&log.loop);
    buffer_free(&log.rows);
    file_close(&log.fd);
    return rc;
}

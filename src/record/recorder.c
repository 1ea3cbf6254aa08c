#include "record/recorder.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#ifndef RUNCHART_POSIX
#include <sys/syscall.h>
#endif

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "record/command/launch.h"
#include "record/command/signals.h"
#include "record/describe.h"
#include "record/os/procfs.h"
#include "record/restore.h"
#include "record/sources.h"
#include "record/tree/account.h"
#include "record/tree/tree.h"
#include "store/store.h"

/* Time for what the command killed on its way out to be seen to end. */
#define LINGER_NS (20 * NS_PER_MS)
/* With the store's own delay, this keeps what a killed recorder loses under a second. */
#define PROGRESS_NS (250 * NS_PER_MS)

struct recorder {
    struct session session;
    struct record_result *result;
    struct inheritance inheritance;
    struct destination destination;
    struct store *store;
    struct signals signals;
    struct sources sources;
    struct launch launch;
    struct children children;
    struct ticker ticker;
    int64_t stamp_ns;       /* of the latest tick */
    int64_t progress_ns;    /* up to when the recording has the totals */
    int target_fd;          /* for --pid: readable once it has ended */
    int64_t target_gone_ns; /* when that was found readable, or 0 */
    bool target_ended;
    int64_t target_end_ns;
    bool write_failed;
};

static bool starts_command(const struct recorder *recorder)
{
    return recorder->session.options->target == RECORD_COMMAND;
}

static void on_process(void *context, enum process_event event, struct process *process)
{
    struct recorder *recorder = context;

    if (event == PROCESS_ENDED && process->pid == recorder->session.pid &&
        !recorder->target_ended) {
        recorder->target_ended = true;
        recorder->target_end_ns = process->end_ns;
        if (!starts_command(recorder))
            recorder->children.wait_status = process->wait_status;
    }
    sources_process(&recorder->sources, event, process);
}

static void keep_file(struct recorder *recorder)
{
    struct error err;

    if (!recorder->destination.kept && destination_keep(&recorder->destination, &err) < 0)
        recorder->session.options->say(SAY_WARNING, err.message);
    recorder->session.path = recorder->destination.path;
}

static void on_exec_result(void *context)
{
    struct recorder *recorder = context;

    loop_unwatch(&recorder->session.loop, recorder->launch.report_fd);
    recorder->result->exec_error = -launch_result(&recorder->launch);
    if (recorder->result->exec_error != 0) {
        restore_replaced_file(&recorder->destination);
        return;
    }
    keep_file(recorder);
    file_close(&recorder->destination.replaced_fd);
    sources_launched(&recorder->sources);
}

static int hold_command(struct recorder *recorder, struct error *err)
{
    struct session *session = &recorder->session;
    char **command = session->options->command;
    struct proc_status fork_status;
    struct buffer arguments = {0};

    int rc = launch_hold(&recorder->launch, &recorder->inheritance, command,
                         session->environment.entries.items, session->output_fds, err);
    if (rc < 0)
        return rc;
    session->pid = recorder->launch.pid;
    signals_follow(&recorder->signals, session->pid);
    if (procfs_status(tree_proc(session->tree), session->pid, &fork_status))
        recorder->children.launcher_bytes = known_or(fork_status.peak_rss_bytes, 0) + 2 * MIB;

    struct process *process = tree_add(
        session->tree, &(struct process_start){session->pid, NULL, clock_now_ns(), false, UNKNOWN});
    if (!process ||
        loop_watch(&session->loop, recorder->launch.report_fd, on_exec_result, recorder) < 0)
        return error_no_memory(err);
    /* In case it ends before any tier or sample can read its arguments. */
    for (char **argument = command; *argument; argument++)
        buffer_append(&arguments, *argument, strlen(*argument) + 1);
    tree_exec(session->tree, process,
              &(struct process_exec){text_base_name(command[0]), arguments.data, arguments.size,
                                     false, UNKNOWN});
    buffer_free(&arguments);
    return 0;
}

static void on_target_end(void *context)
{
    struct recorder *recorder = context;

    loop_unwatch(&recorder->session.loop, recorder->target_fd);
    recorder->ticker.next_ns = recorder->target_gone_ns = clock_now_ns();
}

/* A tier may report the end a moment after the pidfd did, which must not cost a whole interval. */
static void hurry_for_target(struct recorder *recorder)
{
    int64_t now_ns = clock_now_ns(), pause_ns = MAX(now_ns - recorder->target_gone_ns, NS_PER_MS);

    if (recorder->target_gone_ns != 0 && !recorder->target_ended)
        recorder->ticker.next_ns = MIN(recorder->ticker.next_ns, now_ns + pause_ns);
}

/* Without a pidfd its end is noticed at the next tick. */
static void watch_target(struct recorder *recorder UNUSED)
{
#if !defined(RUNCHART_POSIX) && defined(SYS_pidfd_open)
    if (recorder->session.pid > 0 && tree_proc_is_real(recorder->session.tree))
        recorder->target_fd = (int)syscall(SYS_pidfd_open, recorder->session.pid, 0);
#endif
    if (recorder->target_fd >= 0)
        loop_watch(&recorder->session.loop, recorder->target_fd, on_target_end, recorder);
}

/* Everything that can be refused, while the command has not begun. */
static int prepare(struct recorder *recorder, struct error *err)
{
    struct session *session = &recorder->session;
    struct children *children = &recorder->children;
    struct rank rank = rank_from_environment();

#ifdef RUNCHART_POSIX
    if (!starts_command(recorder))
        return error_set(err, -ENOTSUP,
                         "this build of runchart can only record a command that it starts");
#endif
    int rc = signals_open(&recorder->signals, session, err);
    if (rc == 0)
        rc = destination_open(&recorder->destination, session->options, &rank, err);
    if (rc == 0)
        rc = store_create(recorder->destination.fd, recorder->destination.path, STORE_LIVE,
                          &recorder->store, err);
    if (rc < 0)
        return rc;
    if (recorder->destination.spare)
        store_add_spare(recorder->store, fileno(recorder->destination.spare));
    if (destination_is_on_nfs(&recorder->destination))
        store_keep_synced(recorder->store);
    session->path = recorder->destination.path;
    session->out = store_writer(recorder->store);
    session->tree = tree_new(session);
    if (!session->tree || variables_inherit(&session->environment) < 0)
        return error_no_memory(err);
    tree_on_event(session->tree, on_process, recorder);
    describe_start(session, &rank);
    children_init(children, session);

    rc = sources_open(&recorder->sources, session, err);
    if (rc == 0 && starts_command(recorder))
        rc = hold_command(recorder, err);
    if (rc == 0)
        rc = capture_open(session, &children->tier, &children->tier_state, err);
    return rc == 0 ? sources_attach(&recorder->sources, err) : rc;
}

static void report_write_failure(struct recorder *recorder, const struct error *err)
{
    struct error said = *err;

    if (recorder->write_failed)
        return;
    recorder->write_failed = true;
    error_describe(&said, "%s; the recording ends here, and the command is not affected",
                   err->message);
    recorder->session.options->say(SAY_WARNING, said.message);
}

static void tick(struct recorder *recorder, int64_t stamp_ns)
{
    const struct children *children = &recorder->children;
    struct error err;

    /* At the first tick the sampler has yet to find what began while the tier was opening. */
    if (children->tier->drain && recorder->stamp_ns != 0)
        children->tier->drain(children->tier_state);
    if (recorder->stamp_ns != 0 &&
        ticker_was_held_up(&recorder->ticker, stamp_ns - recorder->stamp_ns))
        writer_gap(recorder->session.out,
                   &(struct gap){NO_ID, recorder->stamp_ns, stamp_ns, UNKNOWN,
                                 "the recorder was stopped or could not run, and took no samples"});
    recorder->stamp_ns = stamp_ns = MAX(stamp_ns, recorder->stamp_ns);
    sources_tick(&recorder->sources, stamp_ns);
    struct outcome outcome = describe_progress(&recorder->session, stamp_ns);
    writer_outcome(recorder->session.out, &outcome);
    recorder->progress_ns = stamp_ns;
    if (store_status(recorder->store, &err) < 0)
        report_write_failure(recorder, &err);
}

/* Between two ticks that are far apart. */
static void note_progress(struct recorder *recorder, int64_t now_ns)
{
    const struct children *children = &recorder->children;

    if (children->tier->drain)
        children->tier->drain(children->tier_state);
    struct outcome outcome = describe_progress(&recorder->session, now_ns);
    if (known(outcome.cpu_ns))
        outcome.cpu_ns += account_unread_cpu_ns(recorder->session.tree);
    writer_outcome(recorder->session.out, &outcome);
    recorder->progress_ns = now_ns;
}

static void begin(struct recorder *recorder)
{
    struct session *session = &recorder->session;
    struct process *command =
        starts_command(recorder) ? tree_find(session->tree, session->pid) : NULL;
    int ready_fd = (int)session->options->ready_fd;

    /* The command must not see the file change its name, so that is done first if it can run. */
    char *program = command ? file_find_program(session->options->command[0]) : NULL;
    if (program || !command)
        keep_file(recorder);
    free(program);
    describe_target(session);
    session->start_ns = clock_now_ns();
    tick(recorder, session->start_ns);
    if (command) {
        tree_release_command(session->tree, command);
        launch_release(&recorder->launch);
        launch_drop_inherited(ready_fd);
    } else {
        file_close(&recorder->destination.replaced_fd);
        watch_target(recorder);
    }
    session->wall_clock_ns = clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - session->start_ns);
    recorder->ticker = ticker_start(session->start_ns, session->options->interval_ns);
    if (ready_fd >= 0)
        dprintf(ready_fd, "\n%s", recorder->destination.kept ? session->path : "");
    file_close(&ready_fd);
}

bool record_await_path(int ready_fd, struct buffer *path)
{
    char bytes[PATH_MAX + 1];
    ssize_t size;

    while ((size = read(ready_fd, bytes, sizeof(bytes))) < 0 && errno == EINTR)
        continue;
    buffer_append(path, bytes + 1, (size_t)MAX(size - 1, 0));
    return size > 1 && !path->failed;
}

/* When the recording ends if nothing more happens; INT64_MAX while the run goes on. */
static int64_t end_due(const struct recorder *recorder)
{
    const struct session *session = &recorder->session;
    const struct record_options *options = session->options;
    bool ended =
        starts_command(recorder) ? known(recorder->children.wait_status) : recorder->target_ended;

    if (session->interrupted || (ended && tree_count(session->tree) == 0))
        return 0;
    if (ended && !options->wait_all)
        return starts_command(recorder) ? recorder->children.end_ns + LINGER_NS : 0;
    return options->duration_ns > 0 ? session->start_ns + options->duration_ns : INT64_MAX;
}

static void serve_children(struct recorder *recorder)
{
    struct signals *signals = &recorder->signals;

    signals->child_changed = !children_serve(&recorder->children, recorder->ticker.next_ns);
    if (known(recorder->children.wait_status))
        signals->command = 0;
}

static void run(struct recorder *recorder)
{
    struct ticker *ticker = &recorder->ticker;

    for (;;) {
        if (recorder->signals.child_changed)
            serve_children(recorder);
        int64_t now_ns = clock_now_ns(), wake_ns = signals_serve(&recorder->signals, now_ns);

        /* The last process that is known may have left others, which the next tick would find. */
        if (recorder->session.options->wait_all && now_ns >= end_due(recorder))
            ticker->next_ns = 0;
        if (now_ns >= ticker->next_ns) {
            int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
            tick(recorder, ticker_stamp(ticker, clock_now_ns()));
            ticker_advance(ticker, clock_now_ns(), clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
            hurry_for_target(recorder);
        } else if (now_ns >= recorder->progress_ns + PROGRESS_NS) {
            note_progress(recorder, now_ns);
        }
        if (now_ns >= end_due(recorder))
            return;
        wake_ns = MIN(MIN(wake_ns, ticker->next_ns), end_due(recorder));
        wake_ns = MIN(wake_ns, recorder->progress_ns + PROGRESS_NS);
        loop_wait(&recorder->session.loop, recorder->signals.child_changed ? 0 : wake_ns);
    }
}

static void close_tier(struct children *children)
{
    if (children->tier && children->tier->close)
        children->tier->close(children->tier_state);
    children->tier = NULL;
}

static void finish(struct recorder *recorder)
{
    struct session *session = &recorder->session;
    bool ends_with_command = starts_command(recorder) && !session->options->wait_all;

    if (recorder->launch.report_fd >= 0)
        on_exec_result(recorder);
    session->end_ns = ends_with_command ? MAX(recorder->children.end_ns, recorder->target_end_ns)
                                        : clock_now_ns();
    tick(recorder, session->end_ns);
    close_tier(&recorder->children);
    if (recorder->result->exec_error != 0)
        return;
    sources_stop(&recorder->sources);
    recorder->result->outcome = describe_end(session, &recorder->children, &recorder->ticker);
    writer_outcome(session->out, &recorder->result->outcome);
    recorder->result->lost_output = session->lost_output;
}

static void release(struct recorder *recorder, bool ran)
{
    struct session *session = &recorder->session;
    struct error err, cause;

    close_tier(&recorder->children);
    launch_abandon(&recorder->launch);
    sources_close(&recorder->sources);
    tree_free(session->tree);
    variables_free(&session->environment);
    file_close(&recorder->target_fd);
    int rc = store_close(recorder->store, &err);
    int restored = restore_recording(&recorder->destination, &cause);
    signals_close(&recorder->signals);
    loop_free(&session->loop);
    if (restored != 0)
        session->options->say(SAY_WARNING, cause.message);
    if (destination_close(&recorder->destination, rc < 0 ? NULL : &err) < 0)
        rc = -EIO;
    if (rc < 0 && ran)
        report_write_failure(recorder, &err);
    recorder->result->path = recorder->destination.path;
    recorder->result->readable = ran && rc == 0 && restored >= 0 && recorder->destination.regular;
}

int record_run(const struct record_options *options, struct record_result *result,
               struct error *err)
{
    struct recorder recorder = {
        .session = {.options = options,
                    .pid = options->target == RECORD_PID ? (pid_t)options->pid : 0,
                    .start_ns = clock_now_ns(),
                    .wall_clock_ns = UNKNOWN,
                    .end_ns = UNKNOWN,
                    .output_fds = {-1, -1}},
        .result = result,
        .launch = LAUNCH_NONE,
        .target_fd = -1,
    };

    *result = (struct record_result){.outcome = outcome_blank()};
    inheritance_save(&recorder.inheritance);
    int rc = prepare(&recorder, err);
    if (rc == 0) {
        begin(&recorder);
        run(&recorder);
        finish(&recorder);
    }
    if (result->exec_error)
        rc = error_set(err, -result->exec_error, "cannot run %s: %s", options->command[0],
                       strerror(result->exec_error));
    release(&recorder, rc == 0);
    return rc;
}

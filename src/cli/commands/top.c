#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/options/input.h"
#include "cli/terminal/present.h"
#include "record/command/signals.h"
#include "watch/display.h"
#include "watch/show.h"

#define END_PATIENCE_NS (5 * NS_PER_S)

struct top_settings {
    bool once;
    const char *pid, *output;
    struct input_settings input;
};

/* How the run is shown, and what came of that. */
struct showing {
    FILE *terminal; /* NULL for one frame */
    struct watcher watcher;
    int ending_signal;
};

extern const struct command top_command, record_command;

static int show(struct showing *showing, struct job *job, struct error *err)
{
    struct buffer text = {0};

    if (showing->terminal)
        return show_live(&showing->watcher, job, showing->terminal,
                         cli_wants_colour(showing->terminal), &showing->ending_signal, err);
    int rc = show_once(&showing->watcher, job, cli_width(stdout), &text, err);
    if (rc == 0)
        fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    return rc;
}

/* Returns whether all of it was printed. */
static bool print_log(const struct job *job)
{
    struct buffer log = {0};
    bool is_whole = job_append_log(job, &log);

    is_whole &= fwrite(buffer_text(&log), 1, log.size, stderr) == log.size;
    buffer_free(&log);
    return is_whole;
}

static int open_input(struct showing *showing, const struct input_settings *input, char *path)
{
    const struct watched_run *watched = &showing->watcher.watched;
    struct run *run = NULL;
    struct error err;

    if (!input->from && !input->to && !input->import.format && watcher_can_follow(path)) {
        if (watcher_follow(&showing->watcher, path, &err) < 0)
            return cli_fail("%s", err.message);
        if (history_has_begun(&watched->history) || watched->state == RUN_LIVE)
            return STATUS_OK;
        /* Cut off before it stated its span, which the usual reader then works out. */
        watcher_close(&showing->watcher);
    }
    int status = input_load(&top_command, input, &path, 1, &run);
    if (status == STATUS_OK && watcher_loaded(&showing->watcher, run, path, &err) < 0)
        return cli_fail("%s", err.message);
    return status;
}

static int show_input(struct showing *showing, const struct input_settings *input, char *path)
{
    int status = open_input(showing, input, path);
    struct error err;

    return status == STATUS_OK && show(showing, NULL, &err) < 0 ? cli_fail("%s", err.message)
                                                                : status;
}

static void say_that_it_goes_on(struct job *job)
{
    struct buffer path = {0};

    text_append_shell_word(&path, buffer_text(&job->path));
    cli_note("the command goes on, with its output in %s", buffer_text(&job->log_path));
    cli_note("`runchart top %s` shows it again, and `kill %d` ends it", buffer_text(&path),
             job->recorder.pid);
    buffer_free(&path);
}

/* Leaves the terminal as `runchart -- COMMAND` would have, and returns the same status. */
static int conclude(struct showing *showing, struct job *job)
{
    struct watcher *watcher = &showing->watcher;
    int wait_status = job->recorder.wait_status;

    if (print_log(job))
        job_remove_log(job);
    else
        cli_note("that was the end of the command's output; all of it is in %s",
                 buffer_text(&job->log_path));
    if (showing->terminal && watcher->follower && watcher_update(watcher, NULL) >= 0) {
        struct record_result result = {job->path.data, true,
                                       .outcome = watcher->watched.history.run->outcome};
        if (known(result.outcome.exit_code) || known(result.outcome.signal))
            present_recording(&result, NULL, false);
    }
    if (WIFSIGNALED(wait_status))
        showing->ending_signal = WTERMSIG(wait_status);
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : STATUS_OK;
}

/* A recorder that refuses says why in the job's log. */
static int show_started_job(struct showing *showing, struct job *job)
{
    struct error err;
    bool has_begun = job->path.size > 0;
    int rc = has_begun ? watcher_follow(&showing->watcher, buffer_text(&job->path), &err) : 0;

    if (has_begun && rc == 0)
        rc = show(showing, job, &err);
    if (!has_begun || rc < 0 || showing->watcher.watched.state == RUN_ENDED)
        helper_wait(&job->recorder, END_PATIENCE_NS);
    if (job->runs_command && job_has_ended(job))
        return conclude(showing, job);
    if (rc < 0)
        cli_fail("%s", err.message);
    if (job->runs_command)
        say_that_it_goes_on(job);
    else
        print_log(job);
    return has_begun && rc == 0 ? STATUS_OK : STATUS_BAD_INPUT;
}

static int show_job(struct showing *showing, const struct job_plan *plan)
{
    struct job job = JOB_NONE;
    struct error err;
    int status = job_start(&job, plan, &err) < 0 ? cli_fail("%s", err.message)
                                                 : show_started_job(showing, &job);

    job_close(&job);
    return status;
}

/* Cuts argv at its "--", and returns the command after that, or NULL. */
static char **take_command(int *argc, char **argv)
{
    for (int i = 1; i < *argc; i++) {
        if (strcmp(argv[i], "--") == 0) {
            *argc = i;
            return argv[i + 1] ? &argv[i + 1] : NULL;
        }
    }
    return NULL;
}

/* A command keeps a standard output that was redirected, so its view may go to standard error. */
static FILE *choose_terminal(bool has_command)
{
    return isatty(STDOUT_FILENO) ? stdout : has_command && isatty(STDERR_FILENO) ? stderr : NULL;
}

static int run_top(int argc, char **argv)
{
    struct top_settings settings = {0};
    struct showing showing = {0};
    struct error err;
    char **command = take_command(&argc, argv);
    int status, count = options_parse(&top_command, argc, argv, &settings, &status);

    if (count < 0)
        return status;
    if (count + (command != NULL) + (settings.pid != NULL) != 1)
        return cli_usage_error(&top_command,
                               "give one thing to watch: a FILE, or --pid, or a command after --");
    if (count == 1 ? settings.output != NULL : settings.input.from || settings.input.to)
        return cli_usage_error(&top_command, count == 1 ? "-o goes with --pid or a command"
                                                        : "--from and --to go with a FILE");
    showing.terminal = settings.once ? NULL : choose_terminal(command != NULL);
    if (showing.terminal && display_check(showing.terminal, &err) < 0)
        return cli_fail("%s", err.message);
    /* If it were ignored, the status of a child would be lost. */
    signal(SIGCHLD, SIG_DFL);
    status = count == 1
                 ? show_input(&showing, &settings.input, argv[0])
                 : show_job(&showing, &(struct job_plan){record_command.run, command, settings.pid,
                                                         settings.output, !showing.terminal});
    watcher_close(&showing.watcher);
    status = cli_finish_output(status);
    if (showing.ending_signal != 0)
        signals_die(showing.ending_signal);
    return status;
}

#define FIELD(name) offsetof(struct top_settings, name)

static const struct cli_option options[] = {
    {"once", 0, OPTION_FLAG, FIELD(once), NULL,
     "print one frame as plain text, as it does without a terminal"},
    {"pid", 0, OPTION_TEXT, FIELD(pid), "PID", "watch a running process and its descendants"},
    {"output", 'o', OPTION_TEXT, FIELD(output), "FILE",
     "keep the recording of --pid, or put a command's here (default: COMMAND.runchart)"},
    {.type = OPTION_GROUP, .offset = FIELD(input), .group = input_options},
    {0},
};

const struct command top_command = {
    .name = "top",
    .order = 15,
    .summary = "watch a run live: what each process waits for, and on whom",
    .usage = "[--once] FILE\n"
             "[--once] [-o FILE] --pid PID\n"
             "[--once] [-o FILE] -- COMMAND [ARG...]",
    .about = "Shows a run's processes with their CPU, memory and GPU, what each waits for, its\n"
             "Python line, the phase, recent history and the findings so far. FILE may still\n"
             "be being written. The arrow keys go back in time, and ? lists the other keys.\n"
             "\n"
             "Quitting never ends the job. A command's output goes to a log beside its\n"
             "recording. If it ends while it is watched, top prints that output and the\n"
             "summary, and exits as the command did.",
    .examples = "# watch a build\n"
                "runchart top -- make -j8\n"
                "# watch a recording that another terminal or machine is writing\n"
                "runchart top train.runchart\n"
                "# ask a CI job why it is stuck\n"
                "runchart top --once --pid 4321\n"
                "# the moment 90 s into a run\n"
                "runchart top --once make.runchart --to 90\n",
    .options = options,
    .run = run_top,
};

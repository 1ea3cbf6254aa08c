#include <string.h>

#include "base/clock.h"
#include "cli/options/command.h"
#include "cli/terminal/present.h"
#include "record/command/signals.h"
#include "record/destination.h"
#include "record/profile/profile.h"
#include "record/recorder.h"
#include "report/file.h"
#include "watch/status_line.h"

#define DEFAULT_INTERVAL_NS (100 * NS_PER_MS)
#define SHORTEST_INTERVAL_NS NS_PER_MS

enum {
    STATUS_LOST_OUTPUT = 1,
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128
};

struct settings {
    struct record_options record;
    const char *report;
    bool quiet, system, live;
};

extern const struct command record_command;

static void say_warnings(enum say_level level, const char *text)
{
    if (level == SAY_WARNING)
        present_message(level, text);
}

static const char *root_folder(const char *variable, const char *usual)
{
    const char *folder = getenv(variable);

    return folder && *folder ? folder : usual;
}

/* Returns what is wrong, or NULL. */
static const char *choose_target(struct settings *settings, int count, char **command)
{
    struct record_options *options = &settings->record;
    bool has_pid = known(options->pid);

    options->target = settings->system ? RECORD_SYSTEM : has_pid ? RECORD_PID : RECORD_COMMAND;
    options->command = command;
    if ((count > 0) + has_pid + settings->system != 1)
        return "give one thing to record: a command after --, or --pid, or --system";
    if (has_pid && (options->pid < 1 || options->pid > INT32_MAX))
        return "--pid needs the id of a process";
    if (count > 0 && known(options->duration_ns))
        return "--duration goes with --pid or --system; timeout(1) limits a command";
    if (count == 0 && options->phase_pattern)
        return "--phase-pattern needs a command, whose output it reads";
    if (options->interval_ns < SHORTEST_INTERVAL_NS)
        return "--interval must be at least 1ms";
    if (!options->profile && (options->profile_dir || options->profile_rate_hz))
        return "--profile-rate and --profile-dir go with --profile";
    options->duration_ns = known_or(options->duration_ns, 0);
    return NULL;
}

static int print_profilers(const struct record_options *options)
{
    struct buffer text = {0};

    profile_describe(options, &text);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    return cli_finish_output(STATUS_OK);
}

/* The report's name takes the same %h, %r and %p as the recording's. */
static int check_report(const struct settings *settings, char **path, struct error *err)
{
    struct rank rank = rank_from_environment();
    const char *output = settings->record.output;

    if (!settings->report)
        return 0;
    if (output && strcmp(output, settings->report) == 0)
        return error_set(err, -EINVAL, "-o and --report both name %s", output);
    int rc = destination_expand(settings->report, &rank, path, err);
    return rc < 0 ? rc : report_file_check(*path, err);
}

static int exit_as_command(const struct record_result *result)
{
    const struct outcome *outcome = &result->outcome;

    /* Alone, it would have got the error, and is taken to have failed of that. */
    if (result->lost_output && outcome->exit_code == 0)
        return STATUS_LOST_OUTPUT;
    if (!known(outcome->signal))
        return (int)known_or(outcome->exit_code, STATUS_OK);
    /* A shell stops a script after Ctrl-C only if its child really died of the signal. */
    signals_die((int)outcome->signal);
    return STATUS_SIGNAL_BASE + (int)outcome->signal;
}

static int record(struct settings *settings)
{
    struct status_line line = STATUS_LINE_NONE;
    struct record_result result = {0};
    char *report = NULL;
    struct error err;

    int rc = check_report(settings, &report, &err);
    if (rc == 0 && settings->live)
        rc = status_line_start(&line, &settings->record, &err);
    if (rc == 0)
        rc = record_run(&settings->record, &result, &err);
    status_line_stop(&line);
    if (rc == 0)
        present_recording(&result, report, settings->quiet);
    else
        cli_fail("%s", err.message);
    free(report);
    free(result.path);

    if (result.exec_error)
        return result.exec_error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
    if (rc < 0)
        return STATUS_CANNOT_RECORD;
    return settings->record.target == RECORD_COMMAND ? exit_as_command(&result) : STATUS_OK;
}

static int run_record(int argc, char **argv)
{
    struct settings settings = {.record = {.pid = UNKNOWN,
                                           .duration_ns = UNKNOWN,
                                           .interval_ns = DEFAULT_INTERVAL_NS,
                                           .capture = "auto",
                                           .python = "auto",
                                           .ready_fd = -1,
                                           .proc_root = root_folder("RUNCHART_PROC_ROOT", "/proc"),
                                           .sys_root = root_folder("RUNCHART_SYS_ROOT", "/sys")}};
    int status, count = options_parse(&record_command, argc, argv, &settings, &status);

    /* A status of 2 could be the command's own. */
    if (count < 0)
        return status == STATUS_OK ? STATUS_OK : STATUS_CANNOT_RECORD;
    settings.record.say = settings.quiet ? say_warnings : present_message;
    if (settings.record.profile && strcmp(settings.record.profile, "help") == 0)
        return print_profilers(&settings.record);
    const char *fault = choose_target(&settings, count, argv);
    if (fault) {
        cli_usage_error(&record_command, "%s", fault);
        return STATUS_CANNOT_RECORD;
    }
    return record(&settings);
}

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option options[] = {
    {"output", 'o', OPTION_TEXT, FIELD(record.output), "FILE",
     "write the recording here, replacing the file; %h is the host, %r the rank and %p the pid "
     "(default: COMMAND.runchart, or the next unused COMMAND-N.runchart)"},
    {"interval", 'i', OPTION_DURATION, FIELD(record.interval_ns), "TIME",
     "time between samples (default: 100ms)"},
    {"quiet", 'q', OPTION_FLAG, FIELD(quiet), NULL, "print no summary"},
    {"live", 0, OPTION_FLAG, FIELD(live), NULL, "keep a status line at the foot of the terminal"},
    {"report", 0, OPTION_TEXT, FIELD(report), "FILE",
     "also write a page or picture: .html, .svg, .png or .pdf"},
    {"capture", 0, OPTION_TEXT, FIELD(record.capture), "auto|bpf|ptrace|passive|poll",
     "how to follow processes (default: auto, which is bpf, passive or poll)"},
    {"wait-all", 0, OPTION_FLAG, FIELD(record.wait_all), NULL,
     "also wait for the processes that outlive the command"},
    {"phase-pattern", 0, OPTION_TEXT, FIELD(record.phase_pattern), "REGEX",
     "begin a phase at each line of output that matches; a bracketed group names it"},
    {"python", 0, OPTION_TEXT, FIELD(record.python), "auto|off",
     "sample the lines of every Python in the tree (default: auto)"},
    {"profile", 0, OPTION_OPTIONAL_TEXT, FIELD(record.profile), "NAME",
     "also sample call stacks; --profile=help lists the profilers"},
    {"profile-rate", 0, OPTION_INT, FIELD(record.profile_rate_hz), "HZ", "stack samples a second",
     .flags = OPTION_ABOVE_ZERO},
    {"profile-dir", 0, OPTION_TEXT, FIELD(record.profile_dir), "DIR",
     "keep an external profiler's own output here (default: beside the recording)"},
    {"pid", 0, OPTION_INT, FIELD(record.pid), "PID",
     "follow a running process and its descendants, instead of a command"},
    {"system", 0, OPTION_FLAG, FIELD(system), NULL, "record every process of the machine"},
    {"duration", 0, OPTION_DURATION, FIELD(record.duration_ns), "TIME",
     "with --pid or --system, stop after this long", .flags = OPTION_ABOVE_ZERO},
    {"keep-secrets", 0, OPTION_FLAG, FIELD(record.keep_secrets), NULL,
     "store arguments as they are, without masking what looks like a password or token"},
    /* For librunchart and `top`, which start a recorder of their own. */
    {"socket", 0, OPTION_TEXT, FIELD(record.socket_path), "FILE", NULL},
    {"ready-fd", 0, OPTION_INT, FIELD(record.ready_fd), "N", NULL},
    {0},
};

const struct command record_command = {
    .name = "record",
    .order = 10,
    .summary = "run a command and record where its time and memory go",
    .usage = "[OPTION...] -- COMMAND [ARG...]\n"
             "[OPTION...] (--pid PID | --system) [--duration TIME]",
    .about = "Runs the command as it would run alone, records every process, the host and the\n"
             "GPUs, and prints a summary on standard error. 'runchart -- COMMAND' is the same.\n"
             "\n"
             "The exit status is the command's; 125 if the recording could not start, and 126\n"
             "or 127 if the command could not be run.",
    .examples =
        "# record a build\n"
        "runchart -- make -j8\n"
        "# a training job, with a phase for each epoch and a page to look at\n"
        "runchart record --phase-pattern '^Epoch [0-9]+' --report run.html -- python train.py\n"
        "# which functions are hot\n"
        "runchart record --profile -- ./app\n"
        "# half a minute of a server that is already running\n"
        "runchart record --pid 4321 --duration 30s\n",
    .options = options,
    .takes_command = true,
    .run = run_record,
};

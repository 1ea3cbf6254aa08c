#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"
#include "cli/options/command.h"
#include "record/gpu/csv_log.h"

#define MIN_INTERVAL_NS NS_PER_MS
#define MAX_INTERVAL_NS (NS_PER_S * 3600 * 24 * 366)

struct settings {
    int64_t duration_ns;
};

static void say(const struct csv_log_options *log, const char *before, const char *after)
{
    FILE *out = file_is_same(log->path, "/dev/stdout") || !strcmp(log->path, "-") ? stderr : stdout;
    struct buffer path = {0};

    text_append_plain(&path, log->path);
    fprintf(out, "%s%s\n%s", before, buffer_text(&path), after);
    fflush(out);
    buffer_free(&path);
}

static void say_started(const struct csv_log_options *log)
{
    char details[96];

    snprintf(details, sizeof(details), "Interval: %gs\nPID: %d\n", clock_seconds(log->interval_ns),
             (int)getpid());
    say(log, "Output: ", details);
}

static void say_unreadable(const char *gpu, const char *problem)
{
    cli_warn("%s could not be read: %s", gpu, problem);
}

extern const struct command gpu_log_command;

static int run(int argc, char **argv)
{
    struct settings settings = {0};
    int status, count = options_parse(&gpu_log_command, argc, argv, &settings, &status);
    struct csv_log_options log = {NULL, NS_PER_S, settings.duration_ns, say_started,
                                  say_unreadable};
    bool started;
    char default_path[64];
    time_t now = time(NULL);
    struct tm parts;
    struct error err;

    if (count < 0)
        return status;
    if (count > 2)
        return cli_usage_error(&gpu_log_command, "unexpected argument '%s'", argv[2]);
    /* As in a script, an empty argument stands for the default. */
    if (count == 2 && argv[1][0] &&
        (!parse_duration(argv[1], &log.interval_ns) || log.interval_ns < MIN_INTERVAL_NS ||
         log.interval_ns > MAX_INTERVAL_NS))
        return cli_usage_error(&gpu_log_command,
                               "bad interval '%s': give seconds, at least 0.001, such as 1 or 0.5",
                               argv[1]);
    strftime(default_path, sizeof(default_path), "reports/gpu_stats_%Y%m%d_%H%M%S.csv",
             localtime_r(&now, &parts));
    log.path = count > 0 && argv[0][0] ? argv[0] : default_path;

    if (csv_log_run(&log, &started, &err) < 0)
        return cli_fail("%s", err.message);
    say(&log,
        started ? "GPU statistics saved to "
                : "Stopped before the first reading; nothing was written to ",
        "");
    return STATUS_OK;
}

static const struct cli_option options[] = {
    {"duration", 0, OPTION_DURATION, offsetof(struct settings, duration_ns), "TIME",
     "stop after this long", .flags = OPTION_ABOVE_ZERO},
    {0},
};

const struct command gpu_log_command = {
    .name = "gpu-log",
    .order = 110,
    .summary = "log every GPU to a CSV file, as an nvidia-smi loop would",
    .usage = "[OUTPUT [INTERVAL]]",
    .about = "Writes one row for each GPU at each tick, until it gets INT or TERM. OUTPUT is\n"
             "reports/gpu_stats_YYYYMMDD_HHMMSS.csv by default, and - is standard output.\n"
             "INTERVAL is in seconds, 1 by default. A missing reading is [N/A].",
    .examples = "# Log twice a second while a job runs\n"
                "runchart gpu-log gpu.csv 0.5 & python train.py; kill $!\n"
                "# Sum the log up\n"
                "runchart summary gpu.csv\n",
    .options = options,
    .run = run,
};

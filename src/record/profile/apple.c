/*
 * Apple's sample, xctrace and iprofiler. Each watches one process. An exec on macOS replaces the
 * task that a profiler holds, so they are attached just after the command's, at the first tick.
 */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "record/profile/external.h"

#define XCODE_REMEDY "it needs macOS with the whole of Xcode, chosen with xcode-select"
#define BUNDLE_SUFFIX ".dtps"

/* sample and iprofiler stop after ten seconds unless they are given a time. */
enum {
    LONG_TIME_S = 2000000,
    XCTRACE_INTERRUPTED = 54
};

/* Saving a trace takes long, and leaves the size of its folder as it was. */
#define SAVING_PATIENCE_NS (120 * NS_PER_S)

static int start_sample(struct profiling *profiling, int64_t now_ns, struct error *err)
{
    struct argument pid = external_number(profiling->session->pid, "");
    struct argument duration = external_number(LONG_TIME_S, "");
    struct argument interval_ms = external_number(MAX(1000 / profiling->rate_hz, 1), "");
    const char *argv[] = {profiling->program, pid.text, duration.text,     interval_ms.text,
                          "-mayDie",          "-file",  profiling->output, NULL};

    if (profiling->tool.is_open)
        return external_watch(profiling, now_ns, err);
    int rc = external_start(profiling, argv, err);
    profiling->tool.ready_text = "Sampling process";
    return rc;
}

/* They end by themselves with their target, and an interrupt could then cut the saving short. */
static int stop(struct profiling *profiling, struct error *err)
{
    struct tool *tool = &profiling->tool;

    if (!tool->is_open)
        return error_set(err, -ESRCH, "the command ended before it could attach");
    if (profiling->options->target == RECORD_COMMAND)
        tool_wait(tool, -1, NS_PER_S);
    if (tool->ready_ns)
        external_note_late_start(profiling, tool->ready_ns);
    return external_stop(profiling, err);
}

static int read_sample(struct profiling *profiling, struct error *err)
{
    struct external_format format = {macos_sample_read, false, profiling->session->pid};
    int rc = external_read_file(profiling, format, profiling->output, err);

    return rc < 0 && tool_has_failed(&profiling->tool) ? tool_explain(&profiling->tool, err) : rc;
}

const struct profiler sample_profiler = {
    .name = "sample",
    .summary = "macOS's sampler: one process, waiting threads too",
    .program = "sample",
    .remedy = "it comes with macOS",
    .suffix = ".sample.txt",
    .viewer = "open",
    .reaches = RECORD_PID,
    .usual_rate_hz = 1000,
    .patience_ns = 30 * NS_PER_S,
    .tick = start_sample,
    .stop = stop,
    .read = read_sample,
};

/* With only the command-line tools, xcrun is there and xctrace is not. */
static int probe_xctrace(struct profiling *profiling, struct error *err)
{
    struct error cause;

    if (profiling->options->profile_rate_hz)
        return error_set(err, -EINVAL, "its rate is fixed; leave out --profile-rate");
    if (tool_try((const char *[]){profiling->program, "xctrace", "version", NULL}, &cause) < 0)
        return error_set(err, -ENOENT, "%s; " XCODE_REMEDY, cause.message);
    return 0;
}

static int start_xctrace(struct profiling *profiling, int64_t now_ns, struct error *err)
{
    struct argument pid = external_number(profiling->session->pid, "");
    const char *argv[] = {profiling->program,
                          "xctrace",
                          "record",
                          "--template",
                          "Time Profiler",
                          "--output",
                          profiling->output,
                          "--no-prompt",
                          "--attach",
                          pid.text,
                          NULL};
    const struct helper *helper = &profiling->tool.helper;

    if (!profiling->tool.is_open) {
        int rc = external_start(profiling, argv, err);
        profiling->tool.ready_text = "Ctrl-C to stop";
        return rc;
    }
    int rc = external_watch(profiling, now_ns, err);
    return rc < 0 && WIFEXITED(helper->wait_status) &&
                   WEXITSTATUS(helper->wait_status) == XCTRACE_INTERRUPTED
               ? 0
               : rc;
}

static int check_bundle(struct profiling *profiling, struct error *err)
{
    return access(profiling->output, F_OK) == 0 ? 0 : tool_explain(&profiling->tool, err);
}

static int read_xctrace(struct profiling *profiling, struct error *err)
{
    static const char table[] =
        "/trace-toc/run[@number=\"1\"]/data/table[@schema=\"time-profile\"]";
    const char *argv[] = {profiling->program, "xctrace", "export", "--input",
                          profiling->output,  "--xpath", table,    NULL};
    struct external_format format = {xctrace_read, false, profiling->session->pid};
    int rc = check_bundle(profiling, err);

    return rc < 0 ? rc : external_read_printed(profiling, format, argv, err);
}

const struct profiler xctrace_profiler = {
    .name = "xctrace",
    .summary = "Instruments' Time Profiler; keeps a .trace",
    .program = "xcrun",
    .remedy = XCODE_REMEDY,
    .suffix = ".trace",
    .output = OUTPUT_BUNDLE,
    .viewer = "open",
    .reaches = RECORD_PID,
    .usual_rate_hz = 1000,
    .patience_ns = SAVING_PATIENCE_NS,
    .probe = probe_xctrace,
    .tick = start_xctrace,
    .stop = stop,
    .read = read_xctrace,
};

/* It takes a folder and a name, and adds the suffix itself. */
static int start_iprofiler(struct profiling *profiling, int64_t now_ns, struct error *err)
{
    if (profiling->tool.is_open)
        return external_watch(profiling, now_ns, err);
    struct argument pid = external_number(profiling->session->pid, "");
    struct argument duration = external_number(LONG_TIME_S, "s");
    struct argument interval = external_number(1000000 / profiling->rate_hz, "us");
    const char *name = text_base_name(profiling->output);
    char *folder = strndup(profiling->output, (size_t)(name - profiling->output));
    char *stem = strndup(name, strlen(name) - strlen(BUNDLE_SUFFIX));
    const char *argv[] = {profiling->program,
                          "-timeprofiler",
                          "-T",
                          duration.text,
                          "-I",
                          interval.text,
                          "-d",
                          folder,
                          "-o",
                          stem,
                          "-a",
                          pid.text,
                          NULL};
    int rc = folder && stem ? external_start(profiling, argv, err) : error_no_memory(err);

    free(folder);
    free(stem);
    return rc;
}

static int stop_iprofiler(struct profiling *profiling, struct error *err)
{
    int rc = stop(profiling, err);

    return rc < 0 ? rc : check_bundle(profiling, err);
}

const struct profiler iprofiler_profiler = {
    .name = "iprofiler",
    .summary = "the profiler of older Xcodes; its .dtps is kept, and not read",
    .program = "iprofiler",
    .remedy = "it came with older versions of Xcode, where xctrace has replaced it",
    .suffix = BUNDLE_SUFFIX,
    .output = OUTPUT_BUNDLE,
    .viewer = "open",
    .reaches = RECORD_PID,
    .usual_rate_hz = 1000,
    .patience_ns = SAVING_PATIENCE_NS,
    .tick = start_iprofiler,
    .stop = stop_iprofiler,
};

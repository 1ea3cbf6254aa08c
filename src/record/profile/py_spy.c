/*
 * py-spy. It loses the status of a command that it starts, so it is attached. It looks at each
 * process once, so it has to come after the interpreter.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#ifndef RUNCHART_POSIX
#include <sys/xattr.h>
#endif

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "record/profile/external.h"
#include "record/profile/kept_secrets.h"
#include "record/tree/tree.h"

enum {
    MOST_ATTEMPTS = 5
};

/* An interpreter that is embedded in another program has no name to tell it by. */
#define UNNAMED_INTERPRETER_NS (200 * NS_PER_MS)

struct spy {
    int attempts; /* since the last interpreter began */
    int64_t started_ns;
};

static int probe(struct profiling *profiling UNUSED, struct error *err UNUSED)
{
#ifndef RUNCHART_POSIX
    int64_t scope;

    if (geteuid() != 0 && file_read_int(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", &scope) &&
        scope > 0 && getxattr(profiling->program, "security.capability", NULL, 0) < 0)
        return error_set(err, -EPERM,
                         "kernel.yama.ptrace_scope keeps it from reading the command. Run as root, "
                         "set that to 0 with sysctl, or run `setcap cap_sys_ptrace+ep` on py-spy");
#endif
    return 0;
}

static int start(struct profiling *profiling, struct error *err)
{
    struct spy *spy = profiling->state;
    struct argument rate = external_number(profiling->rate_hz, "");
    struct argument pid = external_number(profiling->session->pid, "");
    /* Pausing the interpreter takes ptrace, which the recorder may be using. */
    const char *argv[] = {profiling->program, "record", "--format=raw", "--subprocesses",
                          "--nonblocking",    "--rate", rate.text,      "--output",
                          profiling->output,  "--pid",  pid.text,       NULL};
    int rc = external_start(profiling, argv, err);

    profiling->tool.ready_text = "Sampling process";
    spy->attempts++;
    spy->started_ns = clock_now_ns();
    return rc;
}

static int attach(struct profiling *profiling, struct error *err)
{
    return profiling->options->target == RECORD_PID ? start(profiling, err) : 0;
}

/* A script's process has the script's name, so the name of the running file is asked for too. */
static bool is_interpreter(const struct profiling *profiling, const struct process *process)
{
    char link[PATH_MAX], path[PATH_MAX] = "";

    snprintf(link, sizeof(link), "%s/%d/exe", profiling->options->proc_root, (int)process->pid);
    if (readlink(link, path, sizeof(path) - 1) > 0)
        return text_starts_with(text_base_name(path), "python");
    return process->invocation && text_starts_with(process->invocation->name, "python");
}

static int executed(struct profiling *profiling, struct process *process, struct error *err)
{
    struct spy *spy = profiling->state;
    bool is_starting = clock_now_ns() - spy->started_ns < UNNAMED_INTERPRETER_NS;

    if (profiling->tool.ready_ns || is_starting || !is_interpreter(profiling, process))
        return 0;
    spy->attempts = 0;
    return start(profiling, err);
}

static int tick(struct profiling *profiling, int64_t now_ns, struct error *err)
{
    const struct spy *spy = profiling->state;
    struct tool *tool = &profiling->tool;

    if (!tool->is_open)
        return now_ns - profiling->session->start_ns < UNNAMED_INTERPRETER_NS
                   ? 0
                   : start(profiling, err);
    if (tool->ready_ns)
        return external_watch(profiling, now_ns, err);
    /* An interpreter that is still starting looks like none. The last failure is told at the end.
     */
    return tool_has_failed(tool) && spy->attempts < MOST_ATTEMPTS ? start(profiling, err) : 0;
}

static int read_samples(struct profiling *profiling, struct error *err)
{
    struct tool *tool = &profiling->tool;

    if (!tool->ready_ns && tool->is_open && tool->messages.size > 0)
        return tool_explain(tool, err);
    if (!tool->ready_ns)
        return error_set(err, -ESRCH, "it found no Python interpreter before the command ended");
    external_note_late_start(profiling, tool->ready_ns);
    return external_read_file(profiling,
                              (struct external_format){folded_read, false, profiling->session->pid},
                              profiling->output, err);
}

const struct profiler py_spy_profiler = {
    .name = "py-spy",
    .summary = "Python functions instead of the interpreter's",
    .program = "py-spy",
    .remedy = "install py-spy with pip, conda or cargo",
    .suffix = ".py-spy.txt",
    .viewer = "flamegraph.pl",
    .reaches = RECORD_PID,
    .usual_rate_hz = 99,
    .patience_ns = 5 * NS_PER_S,
    .state_size = sizeof(struct spy),
    .probe = probe,
    .attach = attach,
    .tick = tick,
    .executed = executed,
    .stop = external_stop,
    .read = read_samples,
    .mask = kept_secrets_mask_stacks,
};

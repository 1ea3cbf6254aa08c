/* Linux's perf, attached to the held command so that the command's status stays its own. */
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "record/profile/external.h"
#include "record/profile/kept_secrets.h"
#include "record/tree/tree.h"

/*
 * -N and -B keep it from copying every program into ~/.debug. cpu-clock is one event even on hybrid
 * CPUs. Recent kernels refuse an ordinary user who asks for their calls, as perf does by default.
 */
#define RECORD_ARGUMENTS                                                                          \
    "record", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock", "-k", "monotonic", "--call-graph", \
        "dwarf", geteuid() == 0 ? "--no-user-callchains" : "--user-callchains"

#define START_PATIENCE_NS (20 * NS_PER_S)

static int add_remedy(int rc, struct error *err)
{
    struct error cause = *err;

    if (!strstr(cause.message, "Access to performance") && !strstr(cause.message, "ermission"))
        return rc;
    return error_set(err, rc,
                     "%s. Run as root, or lower kernel.perf_event_paranoid with sysctl; "
                     "--profile=builtin asks the kernel for less",
                     cause.message);
}

/* The kernel's settings do not tell whether perf will be let in, so it is tried. */
static int probe(struct profiling *profiling, struct error *err)
{
    const char *argv[] = {profiling->program, RECORD_ARGUMENTS, "-o", "/dev/null", "--",
                          profiling->program, "--version",      NULL};
    int rc = profiling->named ? 0 : tool_try(argv, err);

    return rc < 0 ? add_remedy(rc, err) : 0;
}

static void list_pids(const struct session *session, struct buffer *out)
{
    size_t count;
    struct process *const *processes = tree_processes(session->tree, &count);

    buffer_printf(out, "--pid=%d", (int)session->pid);
    for (size_t i = 0; i < count; i++)
        if (processes[i]->pid != session->pid)
            buffer_printf(out, ",%d", (int)processes[i]->pid);
}

/* It starts with its events off, and answers the order to turn them on once they are. */
static int start(struct profiling *profiling, int orders, int answers, struct error *err)
{
    struct buffer target = {0};
    struct argument rate = external_number(profiling->rate_hz, "");

    if (profiling->options->target == RECORD_SYSTEM)
        buffer_puts(&target, "--all-cpus");
    else
        list_pids(profiling->session, &target);
    const char *argv[] = {
        profiling->program, RECORD_ARGUMENTS,     "-F",         rate.text,          "-o",
        profiling->output,  buffer_text(&target), "--delay=-1", "--control=fd:3,4", NULL};
    struct tool_spec spec = {argv, &profiling->session->loop, 0, {orders, answers}};
    int rc = target.failed ? error_no_memory(err) : tool_start(&profiling->tool, &spec, err);

    buffer_free(&target);
    return rc;
}

/* Both ends of each pipe stay open while it runs: it gives up when its orders end. */
struct control {
    int orders[2], answers[2];
};

static int attach(struct profiling *profiling, struct error *err)
{
    static const char order[] = "enable\n";
    struct control *control = profiling->state;
    char answer[8];

    if (helper_pipe(control->orders) < 0 || helper_pipe(control->answers) < 0 ||
        fcntl(control->answers[0], F_SETFL, O_NONBLOCK) < 0 ||
        file_write_all(control->orders[1], order, strlen(order)) < 0)
        return error_system(err, "cannot make a pipe");
    int rc = start(profiling, control->orders[0], control->answers[1], err);

    if (rc == 0 && (!tool_wait(&profiling->tool, control->answers[0], START_PATIENCE_NS) ||
                    read(control->answers[0], answer, sizeof(answer)) <= 0))
        rc = add_remedy(tool_explain(&profiling->tool, err), err);
    return rc;
}

static int read_samples(struct profiling *profiling, struct error *err)
{
    const char *argv[] = {profiling->program,
                          "script",
                          "-i",
                          profiling->output,
                          "--fields=comm,pid,tid,time,period,event,ip,sym,dso",
                          "--ns",
                          "--no-inline",
                          "--show-lost-events",
                          NULL};

    return external_read_printed(
        profiling, (struct external_format){perf_script_read, true, UNKNOWN}, argv, err);
}

static void close_pipes(struct profiling *profiling)
{
    struct control *control = profiling->state;

    for (int end = 0; end < 2; end++) {
        if (control->orders[end] > 0)
            close(control->orders[end]);
        if (control->answers[end] > 0)
            close(control->answers[end]);
    }
}

const struct profiler perf_profiler = {
    .name = "perf",
    .summary = "Linux's perf, with DWARF call graphs; keeps a perf.data",
    .program = "perf",
    .remedy = "install linux-perf (Debian), linux-tools-generic (Ubuntu) or perf",
    .suffix = ".perf.data",
    .viewer = "perf report -i",
    .reaches = RECORD_SYSTEM,
    .usual_rate_hz = 99,
    .patience_ns = 5 * NS_PER_S,
    .state_size = sizeof(struct control),
    .probe = probe,
    .attach = attach,
    .tick = external_watch,
    .stop = external_stop,
    .read = read_samples,
    .mask = kept_secrets_mask_memory,
    .close = close_pipes,
};

#include "record/profile/tool.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "record/os/variables.h"

enum {
    KEPT_BYTES = 16384,
    QUOTED_BYTES = 240,
    POLL_MS = 5
};

#define TRIAL_NS (20 * NS_PER_S)

static void stop_listening(struct tool *tool)
{
    if (!tool->is_listening)
        return;
    if (tool->loop)
        loop_unwatch(tool->loop, tool->message_fd);
    close(tool->message_fd);
    tool->is_listening = false;
}

static void take_messages(void *context)
{
    struct tool *tool = context;
    char block[KEPT_BYTES];
    ssize_t size = tool->is_listening ? read(tool->message_fd, block, sizeof(block)) : -1;

    if (size == 0)
        stop_listening(tool);
    if (size <= 0 || tool->messages.size >= KEPT_BYTES)
        return;
    buffer_append(&tool->messages, block, (size_t)size);
    if (tool->ready_text && !tool->ready_ns &&
        strstr(buffer_text(&tool->messages), tool->ready_text))
        tool->ready_ns = clock_now_ns();
}

#ifdef RUNCHART_POSIX
/* Its standard input ends when the recorder does. */
static int kill_after_recorder(void *context)
{
    const struct tool *tool = context;
    char byte;

    return read(STDIN_FILENO, &byte, 1) == 0 && kill(-tool->helper.pid, SIGKILL) < 0;
}

static int start_undertaker(struct tool *tool, struct error *err)
{
    int ends[2];

    if (helper_pipe(ends) < 0)
        return error_system(err, "cannot make a pipe");
    struct helper_spec spec = {.main = kill_after_recorder,
                               .context = tool,
                               .fds = {ends[0]},
                               .fd_count = 1,
                               .outlives = true};
    int rc = helper_start(&tool->undertaker, &spec, err);

    close(ends[0]);
    tool->lifeline_fd = ends[1];
    return rc;
}
#endif

static void dismiss_undertaker(struct tool *tool)
{
    helper_stop(&tool->undertaker, 0, 0);
    file_close(&tool->lifeline_fd);
}

static int spawn(struct tool *tool, const struct tool_spec *spec, int message_fd, struct error *err)
{
    struct variables environment = {0};
    struct helper_spec helper = {
        .argv = (char *const *)spec->argv,
        .fds = {-1, spec->output_fd ? spec->output_fd : message_fd, message_fd, spec->extra_fds[0],
                spec->extra_fds[1]},
        .fd_count = spec->extra_fds[0] ? 5 : 3,
    };
    int rc;

    /* With this set, perf would fetch debug files from the network. */
    if (variables_inherit(&environment) < 0 ||
        variables_set(&environment, "DEBUGINFOD_URLS", "") < 0) {
        rc = error_no_memory(err);
    } else {
        helper.envp = environment.entries.items;
        rc = helper_start(&tool->helper, &helper, err);
    }
    variables_free(&environment);
#ifdef RUNCHART_POSIX
    if (rc == 0)
        rc = start_undertaker(tool, err);
#endif
    return rc;
}

int tool_start(struct tool *tool, const struct tool_spec *spec, struct error *err)
{
    int ends[2];

    tool_close(tool);
    if (helper_pipe(ends) < 0)
        return error_system(err, "cannot start %s", spec->argv[0]);
    *tool = (struct tool){.name = text_base_name(spec->argv[0]),
                          .loop = spec->loop,
                          .lifeline_fd = -1,
                          .is_open = true,
                          .is_listening = true,
                          .message_fd = ends[0]};
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    int rc = spawn(tool, spec, ends[1], err);

    close(ends[1]);
    if (rc == 0 && spec->loop && loop_watch(spec->loop, ends[0], take_messages, tool) < 0)
        rc = error_no_memory(err);
    if (rc < 0)
        tool_close(tool);
    return rc;
}

bool tool_wait(struct tool *tool, int fd, int64_t timeout_ns)
{
    int64_t deadline_ns = clock_now_ns() + timeout_ns;

    for (int pause_ms = 0;; pause_ms = tool->is_listening ? POLL_MS : 1) {
        struct pollfd fds[] = {{fd, POLLIN, 0},
                               {tool->is_listening ? tool->message_fd : -1, POLLIN, 0}};
        poll(fds, COUNT_OF(fds), pause_ms);
        bool done = fds[0].revents || helper_wait(&tool->helper, 0);
        take_messages(tool);
        /* From now on its pid may be another process's. */
        if (tool->helper.exited)
            dismiss_undertaker(tool);
        if (done || clock_now_ns() >= deadline_ns)
            return done;
    }
}

bool tool_has_failed(struct tool *tool)
{
    return tool->is_open && tool_wait(tool, -1, 0) && tool->helper.wait_status != 0;
}

/* The start of its messages on one line, leaving out py-spy's greetings and Rust's backtrace. */
static void quote_messages(struct tool *tool, struct buffer *out)
{
    const char *text = buffer_text(&tool->messages), *error = strstr(text, "Error:");
    const char *start = error ? error + strlen("Error:") : text;
    const char *end = strstr(start, "Stack backtrace");
    bool after_blank = true;

    for (const char *at = start; *at && at != end && out->size < QUOTED_BYTES; at++) {
        if (*at == '\n' && at > start && at[-1] == '.')
            break;
        if (!isspace((unsigned char)*at)) {
            if (after_blank)
                buffer_puts(out, out->size ? " " : ": ");
            buffer_putc(out, *at);
        }
        after_blank = isspace((unsigned char)*at);
    }
    if (out->size > 0 && out->data[out->size - 1] == '.')
        out->size--;
}

int tool_explain(struct tool *tool, struct error *err)
{
    struct buffer said = {0};
    bool ended = tool_wait(tool, -1, 200 * NS_PER_MS);
    int status = tool->helper.wait_status;

    quote_messages(tool, &said);
    if (!ended)
        error_describe(err, "%s does not answer%s", tool->name, buffer_text(&said));
    else if (WIFSIGNALED(status))
        error_describe(err, "%s was killed by signal %d%s", tool->name, WTERMSIG(status),
                       buffer_text(&said));
    else
        error_describe(err, "%s exited with status %d%s", tool->name, WEXITSTATUS(status),
                       buffer_text(&said));
    buffer_free(&said);
    return -EIO;
}

static off_t size_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_size : -1;
}

int tool_finish(struct tool *tool, const char *output, int64_t patience_ns, struct error *err)
{
    if (!tool->is_open || tool_wait(tool, -1, 0))
        return 0;
    kill(tool->helper.pid, SIGINT);
    for (off_t size = size_of(output); !tool_wait(tool, -1, patience_ns); size = size_of(output)) {
        if (size_of(output) <= size) {
            helper_stop(&tool->helper, 0, 0);
            return error_set(err, -ETIMEDOUT, "%s did not stop within %s, and was killed",
                             tool->name, units_duration(patience_ns).text);
        }
    }
    return 0;
}

int tool_try(const char *const *argv, struct error *err)
{
    struct tool tool = {0};
    int rc = tool_start(&tool, &(struct tool_spec){.argv = argv}, err);

    if (rc == 0 && (!tool_wait(&tool, -1, TRIAL_NS) || tool_has_failed(&tool)))
        rc = tool_explain(&tool, err);
    tool_close(&tool);
    return rc;
}

void tool_close(struct tool *tool)
{
    if (!tool->is_open)
        return;
    dismiss_undertaker(tool);
    helper_stop(&tool->helper, 0, 0);
    stop_listening(tool);
    buffer_free(&tool->messages);
    *tool = (struct tool){0};
}

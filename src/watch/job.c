#include "watch/job.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/temporary.h"
#include "base/text.h"
#include "record/recorder.h"

#define STOP_PATIENCE_NS (10 * NS_PER_S)

enum {
    READY_FD = 3,
    LAST_LINE_BYTES = 1024,
    PRINTED_LOG_BYTES = 16 * 1024,
};

struct launch_plan {
    const struct job_plan *plan;
    const char *output;
};

static int run_recorder(void *context)
{
    const struct launch_plan *launch = context;
    const struct job_plan *plan = launch->plan;
    const char *options[] = {"record", "-q", "--ready-fd=3", "-o", launch->output};
    ARRAY(const char *) words = {0};
    bool ok = true;

    fcntl(READY_FD, F_SETFD, FD_CLOEXEC);
    for (size_t i = 0; i < COUNT_OF(options) - (launch->output ? 0 : 2); i++)
        ok = ok && ARRAY_PUSH(&words, options[i]);
    ok = ok && ARRAY_PUSH(&words, plan->command ? "--" : "--pid");
    for (char **word = plan->command; word && *word; word++)
        ok = ok && ARRAY_PUSH(&words, *word);
    ok = ok && (plan->command || ARRAY_PUSH(&words, plan->pid)) && ARRAY_PUSH(&words, NULL);

    int status = ok ? plan->record((int)words.count - 1, (char **)words.items) : 1;
    ARRAY_FREE(&words);
    return status;
}

/* A command's is beside the recording, whose name it gets once that is known. */
static int open_log(struct job *job, const char *output, struct error *err)
{
    const char *temporary = getenv("TMPDIR");
    struct buffer *path = &job->log_path;

    if (!job->runs_command)
        buffer_printf(path, "%s/", temporary && *temporary ? temporary : "/tmp");
    else if (output)
        buffer_append(path, output, (size_t)(text_base_name(output) - output));
    buffer_puts(path, "runchart-top-XXXXXX");
    buffer_text(path);
    if (path->failed)
        return error_no_memory(err);
    if ((job->log = mkstemp(path->data)) < 0) {
        int rc =
            error_system(err, "cannot write %s", job->runs_command && output ? output : path->data);
        buffer_clear(path);
        return rc;
    }
    fcntl(job->log, F_SETFD, FD_CLOEXEC);
    fcntl(job->log, F_SETFL, O_APPEND);
    return 0;
}

static void name_log(struct job *job)
{
    struct buffer name = {0};

    buffer_printf(&name, "%s.log", buffer_text(&job->path));
    if (!name.failed && rename(buffer_text(&job->log_path), buffer_text(&name)) == 0) {
        buffer_free(&job->log_path);
        job->log_path = name;
    } else {
        buffer_free(&name);
    }
}

/* As with nohup, only a stream that is the terminal is led elsewhere. */
static struct helper_spec recorder_spec(const struct job *job, const struct job_plan *plan)
{
    struct helper_spec spec = {
        .main = run_recorder, .fds = {-1, job->log, job->log}, .fd_count = 4};

    spec.outlives = job->runs_command;
    for (int fd = STDIN_FILENO; job->runs_command && fd <= STDERR_FILENO; fd++)
        if (!isatty(fd) && (fd == STDIN_FILENO || !plan->takes_stdout))
            spec.fds[fd] = fd;
    return spec;
}

static int start_recorder(struct job *job, const struct job_plan *plan, const char *output,
                          struct error *err)
{
    struct launch_plan launch = {plan, output};
    struct helper_spec spec = recorder_spec(job, plan);
    int ready[2];

    if (helper_pipe(ready) < 0)
        return error_system(err, "cannot start the recorder");
    spec.context = &launch;
    spec.fds[READY_FD] = ready[1];
    int rc = helper_start(&job->recorder, &spec, err);

    close(ready[1]);
    if (rc == 0 && !record_await_path(ready[0], &job->path))
        buffer_clear(&job->path);
    close(ready[0]);
    return rc;
}

int job_start(struct job *job, const struct job_plan *plan, struct error *err)
{
    struct buffer temporary = {0};
    struct stat about;

    if (plan->output && stat(plan->output, &about) == 0 && !S_ISREG(about.st_mode))
        return error_set(err, -EINVAL, "%s is not a plain file, which top could read back",
                         plan->output);
    job->runs_command = plan->command != NULL;
    job->is_temporary = !plan->command && !plan->output;
    int rc = open_log(job, plan->output, err);

    /* With %p, the name is also accepted where a launcher has started several ranks. */
    buffer_printf(&temporary, "%s-%%p.runchart", buffer_text(&job->log_path));
    if (rc == 0)
        rc = start_recorder(job, plan, job->is_temporary ? buffer_text(&temporary) : plan->output,
                            err);
    buffer_free(&temporary);
    if (rc < 0 || !job->runs_command)
        job_remove_log(job);
    if (job->path.size > 0 && job->runs_command)
        name_log(job);
    if (job->path.size > 0 && job->is_temporary)
        temporary_remember(buffer_text(&job->path));
    return rc;
}

bool job_has_ended(struct job *job)
{
    return helper_wait(&job->recorder, 0);
}

/* Returns how many bytes it read. */
static size_t read_end(const struct job *job, char *bytes, size_t capacity, bool *is_whole)
{
    struct stat about;
    off_t offset = fstat(job->log, &about) == 0 ? MAX(about.st_size - (off_t)capacity, 0) : 0;
    ssize_t size = pread(job->log, bytes, capacity, offset);

    *is_whole = offset == 0 && size >= 0;
    return (size_t)MAX(size, 0);
}

static bool ends_line(char byte)
{
    return byte == '\n' || byte == '\r' || byte == '\0';
}

void job_read_last_line(const struct job *job, struct buffer *line)
{
    char bytes[LAST_LINE_BYTES];
    bool is_whole;
    size_t end = read_end(job, bytes, sizeof(bytes), &is_whole), start;

    while (end > 0 && ends_line(bytes[end - 1]))
        end--;
    for (start = end; start > 0 && !ends_line(bytes[start - 1]);)
        start--;
    buffer_clear(line);
    buffer_append(line, bytes + start, end - start);
    buffer_text(line);
}

bool job_append_log(const struct job *job, struct buffer *out)
{
    char bytes[PRINTED_LOG_BYTES];
    bool is_whole;
    size_t size = read_end(job, bytes, sizeof(bytes), &is_whole);
    const char *first_end = is_whole ? NULL : memchr(bytes, '\n', size);
    size_t start = first_end ? (size_t)(first_end - bytes) + 1 : 0;

    buffer_append(out, bytes + start, size - start);
    return is_whole && !out->failed;
}

void job_remove_log(struct job *job)
{
    if (job->log_path.size > 0)
        unlink(buffer_text(&job->log_path));
    buffer_clear(&job->log_path);
}

void job_close(struct job *job)
{
    if (job->runs_command)
        helper_release(&job->recorder);
    else
        helper_stop(&job->recorder, SIGTERM, STOP_PATIENCE_NS);
    if (job->path.size > 0 && job->is_temporary) {
        unlink(job->path.data);
        temporary_forget(job->path.data);
    }
    file_close(&job->log);
    buffer_free(&job->path);
    buffer_free(&job->log_path);
}

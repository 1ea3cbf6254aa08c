#include "record/profile/external.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"

/* Reading symbols can keep a converter silent for long. */
#define CONVERTER_PATIENCE_NS (120 * NS_PER_S)

struct argument external_number(int64_t number, const char *unit)
{
    struct argument argument;

    snprintf(argument.text, sizeof(argument.text), "%" PRId64 "%s", number, unit);
    return argument;
}

int external_start(struct profiling *profiling, const char *const *argv, struct error *err)
{
    return tool_start(&profiling->tool,
                      &(struct tool_spec){.argv = argv, .loop = &profiling->session->loop}, err);
}

int external_watch(struct profiling *profiling, int64_t now_ns UNUSED, struct error *err)
{
    return tool_has_failed(&profiling->tool) ? tool_explain(&profiling->tool, err) : 0;
}

int external_stop(struct profiling *profiling, struct error *err)
{
    return tool_finish(&profiling->tool, profiling->output, profiling->profiler->patience_ns, err);
}

void external_note_late_start(struct profiling *profiling, int64_t began_ns)
{
    struct session *session = profiling->session;
    int64_t missed_ns = CLAMP(began_ns, session->start_ns, session->end_ns) - session->start_ns;

    session_warn(session, "%s attaches to a running program, so the first %s were not sampled.",
                 profiling->profiler->name, units_duration(missed_ns).text);
}

struct reading {
    struct profiling *profiling;
    struct external_format format;
    int fd;
    struct tool converter;
};

static void place(void *context, int64_t pid, struct stack_sample *sample)
{
    struct reading *reading = context;
    struct profiling *profiling = reading->profiling;
    struct owner owner;

    if (!reading->format.on_our_clock)
        sample->time_ns = UNKNOWN;
    if (owners_find(&profiling->owners, profiling->session->tree,
                    known_or(pid, reading->format.pid), sample->time_ns, &owner)) {
        sample->task = owner.task;
        sample->program = owner.program ? owner.program : sample->program;
    }
    profiling->sample_count = known_sum(profiling->sample_count, sample->count);
}

static ssize_t read_bytes(void *context, void *bytes, size_t size, struct error *err)
{
    struct reading *reading = context;
    ssize_t count;

    if (reading->converter.is_open &&
        !tool_wait(&reading->converter, reading->fd, CONVERTER_PATIENCE_NS))
        return tool_explain(&reading->converter, err);
    do {
        count = read(reading->fd, bytes, size);
    } while (count < 0 && errno == EINTR);
    /* The converter has exited, and something that it left behind holds the pipe. */
    if (count < 0 && errno == EAGAIN)
        return 0;
    return count < 0 ? error_system(err, "cannot read it") : count;
}

static int read_all(struct reading *reading, const char *name, struct error *err)
{
    return profile_read_into(reading->format.reader, (struct byte_source){read_bytes, reading},
                             name, &(struct profile_origin){place, reading},
                             reading->profiling->session->out, err);
}

int external_read_file(struct profiling *profiling, struct external_format format, const char *path,
                       struct error *err)
{
    struct reading reading = {profiling, format, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};

    if (reading.fd < 0)
        return error_system(err, "cannot open %s", path);
    int rc = read_all(&reading, path, err);
    close(reading.fd);
    return rc;
}

int external_read_printed(struct profiling *profiling, struct external_format format,
                          const char *const *argv, struct error *err)
{
    int ends[2];

    if (helper_pipe(ends) < 0)
        return error_system(err, "cannot start %s", argv[0]);
    struct reading reading = {profiling, format, ends[0]};
    int rc = tool_start(&reading.converter, &(struct tool_spec){argv, NULL, ends[1]}, err);

    close(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    if (rc == 0)
        rc = read_all(&reading, profiling->output, err);
    if (reading.converter.is_open && tool_wait(&reading.converter, -1, NS_PER_S) &&
        tool_has_failed(&reading.converter))
        rc = tool_explain(&reading.converter, err);
    tool_close(&reading.converter);
    close(ends[0]);
    return rc;
}

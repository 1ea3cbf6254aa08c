/* The files without timed blocks: the header, accounting, forks, commands and the kernel's log. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "base/text.h"
#include "import/formats/bootchart/capture.h"
#include "import/text/numbers.h"

/* "Boot chart for HOST (DATE)" */
static void name_host(struct run *run, const char *title)
{
    static const char prefix[] = "Boot chart for ";

    if (text_starts_with(title, prefix))
        blocks_host(run, title + strlen(prefix), strcspn(title + strlen(prefix), " ("));
}

static void write_header_fact(struct run *run, const char *key, const char *value)
{
    static const struct {
        const char *key, *fact;
        bool about_host;
    } facts[] = {
        {"title", FACT_TITLE, false},
        {"version", "collector_version", false},
        {"profile.process", "profiled_process", false},
        {"system.uname", FACT_KERNEL, true},
        {"system.release", FACT_OS, true},
        {"system.cpu", FACT_CPU_MODEL, true},
        {"system.kernel.options", "kernel_options", true},
    };

    if (strcasecmp(key, "title") == 0)
        name_host(run, value);
    if (text_starts_with(value, "model name") && strchr(value, ':'))
        value = strchr(value, ':') + 1;
    value += strspn(value, " \t");
    for (size_t i = 0; *value && i < COUNT_OF(facts); i++)
        if (strcasecmp(key, facts[i].key) == 0)
            writer_fact(&run->writer, facts[i].about_host ? blocks_host(run, NULL, 0) : NO_ID,
                        facts[i].fact, "%s", value);
}

int boot_read_header(struct boot_capture *capture UNUSED, struct input *in, struct run *run,
                     struct error *err)
{
    struct line_reader lines = lines_of(in);

    /* A line without "=" continues a value. In practice it repeats the CPU's name for each core. */
    while (lines_next(&lines, err)) {
        char *value = strchr(lines.text, '=');
        if (!value)
            continue;
        *value++ = '\0';
        lines.text[strcspn(lines.text, " \t")] = '\0';
        write_header_fact(run, lines.text, value + strspn(value, " \t"));
    }
    return lines_close(&lines);
}

enum {
    PACCT_RECORD_BYTES = 64,
    PACCT_VERSION_AT = 1,
    PACCT_STATUS_AT = 4,
    PACCT_PID_AT = 16,
    PACCT_PARENT_AT = 20,
    PACCT_BIG_ENDIAN = 0x80, /* in the version */
};

static uint32_t pacct_field(const uint8_t *record, size_t offset)
{
    bool big_endian = record[PACCT_VERSION_AT] & PACCT_BIG_ENDIAN;
    uint32_t value = 0;

    for (size_t i = 0; i < 4; i++)
        value = value << 8 | record[offset + (big_endian ? i : 3 - i)];
    return value;
}

int boot_read_pacct(struct boot_capture *capture, struct input *in, struct run *run UNUSED,
                    struct error *err)
{
    uint8_t record[PACCT_RECORD_BYTES];
    ssize_t size;

    while ((size = input_read(in, record, sizeof(record), err)) == sizeof(record)) {
        if ((record[PACCT_VERSION_AT] & ~PACCT_BIG_ENDIAN) != 3)
            return error_set(err, -EINVAL,
                             "offset %" PRId64 ": expected a version 3 accounting record",
                             in->offset - size);
        uint32_t pid = pacct_field(record, PACCT_PID_AT);
        /* With two exits of one pid, neither status can be placed. */
        uint64_t status = map_find(&capture->wait_statuses, pid)
                              ? UINT64_MAX
                              : pacct_field(record, PACCT_STATUS_AT);
        if (!map_put(&capture->exit_parents, pid, pacct_field(record, PACCT_PARENT_AT)) ||
            !map_put(&capture->wait_statuses, pid, status))
            return error_no_memory(err);
        capture->exit_count++;
        if (job_count(in->job, 1, err) < 0)
            return -EFBIG;
    }
    if (size > 0)
        input_mark_cut(in);
    return (int)MIN(size, 0);
}

int boot_read_paternity(struct boot_capture *capture, struct input *in, struct run *run UNUSED,
                        struct error *err)
{
    struct line_reader lines = lines_of(in);

    while (lines_next(&lines, err)) {
        const char *text = lines.text;
        int64_t pids[2];

        if (lines.length == 0)
            continue;
        if (scan_ints(&text, pids, 2) != 2 || *text)
            lines_skip(&lines, "a child's pid and its parent's");
        else if (!map_put(&capture->fork_parents, (uint64_t)pids[0], (uint64_t)pids[1]))
            lines.status = error_no_memory(err);
        else
            lines.status = job_count(in->job, 1, err);
    }
    return lines_close(&lines);
}

static int add_command(struct boot_capture *capture, int64_t pid, const struct line_reader *lines,
                       struct error *err)
{
    size_t size = lines->length - 1;
    struct boot_command command = {pool_add(&capture->texts, lines->text + 1, size),
                                   (uint32_t)size + (lines->text[size] != '\0')};

    if (!command.argv || !ARRAY_PUSH(&capture->commands, command) ||
        !map_put(&capture->command_by_pid, (uint64_t)pid, capture->commands.count - 1))
        return error_no_memory(err);
    return job_count(lines->in->job, 1, err);
}

/* A pid, then ":" and the program, then ":" and its arguments. Each replaces the one before. */
int boot_read_cmdline(struct boot_capture *capture, struct input *in, struct run *run UNUSED,
                      struct error *err)
{
    struct line_reader lines = lines_of(in);
    int64_t pid = UNKNOWN;

    while (lines_next(&lines, err)) {
        if (lines.length == 0 || parse_int(lines.text, &pid))
            continue;
        if (lines.text[0] != ':' || !known(pid))
            lines_skip(&lines, "a pid, or a colon and a command");
        else if (lines.length > 1)
            lines.status = add_command(capture, pid, &lines, err);
    }
    return lines_close(&lines);
}

struct kernel_log {
    struct run *run;
    int64_t origin_ns, booted_ns;
    uint32_t track;
    struct pool names;
    struct map start_by_name;
};

/* "[    1.234567] ", anywhere in the text. Returns what follows it, or NULL. */
static const char *next_message(const char *text, int64_t *time_ns)
{
    while ((text = strchr(text, '['))) {
        text += 1 + strspn(text + 1, " ");
        size_t size = strspn(text, "0123456789.");
        if (text[size] == ']' && memchr(text, '.', size) &&
            number_parse_fixed(text, size, 9, time_ns))
            return text + size + 1 + (text[size + 1] == ' ');
    }
    return NULL;
}

static void read_initcall(struct kernel_log *log, const char *message, int64_t time_ns)
{
    bool begins = text_starts_with(message, "calling ");
    struct run_writer *out = &log->run->writer;

    scan_skip_words(&message, 1);
    message += strspn(message, " ");
    const char *name = pool_add(&log->names, message, strcspn(message, "+ "));
    const uint64_t *start = map_find(&log->start_by_name, map_pointer_key(name));
    if (!name ||
        (begins && !map_put(&log->start_by_name, map_pointer_key(name), (uint64_t)time_ns)))
        out->out_of_memory = true;
    if (begins || !start)
        return;
    if (log->track == NO_ID)
        log->track =
            writer_track(out, TRACK_THREAD, blocks_host(log->run, NULL, 0), "kernel", UNKNOWN);

    struct task task = task_blank(TASK_SPAN);
    task.name = name;
    task.category = "initcall";
    task.track = log->track;
    task.start_ns = (int64_t)*start;
    task.end_ns = time_ns;
    task.flags = TASK_FINISHED;
    writer_add_task(out, &task);
    map_remove(&log->start_by_name, map_pointer_key(name));
}

static void read_kernel_message(struct kernel_log *log, const char *message, int64_t time_ns)
{
    /* Some machines' clocks begin at a huge value, in the first line or after a few at zero. */
    if (log->origin_ns == 0 && !known(log->booted_ns) && time_ns > 1000 * NS_PER_S)
        log->origin_ns = time_ns;
    time_ns -= log->origin_ns;
    if (text_starts_with(message, "calling ") || text_starts_with(message, "initcall "))
        read_initcall(log, message, time_ns);
    if (text_starts_with(message, "Freeing unused kernel") ||
        text_starts_with(message, "Write protecting the"))
        log->booted_ns = known_or(log->booted_ns, time_ns);
}

int boot_read_dmesg(struct boot_capture *capture UNUSED, struct input *in, struct run *run,
                    struct error *err)
{
    struct kernel_log log = {.run = run, .booted_ns = UNKNOWN, .track = NO_ID};
    struct line_reader lines = lines_of(in);

    while (lines_next(&lines, err)) {
        int64_t time_ns;
        /* A message can be glued to the end of another. */
        for (const char *at = lines.text; (at = next_message(at, &time_ns));)
            read_kernel_message(&log, at, time_ns);
    }
    if (known(log.booted_ns)) {
        writer_mark(&run->writer,
                    &(struct mark){MARK_INSTANT, log.booted_ns, NO_ID, "kernel booted"});
        writer_fact(&run->writer, NO_ID, "kernel_boot_s", "%.3f", clock_seconds(log.booted_ns));
    }
    map_free(&log.start_by_name);
    pool_free(&log.names);
    return lines_close(&lines);
}

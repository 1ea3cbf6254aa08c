/* BitBake's buildstats: a folder for each build, with a file for each task and some system logs. */
#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "base/text.h"
#include "import/formats/buildstats/build.h"
#include "import/text/numbers.h"

/* The system logs are bare numbers, so their names tell them apart. */
static int classify(const char *path, const char *head)
{
    static const char *const names[BUILD_FILE_COUNT] = {
        [BUILD_FILE_CPU] = "reduced_proc_stat.log",
        [BUILD_FILE_DISK] = "reduced_proc_diskstats.log",
        [BUILD_FILE_MEMORY] = "reduced_proc_meminfo.log",
        [BUILD_FILE_SPACE] = "monitor_disk.log",
        [BUILD_FILE_NETWORK] = "reduced_proc_net.log",
        [BUILD_FILE_PRESSURE_CPU] = "cpu.log",
        [BUILD_FILE_PRESSURE_IO] = "io.log",
        [BUILD_FILE_PRESSURE_MEMORY] = "memory.log",
    };
    const char *name = text_base_name(path);
    const char *event = build_value_of(head, "Event");

    if (build_value_of(head, "Host Info") || build_value_of(head, "Build Started"))
        return BUILD_FILE_TOTALS;
    if (event && strncasecmp(event, "Task", 4) == 0)
        return BUILD_FILE_TASK;
    if (text_starts_with(name, "do_") && (strstr(head, "Started:") || strstr(head, "Ended:")))
        return BUILD_FILE_TASK;
    for (int kind = BUILD_FILE_CPU; kind < BUILD_FILE_COUNT; kind++)
        if (text_starts_with(name, names[kind]) && blocks_first_line(head))
            return kind;
    return BUILD_FILE_NONE;
}

const char *build_value_of(const char *line, const char *key)
{
    size_t length = strlen(key);

    line += strspn(line, " \t");
    if (strncasecmp(line, key, length) != 0 || line[length] != ':')
        return NULL;
    return line + length + 1 + strspn(line + length + 1, " \t");
}

/* The words of uname: the system, the host, the release and so on. */
static void read_host_info(struct run *run, const char *text)
{
    const char *name = text, *rest;

    scan_skip_words(&name, 1);
    int system_size = (int)(name - text);
    name += strspn(name, " ");
    rest = name + strcspn(name, " ");
    uint32_t host = blocks_host(run, name, (size_t)(rest - name));
    scan_skip_words(&rest, 1);
    name += strcspn(name, " ");
    writer_fact(&run->writer, host, FACT_KERNEL, "%.*s%.*s", system_size, text, (int)(rest - name),
                name);
}

static int read_totals(struct build *build, struct input *in, struct run *run, struct error *err)
{
    struct line_reader lines = lines_of(in);
    int64_t elapsed_ns = UNKNOWN;
    const char *value;

    while (lines_next(&lines, err)) {
        if ((value = build_value_of(lines.text, "Host Info")))
            read_host_info(run, value);
        else if ((value = build_value_of(lines.text, "Uncompressed Rootfs size")))
            writer_fact(&run->writer, NO_ID, "rootfs_size", "%.*s", (int)strcspn(value, " \t"),
                        value);
        else if (((value = build_value_of(lines.text, "Build Started")) &&
                  !number_scan_seconds(&value, &build->start_ns)) ||
                 ((value = build_value_of(lines.text, "Elapsed time")) &&
                  !number_scan_seconds(&value, &elapsed_ns)))
            lines_skip(&lines, "a number of seconds");
    }
    if (known(elapsed_ns))
        build->end_ns = build->start_ns + elapsed_ns;
    return lines_close(&lines);
}

static int add_file(void *state, int kind, struct input *in, struct run *run, struct error *err)
{
    struct build *build = state;

    if (kind == BUILD_FILE_TASK)
        return build_read_task(build, in, err);
    if (build->logs_read & 1U << kind) {
        job_warn(in->job, "Left out %s: the build already has such a file.", in->name);
        return 0;
    }
    build->logs_read |= 1U << kind;
    return kind == BUILD_FILE_TOTALS ? read_totals(build, in, run, err)
                                     : build_read_log(build, kind, in, run, err);
}

/* A build that ran no task is not offered, as one that only parsed recipes leaves such a folder. */
static int64_t start_ns(const void *state)
{
    const struct build *build = state;
    int64_t first_ns = INT64_MAX;

    ARRAY_EACH(task, &build->tasks)
        first_ns = MIN(first_ns, task->start_ns);
    if (build->tasks.count > 0)
        return first_ns;
    return build->first_sample_ns ? build->first_sample_ns : UNKNOWN;
}

static int by_start(const void *a, const void *b)
{
    const struct task *left = a, *right = b;

    if (left->start_ns != right->start_ns)
        return COMPARE(left->start_ns, right->start_ns);
    return strcmp(left->name, right->name);
}

static int finish(void *state, struct run *run, struct error *err)
{
    struct build *build = state;
    struct outcome outcome = outcome_blank();
    uint32_t host = blocks_host(run, NULL, 0);
    bool open_ended = build->tasks.count == 0;
    int rc = build_leave_out_impossible(build, &run->writer, err);

    ARRAY_SORT(&build->tasks, by_start);
    ARRAY_EACH(task, &build->tasks) {
        task->track = host;
        writer_add_task(&run->writer, task);
        outcome.end_ns = MAX(outcome.end_ns, MAX(task->start_ns, task->end_ns));
        open_ended |= !known(task->end_ns);
    }
    /* A task without an end ran for as long as anything shows that the build did. */
    if (open_ended)
        outcome.end_ns = MAX(outcome.end_ns, build->end_ns ? build->end_ns : build->last_sample_ns);
    outcome.start_ns = outcome.wall_clock_ns = start_ns(build);
    if (!build->end_ns && (open_ended || (build->logs_read & 1U << BUILD_FILE_TOTALS))) {
        outcome.flags |= OUTCOME_INCOMPLETE;
        writer_warn(&run->writer,
                    "The build's end was not recorded: it was stopped, or is still running.");
    }
    writer_outcome(&run->writer, &outcome);
    return rc;
}

static void release(void *state)
{
    struct build *build = state;

    ARRAY_FREE(&build->tasks);
    pool_free(&build->texts);
}

static const struct file_set_reader reader = {
    .state_size = sizeof(struct build),
    .classify = classify,
    .nested_kinds = 1U << BUILD_FILE_TASK | 1U << BUILD_FILE_PRESSURE_CPU |
                    1U << BUILD_FILE_PRESSURE_IO | 1U << BUILD_FILE_PRESSURE_MEMORY,
    .add = add_file,
    .start_ns = start_ns,
    .needs = "task file or system log",
    .finish = finish,
    .release = release,
};

const struct importer buildstats_importer = {.name = "buildstats", .set = &reader};

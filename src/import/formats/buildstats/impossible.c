/* Leaves out what a clock that was set, or a damaged file, makes of a build's tasks. */
#include "base/units.h"
#include "import/formats/buildstats/build.h"
#include "import/formats/time_range.h"

#define LONGEST_NS (NS_PER_S * 86400 * 7) /* of a task, and of a pause between two */
#define MOST_MEMORY_BYTES (INT64_C(1) << 41)
#define MOST_IO_BYTES (INT64_C(1) << 48)

enum {
    MOST_CORES = 4096
};

bool build_times_are_possible(const struct task *task, int64_t elapsed_ns)
{
    if (task->start_ns <= 0 || !known(task->end_ns))
        return task->start_ns > 0;
    int64_t duration_ns = task_duration_ns(task);

    return duration_ns >= 0 && duration_ns <= LONGEST_NS &&
           llabs(duration_ns - known_or(elapsed_ns, duration_ns)) < 60 * NS_PER_S;
}

static int64_t forget_above(int64_t *figure, int64_t most)
{
    if (*figure <= most)
        return 0;
    *figure = UNKNOWN;
    return 1;
}

/* Returns how many were impossible. */
static int64_t forget_figures(struct task *task)
{
    int64_t duration_ns = known(task->end_ns) ? task_duration_ns(task) : LONGEST_NS;

    return forget_above(&task->cpu_ns, MOST_CORES * (duration_ns + NS_PER_S)) +
           forget_above(&task->peak_rss_bytes, MOST_MEMORY_BYTES) +
           forget_above(&task->read_bytes, MOST_IO_BYTES) +
           forget_above(&task->write_bytes, MOST_IO_BYTES);
}

static int leave_out_strays(struct build *build, struct error *err)
{
    size_t count = build->tasks.count, kept = 0;
    int64_t *starts_ns = calloc(count, sizeof(*starts_ns));

    if (!starts_ns)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++)
        starts_ns[i] = build->tasks.items[i].start_ns;
    struct time_range range = time_range_of(starts_ns, count, LONGEST_NS);

    free(starts_ns);
    ARRAY_EACH(task, &build->tasks)
        if (time_range_admits(range, task->start_ns, LONGEST_NS))
            build->tasks.items[kept++] = *task;
    build->impossible_count += (int64_t)(count - kept);
    build->tasks.count = kept;
    if (!time_range_admits(range, build->last_sample_ns, LONGEST_NS))
        build->last_sample_ns = 0;
    if (build->end_ns && !time_range_admits(range, build->end_ns, LONGEST_NS))
        build->end_ns = MAX(build->last_sample_ns, range.last_ns);
    return 0;
}

int build_leave_out_impossible(struct build *build, struct run_writer *out, struct error *err)
{
    int rc = build->tasks.count > 0 ? leave_out_strays(build, err) : 0;
    int64_t figures = 0;

    ARRAY_EACH(task, &build->tasks)
        figures += forget_figures(task);
    if (build->impossible_count > 0)
        writer_warn(out, "Left out %s of the build's tasks, whose times are impossible.",
                    units_count(build->impossible_count).text);
    if (figures > 0)
        writer_warn(out, "Left out %s of the tasks' figures of CPU, memory or I/O as impossible.",
                    units_count(figures).text);
    return rc;
}

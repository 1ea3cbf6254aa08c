/* Turns a Firefox Profiler file's columns into stack samples. */
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "import/formats/profile/firefox.h"

#define LONGEST_STEP_MS (7 * 86400e3) /* from one of a thread's samples to the next */

struct writing {
    const struct firefox *file;
    struct stack_sink *sink;
    id_array stacks; /* the run's, by the row of the current stack table */
    struct buffer module;
    int64_t first_ns, impossible_count, unnamed_count;
    struct error *err;
};

/* NaN for a row that is not there, so that a chain of look-ups needs one check. */
static double cell(const struct firefox_tables *tables, enum firefox_column column, double row)
{
    return row >= 0 && row < (double)tables->columns[column].count
               ? tables->columns[column].items[(size_t)row]
               : NAN;
}

static const char *string_at(const struct writing *writing, const struct firefox_tables *tables,
                             double index)
{
    if (tables->strings.count == 0)
        tables = &writing->file->shared;
    return index >= 0 && index < (double)tables->strings.count
               ? tables->strings.items[(size_t)index]
               : NULL;
}

static uint32_t make_frame(struct writing *writing, const struct firefox_tables *tables, double row)
{
    double function = cell(tables, FRAME_FUNCTION, row),
           line = cell(tables, FUNCTION_LINE, function);
    const char *name = string_at(writing, tables, cell(tables, FUNCTION_NAME, function));
    const char *module = string_at(
        writing, tables, cell(tables, RESOURCE_NAME, cell(tables, FUNCTION_RESOURCE, function)));

    writing->unnamed_count += name && text_starts_with(name, "0x");
    if (module && line > 0) {
        buffer_clear(&writing->module);
        buffer_printf(&writing->module, "%s:%.0f", module, line);
        module = buffer_text(&writing->module);
    }
    return writer_frame(writing->sink->out, name ? name : "[unknown]", module);
}

static int make_stacks(struct writing *writing, const struct firefox_tables *tables)
{
    int rc = 0;

    writing->stacks.count = 0;
    for (size_t i = 0; rc == 0 && i < tables->columns[STACK_FRAME].count; i++) {
        double row = (double)i, offset = cell(tables, STACK_PREFIX_OFFSET, row);
        double prefix = isnan(offset) ? cell(tables, STACK_PREFIX, row) : row - offset;
        uint32_t caller =
            prefix >= 0 && prefix < row ? writing->stacks.items[(size_t)prefix] : NO_ID;
        uint32_t frame = make_frame(writing, tables, cell(tables, STACK_FRAME, row));

        rc = ARRAY_PUSH(&writing->stacks, writer_stack(writing->sink->out, caller, frame))
                 ? job_count(writing->sink->in->job, 0, writing->err)
                 : error_no_memory(writing->err);
    }
    return rc;
}

/* A sample of weight 1 in the thread's terms. */
static struct stack_sample unit_sample(const struct writing *writing,
                                       const struct firefox_tables *thread)
{
    struct run_writer *out = writing->sink->out;
    const char *type = thread->weight_type ? thread->weight_type : "samples";
    bool is_sampled = strcmp(type, "tracing-ms") != 0;
    int64_t period_ns =
        is_sampled ? sink_time_ns(writing->file->interval_ms, NS_PER_MS) : NS_PER_MS;
    struct stack_sample sample = {UNKNOWN, 1, 1, NO_ID, NO_ID, NO_ID, thread->process};

    if (strcmp(type, "bytes") == 0) {
        sample.event = writer_event(out, "memory", "bytes");
        sample.count = 0;
    } else if (period_ns > 0) {
        sample.event = writer_event(out, "wall", "nanoseconds");
        sample.count = is_sampled;
        sample.weight = period_ns;
    } else {
        sample.event = writer_event(out, "samples", "count");
    }
    return sample;
}

/* UNKNOWN for one that cannot be so, such as 0 among times that are far from it. */
static int64_t next_time_ns(struct writing *writing, const struct firefox_tables *thread,
                            double row, double *time_ms)
{
    double delta = cell(thread, SAMPLE_TIME_DELTA, row);
    double time = isnan(delta) ? cell(thread, SAMPLE_TIME, row) : (row > 0 ? *time_ms : 0) + delta;
    double neighbour = row > 0 ? *time_ms : cell(thread, SAMPLE_TIME, 1);

    if (fabs(time - neighbour) > LONGEST_STEP_MS ||
        (isnan(delta) && time == 0 && neighbour > (row > 0 ? 0 : 60e3))) {
        writing->impossible_count++;
        *time_ms = neighbour;
        return UNKNOWN;
    }
    *time_ms = time;
    return sink_time_ns(time, NS_PER_MS);
}

static int write_thread(struct writing *writing, const struct firefox_tables *thread)
{
    struct stack_sink *sink = writing->sink;
    size_t count = thread->columns[SAMPLE_STACK].count;
    double time_ms = NAN;
    int rc = 0;

    if (count == 0)
        return 0;
    struct stack_sample unit = unit_sample(writing, thread), sample = unit;
    for (size_t i = 0; rc == 0 && i < count; i++) {
        double row = (double)i, stack = cell(thread, SAMPLE_STACK, row);
        double weight = cell(thread, SAMPLE_WEIGHT, row);
        int64_t cpu_ns = sink_time_ns(cell(thread, SAMPLE_CPU, row), writing->file->cpu_unit_ns);

        weight = isnan(weight) ? 1 : weight;
        sample.time_ns = next_time_ns(writing, thread, row, &time_ms);
        sample.weight = sink_time_ns(weight, (double)unit.weight);
        if (sample.weight < 0) {
            writing->impossible_count++;
            continue;
        }
        sample.count = known_from_double(weight * (double)unit.count);
        sample.event = unit.event;
        sample.stack = stack >= 0 && stack < (double)writing->stacks.count
                           ? writing->stacks.items[(size_t)stack]
                       : isnan(stack) ? sink_empty_stack(sink)
                                      : sink_take_stack(sink);
        if (known(sample.time_ns))
            writing->first_ns = MIN(known_or(writing->first_ns, INT64_MAX), sample.time_ns);
        rc = sink_write(sink, UNKNOWN, sample, writing->err);
        if (rc == 0 && cpu_ns > 0) {
            sample.event = writer_event(sink->out, "cpu", "nanoseconds");
            sample.weight = cpu_ns;
            rc = sink_write(sink, UNKNOWN, sample, writing->err);
        }
    }
    return rc;
}

int firefox_write(const struct firefox *file, struct stack_sink *sink, struct error *err)
{
    struct writing writing = {.file = file, .sink = sink, .first_ns = UNKNOWN, .err = err};
    struct outcome outcome = outcome_blank();
    int rc = make_stacks(&writing, &file->shared);
    bool are_shared = writing.stacks.count > 0;

    for (size_t i = 0; rc == 0 && i < file->threads.count; i++) {
        rc = are_shared ? 0 : make_stacks(&writing, &file->threads.items[i]);
        rc = rc < 0 ? rc : write_thread(&writing, &file->threads.items[i]);
    }
    if (sink_time_ns(file->start_ms, NS_PER_MS) > 0 && known(writing.first_ns))
        outcome.wall_clock_ns = sink_time_ns(file->start_ms, NS_PER_MS) + writing.first_ns;
    writer_outcome(sink->out, &outcome);
    if (writing.impossible_count > 0)
        job_warn(sink->in->job, "Left out %s of the weights and times in %s as impossible.",
                 units_count(writing.impossible_count).text, sink->in->name);
    if (writing.unnamed_count > 0)
        job_warn(sink->in->job,
                 "%s has addresses in place of functions. For their names, open it with `samply "
                 "load` and download it from there.",
                 sink->in->name);
    ARRAY_FREE(&writing.stacks);
    buffer_free(&writing.module);
    return rc;
}

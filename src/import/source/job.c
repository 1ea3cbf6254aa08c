#include "import/source/job.h"

#include <inttypes.h>

#include "base/units.h"

enum {
    MOST_WARNINGS = 40,
    MOST_RUNS_LISTED = 50
};

void job_init(struct import_job *job, const struct import_settings *settings)
{
    *job = (struct import_job){0};
    if (settings)
        job->settings = *settings;

    struct import_limits *limits = &job->settings.limits;
    limits->size_bytes = limits->size_bytes ? limits->size_bytes : 8 * GIB;
    limits->ratio = limits->ratio ? limits->ratio : 500;
    limits->line_bytes = limits->line_bytes ? limits->line_bytes : 16 * MIB;
    limits->items = limits->items ? limits->items : 50000000;
    limits->depth = limits->depth ? limits->depth : 256;
    limits->nesting = limits->nesting ? limits->nesting : 8;
}

void job_release(struct import_job *job)
{
    ARRAY_EACH(sentence, &job->warnings)
        free(*sentence);
    ARRAY_FREE(&job->warnings);
}

void job_warn(struct import_job *job, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;

    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    char *sentence = buffer_take(&text);
    if (!sentence || job->warnings.count == MOST_WARNINGS ||
        !ARRAY_PUSH(&job->warnings, sentence)) {
        free(sentence);
        job->warnings_left_out++;
    }
}

void job_write_warnings(struct import_job *job, struct run_writer *out)
{
    ARRAY_EACH(sentence, &job->warnings)
        writer_warn(out, "%s", *sentence);
    if (job->warnings_left_out)
        writer_warn(out, "There were %zu more warnings about the input.", job->warnings_left_out);
}

int64_t job_items_of(const struct run *run)
{
    return (int64_t)(run->tracks.count + run->tasks.count + run->series.count + run->frames.count +
                     run->stacks.count + run->stack_samples.count + run->marks.count +
                     run->gaps.count + run->facts.count);
}

int job_count(struct import_job *job, int64_t more_items, struct error *err)
{
    int64_t limit = job->settings.limits.items;

    job->items += more_items;
    if (job->items + (job->filling ? job_items_of(job->filling) : 0) <= limit)
        return 0;
    return error_set(err, -EFBIG,
                     "more than %s tasks, events and files; --max-items raises the limit",
                     units_count(limit).text);
}

int job_check_stated_size(const struct import_job *job, int64_t size_bytes, struct error *err)
{
    int64_t limit = job->settings.limits.size_bytes;

    if (size_bytes <= limit)
        return 0;
    return error_set(err, -EFBIG, "more than %s of data; --max-size raises the limit",
                     units_bytes((double)limit).text);
}

int job_check_size(const struct import_job *job, int64_t size_bytes, struct error *err)
{
    int64_t ratio = job->settings.limits.ratio;

    /* This stops a decompression bomb long before the limit on size would. */
    if (size_bytes > 128 * MIB && job->stored_bytes > 0 && size_bytes / job->stored_bytes > ratio)
        return error_set(
            err, -EFBIG,
            "it unpacks to over %" PRId64 " times its size; --max-ratio raises the limit", ratio);
    return job_check_stated_size(job, size_bytes, err);
}

int job_check_line(const struct import_job *job, size_t size, struct error *err)
{
    int64_t limit = job->settings.limits.line_bytes;

    if (size <= (uint64_t)limit)
        return 0;
    return error_set(err, -EFBIG, "a line or text longer than %s; --max-line raises the limit",
                     units_bytes((double)limit).text);
}

int job_check_depth(const struct import_job *job, size_t depth, struct error *err)
{
    int64_t limit = job->settings.limits.depth;

    if (depth <= (uint64_t)limit)
        return 0;
    return error_set(err, -EFBIG, "nested more than %" PRId64 " deep; --max-depth raises the limit",
                     limit);
}

int job_choose_run(struct import_job *job, size_t count,
                   void (*describe)(const void *context, size_t index, struct buffer *out),
                   const void *context, size_t *index, struct error *err)
{
    uint64_t wanted = job->settings.run ? (uint64_t)job->settings.run : count;
    struct buffer list = {0};
    int rc = 0;

    job->choice_count = count;
    for (size_t i = count - MIN(count, MOST_RUNS_LISTED); i < count; i++) {
        buffer_printf(&list, "%s%zu: ", list.size ? "; " : "", i + 1);
        describe(context, i, &list);
    }
    if (wanted > count)
        rc = error_set(err, -EINVAL, "--run %" PRIu64 " was asked for, but it holds %zu (%s)",
                       wanted, count, buffer_text(&list));
    else if (count > 1 && !job->settings.run)
        job_warn(job, "The input holds %zu runs, and this is the last. --run N picks another (%s).",
                 count, buffer_text(&list));
    *index = (size_t)wanted - 1;
    buffer_free(&list);
    return rc;
}

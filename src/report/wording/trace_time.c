#include "report/wording/trace_time.h"

#include "report/wording/training.h"

struct part {
    int64_t length_ns;
    const char *activity;
};

/* "55% computing, 43% idle." */
static void say_parts(struct buffer *text, const struct part *parts, size_t count, int64_t whole_ns)
{
    const char *separator = ": ";

    for (size_t i = 0; i < count; i++) {
        double percent = 100 * (double)parts[i].length_ns / (double)MAX(whole_ns, 1);

        if (percent < 0.5)
            continue;
        buffer_printf(text, "%s%.0f%% %s", separator, fmin(percent, 100), parts[i].activity);
        separator = ", ";
    }
    buffer_putc(text, '.');
}

static void say_steps_taken(struct buffer *text, const struct training_loop *loop)
{
    if (loop->steps.count == 1)
        buffer_printf(text, "One step of %s", units_duration(gpu_window_ns(loop->usual_step)).text);
    else
        buffer_printf(text, "%s steps of about %s", units_count((int64_t)loop->steps.count).text,
                      units_duration(gpu_window_ns(loop->usual_step)).text);
}

static void say_gpu_time(struct buffer *text, const struct summary *summary,
                         const struct training_loop *loop)
{
    const struct gpu_time *time = &loop->whole.time;
    int64_t whole_ns = gpu_window_ns(&loop->whole);
    int64_t warm_up_ns = loop->whole.start_ns - summary->run->outcome.start_ns;
    const struct part parts[] = {
        {time->compute_ns, "computing"},
        {time->exposed_ns, "only communicating"},
        {whole_ns - time->compute_ns - time->exposed_ns - time->idle_ns, "only copying"},
        {time->idle_ns, "idle"},
    };

    if (loop->steps.count > 0) {
        say_steps_taken(text, loop);
        buffer_puts(text, " on ");
    }
    say_loop(text, summary, loop);
    if (loop->steps.count == 0)
        buffer_printf(text, " was in use for %s", units_duration(whole_ns).text);
    say_parts(text, parts, COUNT_OF(parts), whole_ns);
    if (warm_up_ns < summary->totals.duration_ns / 5)
        return;
    buffer_printf(text, " Before that came %s", units_duration(warm_up_ns).text);
    const struct path_part *part = summary->waited_for.items;

    if (summary->waited_for.count > 0 && part->tasks.count > 0 &&
        part->duration_ns >= warm_up_ns / 2 && part->start_ns < loop->whole.start_ns &&
        summary->run->tasks.items[part->tasks.ids[0]].end_ns <= loop->whole.start_ns)
        buffer_printf(text, ", mostly in `%s`", summary->run->tasks.items[part->tasks.ids[0]].name);
    buffer_putc(text, '.');
}

static void say_compile_time(struct buffer *text, const struct compiles *compiles)
{
    const struct part ends[] = {{compiles->front_end_ns, "in the front end"},
                                {compiles->back_end_ns, "optimizing and generating code"}};
    static const char *const nouns[COMPILED_KIND_COUNT] = {"source file", "header", "template"};
    const char *separator = " The costliest";

    if (compiles->count > 1)
        buffer_printf(text, "%s compiles took %s together", units_count(compiles->count).text,
                      units_duration(compiles->total_ns).text);
    else
        buffer_printf(text, "The compile took %s", units_duration(compiles->total_ns).text);
    say_parts(text, ends, COUNT_OF(ends), compiles->total_ns);
    for (size_t kind = compiles->count > 1 ? COMPILED_SOURCE : COMPILED_HEADER;
         kind < COMPILED_KIND_COUNT; kind++) {
        const struct compiled *first = compiles->costliest[kind].items;

        if (compiles->costliest[kind].count == 0)
            continue;
        buffer_printf(text, "%s %s is `%s` (%s)", separator, nouns[kind], first->name,
                      units_duration(first->total_ns).text);
        separator = "; the costliest";
    }
    buffer_puts(text, *separator == ';' ? "." : "");
}

static void say_stated_path(struct buffer *text, const struct summary *summary)
{
    const struct path *path = &summary->path;
    struct part parts[] = {{0, "before the critical path's first action"},
                           {0, "in its actions"},
                           {0, "between them"},
                           {0, "after the last"}};
    size_t outside = 0;

    ARRAY_EACH(segment, &path->segments) {
        if (!path_is_stated_at(path, segment)) {
            parts[outside].length_ns += path_length_ns(path, segment);
            continue;
        }
        parts[1].length_ns += path_length_ns(path, segment);
        parts[2].length_ns += parts[3].length_ns;
        parts[3].length_ns = 0;
        outside = 3;
    }
    buffer_printf(text, "The build took %s", units_duration(summary->totals.duration_ns).text);
    say_parts(text, parts, COUNT_OF(parts), summary->totals.duration_ns);
    if (summary->waited_for.count == 0)
        return;
    buffer_puts(text, " The longest is ");
    say_task(text, summary, summary->waited_for.items->tasks.ids[0]);
    buffer_printf(text, ", with %s.", units_duration(summary->waited_for.items->duration_ns).text);
}

/* Without a GPU, the spans' own times say most. */
static void say_cpu_steps(struct buffer *text, const struct summary *summary,
                          const struct training_loop *loop)
{
    say_steps_taken(text, loop);
    buffer_puts(text, ", with no GPU kernels in the trace.");
    ARRAY_EACH(part, &summary->waited_for) {
        if (part->tasks.count == 0 || span_is_step(&summary->training.spans, part->tasks.ids[0]))
            continue;
        buffer_puts(text, " The largest part is ");
        say_steps(text, summary, part->tasks.ids[0], part->step_count);
        buffer_printf(text, ", with %s.", units_duration(part->duration_ns).text);
        break;
    }
}

bool say_trace_time(struct buffer *text, const struct summary *summary)
{
    const struct training_loop *loop = training_critical_loop(&summary->training);

    if (summary->totals.main_kind != TASK_SPAN)
        return false;
    if (loop && loop->gpu)
        say_gpu_time(text, summary, loop);
    else if (loop)
        say_cpu_steps(text, summary, loop);
    else if (summary->path.is_stated)
        say_stated_path(text, summary);
    else if (summary->compiles.count > 0)
        say_compile_time(text, &summary->compiles);
    else
        return false;
    return true;
}

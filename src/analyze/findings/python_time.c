#include "analyze/findings/python_time.h"

/* Returns the length that was added, or -1 if memory ran out. */
static int64_t add_on_path(const struct evidence *evidence, const struct python_sample *sample,
                           interval_array *spans)
{
    const struct path *path = evidence->path;
    int64_t added_ns = 0;

    for (size_t i = path_index_at(path, sample->start_ns);
         i < path->segments.count && path->segments.items[i].start_ns < sample->end_ns; i++) {
        const struct path_segment *segment = &path->segments.items[i];
        struct interval span = {MAX(segment->start_ns, sample->start_ns),
                                MIN(path_end_ns(path, segment), sample->end_ns)};

        if (segment->task != sample->task || !segment_is_open(evidence, segment) ||
            span.end_ns <= span.start_ns)
            continue;
        if (!ARRAY_PUSH(spans, span))
            return -1;
        added_ns += span.end_ns - span.start_ns;
    }
    return added_ns;
}

bool python_time_add(const struct evidence *evidence, const struct python_filter *filter,
                     bool on_path, struct python_time *time)
{
    size_t count;
    const struct python_sample *samples = python_task_samples(evidence->run, filter->task, &count);
    int64_t task_ns = 0;

    for (size_t i = 0; i < count; i++) {
        const struct python_sample *sample = &samples[i];
        int64_t ns = python_filtered_ns(evidence->python->meanings, filter, sample);
        int64_t start_ns =
            filter->to_ns ? MAX(sample->start_ns, filter->from_ns) : sample->start_ns;

        if (ns > 0 && on_path)
            ns = add_on_path(evidence, sample, &time->spans);
        else if (ns > 0 && !ARRAY_PUSH(&time->spans, (struct interval){start_ns, start_ns + ns}))
            return false;
        if (ns < 0)
            return false;
        task_ns = known_sum(task_ns, ns);
        if (task_ns > 0 && (i + 1 == count || sample[1].task != sample->task)) {
            top_tasks_offer(&time->tasks, sample->task, task_ns);
            time->task_count++;
            task_ns = 0;
        }
    }
    return true;
}

bool python_time_keep_within(struct python_time *time, struct python_time *other)
{
    interval_array both = {0};
    bool ok = true;

    intervals_unite(&time->spans);
    intervals_unite(&other->spans);
    for (size_t i = 0, k = 0; ok && i < time->spans.count && k < other->spans.count;) {
        struct interval a = time->spans.items[i], b = other->spans.items[k];
        struct interval common = {MAX(a.start_ns, b.start_ns), MIN(a.end_ns, b.end_ns)};

        ok = common.end_ns <= common.start_ns || ARRAY_PUSH(&both, common);
        i += a.end_ns <= b.end_ns;
        k += a.end_ns > b.end_ns;
    }
    ARRAY_FREE(&time->spans);
    time->spans = both;
    return ok;
}

struct finding python_time_finding(struct python_time *time, enum finding_kind kind)
{
    int64_t length_ns = intervals_unite(&time->spans);
    struct finding finding = {kind, .cost_ns = length_ns, .saving_ns = length_ns,
                              .tasks = time->tasks, .step_count = time->task_count};

    if (time->spans.count > 0) {
        finding.start_ns = time->spans.items[0].start_ns;
        finding.end_ns = time->spans.items[time->spans.count - 1].end_ns;
    }
    return finding;
}

void python_time_explain(const struct evidence *evidence, const struct python_time *time)
{
    const struct path *path = evidence->path;
    size_t first = 0;

    for (size_t i = 0; i < path->segments.count; i++) {
        int64_t from_ns = path->segments.items[i].start_ns, covered_ns = 0;
        int64_t to_ns = path_end_ns(path, &path->segments.items[i]);

        while (first < time->spans.count && time->spans.items[first].end_ns <= from_ns)
            first++;
        for (size_t k = first; k < time->spans.count && time->spans.items[k].start_ns < to_ns; k++)
            covered_ns += MIN(time->spans.items[k].end_ns, to_ns) -
                          MAX(time->spans.items[k].start_ns, from_ns);
        evidence->is_explained[i] |= covered_ns > (to_ns - from_ns) / 2;
    }
}

bool python_top_line(const struct evidence *evidence, const struct python_filter *filter,
                     struct line_evidence *out)
{
    struct python_lines lines;
    bool ok = python_lines_total(evidence->run, evidence->python->meanings, filter, &lines) == 0;
    const struct python_line_total *top = lines.lines.items;

    *out = (struct line_evidence){0};
    if (ok && lines.lines.count > 0)
        *out = (struct line_evidence){top->line,
                                      top->activities & ACTIVITY_IMPORT ? NULL : top->callee,
                                      (double)top->wall_ns / (double)lines.wall_ns, top->state,
                                      .activities = top->activities};
    python_lines_free(&lines);
    return ok;
}

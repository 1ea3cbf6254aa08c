/* The task chart: a label, bars and a time for each row. */
#include "analyze/series/track_label.h"
#include "analyze/tasks/signals.h"
#include "report/picture/bars.h"

#define INDENT 9.0
#define MOST_INDENTS 10
#define HEADING_HEIGHT 22.0
#define LABEL_SIZE 11.0
#define SUFFIX_GAP 6.0

const char *task_noun(enum task_kind kind, int64_t count)
{
    if (kind == TASK_PROCESS)
        return count == 1 ? "process" : "processes";
    if (kind == TASK_BUILD_STEP)
        return count == 1 ? "task" : "tasks";
    return count == 1 ? "span" : "spans";
}

static const struct task *first_task(const struct scene *scene, const struct row *row)
{
    return &scene->subject->run->tasks.items[scene->rows.tasks.items[row->first]];
}

static const char *label_of(struct scene *scene, const struct row *row)
{
    struct buffer *text = scene_text(scene);

    if (row->kind == ROW_HEADING || row->kind == ROW_TRACK) {
        track_append_label(text, scene->subject->run, row->track, scene->subject->many_hosts);
    } else if (row->kind == ROW_HIDDEN) {
        buffer_puts(text, "hidden");
    } else if (row->count == 1) {
        bars_append_label(text, scene->subject, scene->rows.tasks.items[row->first]);
    } else {
        const char *likeness = prune_likeness(first_task(scene, row));
        bool is_suffix =
            likeness && *likeness == '.' && first_task(scene, row)->kind == TASK_BUILD_STEP;
        buffer_printf(text, "%s%s", is_suffix ? "*" : "", likeness ? likeness : "other tasks");
    }
    return buffer_text(text);
}

/* What follows the label, and is never cut: the size of a family, or how a task failed. */
static struct quantity suffix_of(const struct scene *scene, const struct row *row, struct pen *pen)
{
    struct quantity suffix = {""};

    *pen = (struct pen){LABEL_SIZE, COLOUR_MUTED};
    if (row->kind != ROW_TASKS && row->kind != ROW_HIDDEN)
        return suffix;
    const struct task *task = first_task(scene, row);
    if (row->count > 1 || row->kind == ROW_HIDDEN) {
        snprintf(suffix.text, sizeof(suffix.text), "×%s", units_count((int64_t)row->count).text);
    } else if (task_failed(task)) {
        if (subject_marks_failed(scene->subject, scene->rows.tasks.items[row->first]))
            *pen = (struct pen){LABEL_SIZE - 1, COLOUR_ALARM, true};
        suffix = status_name(task->exit_code > 0 ? task->exit_code : -1,
                             task->signal ? task->signal : -1);
        if (task->flags & TASK_OOM_KILLED)
            suffix = (struct quantity){"OOM kill"};
        if (!*suffix.text)
            suffix = (struct quantity){"failed"};
    }
    return suffix;
}

static double indent_of(const struct row *row)
{
    return INDENT * MIN(row->depth, MOST_INDENTS);
}

double rows_label_width(struct scene *scene)
{
    double widest = 0;

    ARRAY_EACH(row, &scene->rows.list) {
        struct pen pen = {LABEL_SIZE, .bold = row->kind == ROW_HEADING};
        double width = indent_of(row) + canvas_measure(&scene->canvas, pen, label_of(scene, row));
        struct quantity suffix = suffix_of(scene, row, &pen);

        widest = MAX(widest, width + SUFFIX_GAP + canvas_measure(&scene->canvas, pen, suffix.text));
    }
    return widest;
}

static void draw_label(struct scene *scene, const struct row *row, double y)
{
    struct canvas *canvas = &scene->canvas;
    struct pen pen = {LABEL_SIZE, row->kind == ROW_HIDDEN ? COLOUR_MUTED : COLOUR_INK,
                      row->kind == ROW_HEADING},
               suffix_pen;
    struct quantity suffix = suffix_of(scene, row, &suffix_pen);
    double x = MARGIN + indent_of(row), room = scene->plot_x - 4 - x;

    pen.max_width = room - SUFFIX_GAP - canvas_measure(canvas, suffix_pen, suffix.text);
    double width = canvas_text(canvas, x, y, pen, label_of(scene, row));
    canvas_text(canvas, x + width + SUFFIX_GAP, y, suffix_pen, suffix.text);
    if (row->kind != ROW_HIDDEN && width > pen.max_width - LABEL_SIZE)
        canvas_tooltip(canvas, (struct box){x, y - 7, room, 14}, buffer_text(&scene->text));
}

/* A task's duration, or a family's sum. */
static void draw_time(struct scene *scene, const struct row *row, double y)
{
    int64_t total_ns = 0;

    for (size_t i = row->first; i < row->first + row->count; i++)
        total_ns = known_sum(
            total_ns,
            task_duration_ns(&scene->subject->run->tasks.items[scene->rows.tasks.items[i]]));
    buffer_printf(scene_text(scene), "%s%s", row->count > 1 ? "Σ " : "",
                  units_duration(total_ns).text);
    canvas_text(&scene->canvas, scene->width - MARGIN, y,
                (struct pen){10, COLOUR_MUTED, .align = ALIGN_RIGHT}, buffer_text(&scene->text));
}

/* The elbow from a row to its parent. `ends` has where each depth's upright has got to. */
static void draw_branch(struct canvas *canvas, const struct row *row, double y, double *ends)
{
    uint32_t depth = MIN(row->depth, MOST_INDENTS);
    double x = MARGIN + indent_of(row) - INDENT + 2;

    if (depth > 0) {
        canvas_fill(canvas, (struct box){x, ends[depth - 1], 1, y - ends[depth - 1]}, COLOUR_RULE);
        canvas_fill(canvas, (struct box){x, y, INDENT - 4, 1}, COLOUR_RULE);
        ends[depth - 1] = y;
    }
    ends[depth] = y + 7;
}

double rows_draw(struct scene *scene, double y)
{
    double ends[MOST_INDENTS + 1] = {0};

    ARRAY_EACH(row, &scene->rows.list) {
        bool heading = row->kind == ROW_HEADING;
        double height = heading ? HEADING_HEIGHT : bars_draw(scene, row, y);
        double middle = y + (heading ? 14 : 8);

        if (canvas_is_drawing(&scene->canvas)) {
            draw_label(scene, row, middle);
            draw_branch(&scene->canvas, row, middle, ends);
        }
        if (canvas_is_drawing(&scene->canvas) && row->kind == ROW_TASKS)
            draw_time(scene, row, middle);
        if (heading)
            canvas_fill(&scene->canvas, (struct box){scene->plot_x, middle, PLOT_COLUMNS, 1},
                        COLOUR_RULE);
        y += height;
    }
    return y;
}

static void append_counts(struct buffer *text, const struct scene *scene)
{
    const struct subject *subject = scene->subject;
    const struct rows *rows = &scene->rows;

    buffer_printf(text, "%s of %s shown",
                  units_count((int64_t)(rows->tasks.count - rows->hidden_count)).text,
                  units_count((int64_t)subject->run->tasks.count).text);
    if (rows->merged_count > 0)
        buffer_printf(text, ", %s of them merged with like siblings",
                      units_count((int64_t)rows->merged_count).text);
    if (rows->hidden_count > 0)
        buffer_printf(text, "; %s hidden as brief, idle or minor",
                      units_count((int64_t)rows->hidden_count).text);
    if (subject->too_short_count > 0)
        buffer_printf(text, "; %s hidden as shorter than %s",
                      units_count((int64_t)subject->too_short_count).text,
                      units_duration(subject->options->min_duration_ns).text);
    if (scene->part_count > 1)
        buffer_printf(text, "; %s in other parts",
                      units_count((int64_t)(subject->tasks.count - rows->tasks.count)).text);
    if (subject->too_late_count > 0)
        buffer_printf(text, "; %s cropped", units_count((int64_t)subject->too_late_count).text);
}

double rows_draw_heading(struct scene *scene, double y)
{
    static const char *const titles[] = {
        [TASK_PROCESS] = "Processes", [TASK_BUILD_STEP] = "Tasks", [TASK_SPAN] = "Spans"};
    enum task_kind kind = MIN(scene->subject->summary->totals.main_kind, TASK_SPAN);
    double x = MARGIN + 12 +
               canvas_text(&scene->canvas, MARGIN, y + 8, (struct pen){12, COLOUR_INK, true},
                           titles[kind]);

    append_counts(scene_text(scene), scene);
    canvas_text(&scene->canvas, x, y + 8.5,
                (struct pen){10.5, COLOUR_MUTED, .max_width = scene->width - MARGIN - x},
                buffer_text(&scene->text));
    return bars_draw_legend(scene, y + 20);
}

/* The layout of a timeline picture. */
#include "report/picture/scene.h"

#include "report/picture/causes.h"

#define LEAST_GUTTER 240.0
#define MOST_GUTTER 330.0
#define MOST_GUTTER_FOR_COMMANDS 1400.0

/* The stretches of paper that lie on the time axis. */
struct layout {
    double charts_top, charts_bottom;
    double rows_top, rows_bottom;
    double height;
};

static double draw_footer(struct scene *scene, double y)
{
    struct pen pen = {10, COLOUR_MUTED};

    if (scene->omitted_charts > 0) {
        buffer_printf(scene_text(scene), "--show-all adds %zu more chart%s", scene->omitted_charts,
                      scene->omitted_charts == 1 ? "" : "s");
        canvas_text(&scene->canvas, MARGIN, y + 10, pen, buffer_text(&scene->text));
    }
    pen.align = ALIGN_RIGHT;
    canvas_text(&scene->canvas, scene->width - MARGIN, y + 10, pen, "runchart");
    return y + 26;
}

static struct layout draw_parts(struct scene *scene)
{
    struct layout layout = {0};
    bool has_tasks = scene->subject->run->tasks.count > 0, has_charts = scene->charts.count > 0;
    double y = header_draw(scene);

    if (!has_tasks && !has_charts) {
        canvas_text(&scene->canvas, MARGIN, y + 16, (struct pen){12, COLOUR_MUTED},
                    "This run has no tasks and no readings.");
        y += 30;
    } else if (!has_charts) {
        y = rows_draw_heading(scene, y + 4);
    }
    layout.charts_top = y = axis_draw(scene, y);
    y = charts_draw(scene, causes_draw_path(scene, events_draw(scene, y + 2)));
    layout.charts_bottom = y - (has_charts ? 10 : 0);
    if (has_tasks) {
        layout.rows_top = y = has_charts ? rows_draw_heading(scene, y) + 2 : y;
        layout.rows_bottom = y = rows_draw(scene, y + (has_charts ? 2 : 0)) + 2;
    }
    if (has_tasks || (has_charts && !scene->subject->panels.untimed))
        y = axis_draw(scene, MAX(layout.charts_bottom, layout.rows_bottom));
    layout.height = ceil(draw_footer(scene, y));
    return layout;
}

static void draw_both(struct scene *scene, const struct layout *layout,
                      void (*draw)(struct scene *scene, double top, double bottom))
{
    draw(scene, layout->charts_top, layout->charts_bottom);
    if (layout->rows_bottom > layout->rows_top)
        draw(scene, layout->rows_top, layout->rows_bottom);
}

static int refuse(const struct scene *scene, double height, struct error *err)
{
    double limit = canvas_max_height(scene->canvas.format);
    /* Each part repeats the header and the charts, so leave them a good share. */
    double parts = ceil((double)scene->part_count * height / (0.8 * limit));

    return error_set(err, -EFBIG,
                     "the picture would be %s pixels high, and this format allows %s; use --split "
                     "%.0f, hide short tasks with --min-duration, or write an HTML page",
                     units_count((int64_t)height).text, units_count((int64_t)limit).text, parts);
}

int scene_draw(struct scene *scene, FILE *out, struct error *err)
{
    double most = scene->subject->options->show_all ? MOST_GUTTER_FOR_COMMANDS : MOST_GUTTER;

    causes_prepare(scene);
    canvas_init(&scene->canvas, scene->subject->options->format);
    double gutter = ceil(rows_label_width(scene)) + 6;
    scene->plot_x = MARGIN + CLAMP(gutter, LEAST_GUTTER, most);
    scene->width = scene->plot_x + PLOT_COLUMNS + RIGHT_GUTTER + MARGIN;

    struct layout layout = draw_parts(scene);
    bool fits = layout.height <= canvas_max_height(scene->canvas.format);
    if (fits) {
        canvas_begin(&scene->canvas, out, scene->width, layout.height, scene->subject->title);
        draw_both(scene, &layout, events_draw_behind);
        draw_both(scene, &layout, axis_draw_grid);
        draw_parts(scene);
        draw_both(scene, &layout, events_draw_over);
    }
    scene->canvas.failed |= scene->text.failed;
    int rc = canvas_finish(&scene->canvas, err);
    return fits ? rc : refuse(scene, layout.height, err);
}

#include "report/picture/trend.h"

#include "report/picture/canvas.h"
#include "report/wording/measure.h"
#include "report/wording/trend.h"

#define WIDTH 1000.0
#define MARGIN 20.0
#define PLOT_LEFT 88.0
#define PLOT_HEIGHT 110.0
#define LINE_HEIGHT 17.0

enum {
    MOST_CHANGES = 6, /* the latest, in the heading */
    MOST_AXIS_LABELS = 6,
    MOST_TOOLTIPS = 2000, /* in a chart */
};

struct drawing {
    const struct trend *trend;
    struct canvas canvas;
    struct buffer text;
    double y;
};

struct chart {
    enum measure measure;
    struct box box;
    double high; /* the top of its scale, which begins at zero */
};

static double slot_width(const struct trend *trend)
{
    return (WIDTH - MARGIN - PLOT_LEFT) / (double)trend->runs.count;
}

/* The left edge of a run's slot. */
static double x_of(const struct trend *trend, size_t index)
{
    return PLOT_LEFT + (double)index * slot_width(trend);
}

static double y_of(const struct chart *chart, double value)
{
    double share = fmin(fmax(value / chart->high, 0), 1);

    return chart->box.y + chart->box.height * (1 - share);
}

/* Outliers and failed runs may stand on the upper edge, so that they flatten nothing. */
static struct chart chart_of(const struct drawing *drawing, enum measure measure)
{
    double typical = 0, largest = 0;

    ARRAY_EACH(run, &drawing->trend->runs) {
        largest = fmax(largest, run->figures[measure]);
        if (trend_run_counts(run, measure) && !(run->outliers >> measure & 1))
            typical = fmax(typical, run->figures[measure]);
    }
    return (struct chart){measure,
                          {PLOT_LEFT, drawing->y, WIDTH - MARGIN - PLOT_LEFT, PLOT_HEIGHT},
                          1.1 * (typical > 0 ? fmin(largest, 1.5 * typical) : largest)};
}

/* A round amount, of which two to five fit. */
static double grid_step(const struct chart *chart)
{
    enum unit unit = measure_info(chart->measure)->unit;
    double rough = chart->high / 2, base = 1;

    if (unit == UNIT_BYTES)
        base = pow(KIB, floor(log2(fmax(rough, 1)) / 10));
    else if (unit == UNIT_NANOSECONDS && rough >= 60e9)
        base = rough >= 3600e9 ? 3600e9 : 60e9;
    double power = base * pow(10, floor(log10(fmax(rough / base, 1))));
    return power * (rough >= 5 * power ? 5 : rough >= 2 * power ? 2 : 1);
}

static void draw_grid(struct drawing *drawing, const struct chart *chart)
{
    struct pen pen = {10.5, COLOUR_MUTED, .align = ALIGN_RIGHT};
    double step = grid_step(chart);

    for (int line = 0; line <= 5 && line * step <= chart->high; line++) {
        double value = line * step, y = y_of(chart, value);

        canvas_fill(&drawing->canvas, (struct box){PLOT_LEFT, y, chart->box.width, 1},
                    line == 0 ? COLOUR_RULE : COLOUR_GRID);
        canvas_text(&drawing->canvas, PLOT_LEFT - 8, y, pen,
                    value == 0 ? "0" : measure_text(chart->measure, value).text);
    }
}

static void draw_levels(struct drawing *drawing, const struct chart *chart)
{
    const struct trend *trend = drawing->trend;
    double free_x = 0;

    ARRAY_EACH(level, &trend->levels[chart->measure]) {
        double left = x_of(trend, level->first);
        struct box line = {left, y_of(chart, level->mean) - 0.75,
                           x_of(trend, level->last + 1) - left, 1.5};

        canvas_fill(&drawing->canvas, line, COLOUR_INK);
    }
    ARRAY_EACH(change, &trend->changes) {
        if (change->measure != chart->measure)
            continue;
        double x = x_of(trend, change->index);
        bool is_late = x > WIDTH * 0.8;
        struct pen pen = {10.5, COLOUR_INK, true, is_late ? ALIGN_RIGHT : ALIGN_LEFT};

        canvas_fill(&drawing->canvas, (struct box){x - 1, chart->box.y, 2, PLOT_HEIGHT},
                    colour_of(1));
        buffer_clear(&drawing->text);
        buffer_printf(&drawing->text, "%s %s", change_percent_text(&change->levels).text,
                      trend_commit(&trend->runs.items[change->index]).text);
        double width = canvas_measure(&drawing->canvas, pen, buffer_text(&drawing->text));
        if ((is_late ? x - width - 5 : x) < free_x)
            continue;
        canvas_text(&drawing->canvas, is_late ? x - 5 : x + 5, chart->box.y + PLOT_HEIGHT - 10, pen,
                    buffer_text(&drawing->text));
        free_x = is_late ? x : x + width + 10;
    }
}

static void add_tooltip(struct drawing *drawing, const struct chart *chart, size_t index)
{
    const struct trend_run *run = &drawing->trend->runs.items[index];
    struct box slot = {x_of(drawing->trend, index), chart->box.y, slot_width(drawing->trend),
                       PLOT_HEIGHT};

    buffer_clear(&drawing->text);
    buffer_printf(&drawing->text, "%s in run %zu, %s  %s  %s  ",
                  measure_text(chart->measure, run->figures[chart->measure]).text, index + 1,
                  run->input, trend_date(run).text, trend_commit(run).text);
    say_run_marks(&drawing->text, run);
    canvas_tooltip(&drawing->canvas, slot, buffer_text(&drawing->text));
}

static void draw_runs(struct drawing *drawing, const struct chart *chart)
{
    const struct trend *trend = drawing->trend;
    double radius = fmin(fmax(slot_width(trend) / 3, 1.25), 3.5);

    for (size_t i = 0; i < trend->runs.count; i++) {
        const struct trend_run *run = &trend->runs.items[i];
        double value = run->figures[chart->measure], x = x_of(trend, i);
        colour fill = run->status != RUN_OK                 ? COLOUR_ALARM
                      : run->outliers >> chart->measure & 1 ? COLOUR_OTHER
                                                            : colour_of(0);

        if (run->is_new_machine && run->pool != run[-1].pool)
            canvas_dashes(&drawing->canvas, (struct box){x, chart->box.y, 0, PLOT_HEIGHT},
                          COLOUR_MUTED);
        if (!isnan(value))
            canvas_dot(&drawing->canvas, x + slot_width(trend) / 2, y_of(chart, value), radius,
                       fill);
        if (trend->runs.count <= MOST_TOOLTIPS)
            add_tooltip(drawing, chart, i);
    }
}

static void draw_axis(struct drawing *drawing)
{
    const struct trend *trend = drawing->trend;
    size_t count = MIN(trend->runs.count, MOST_AXIS_LABELS);

    for (size_t label = 0; label < count; label++) {
        size_t index = (trend->runs.count - 1) * label / MAX(count - 1, 1);
        double x = x_of(trend, index) + slot_width(trend) / 2;
        struct pen pen = {10.5, COLOUR_MUTED, .align = ALIGN_CENTRE};

        canvas_fill(&drawing->canvas, (struct box){x - 0.5, drawing->y - 14, 1, 5}, COLOUR_MUTED);
        x = fmin(x, WIDTH - 56);
        buffer_clear(&drawing->text);
        buffer_printf(&drawing->text, "run %zu", index + 1);
        canvas_text(&drawing->canvas, x, drawing->y, pen, buffer_text(&drawing->text));
        canvas_text(&drawing->canvas, x, drawing->y + 14, pen,
                    trend_date(&trend->runs.items[index]).text);
    }
    drawing->y += 38;
}

static void draw_legend(struct drawing *drawing)
{
    struct canvas *canvas = &drawing->canvas;
    struct legend legend = {PLOT_LEFT, WIDTH - MARGIN, PLOT_LEFT, drawing->y};
    const char *labels[] = {"a run", "an outlier", "failed or cut off"};
    colour fills[] = {colour_of(0), COLOUR_OTHER, COLOUR_ALARM};
    struct box box;

    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        box = legend_add(canvas, &legend, labels[i]);
        canvas_dot(canvas, box.x + box.width / 2, box.y + box.height / 2, 3.5, fills[i]);
    }
    box = legend_add(canvas, &legend, "level");
    canvas_fill(canvas, (struct box){box.x, box.y + 4, box.width, 1.5}, COLOUR_INK);
    box = legend_add(canvas, &legend, "change");
    canvas_fill(canvas, (struct box){box.x + 4, box.y, 2, box.height}, colour_of(1));
    box = legend_add(canvas, &legend, "another machine");
    canvas_dashes(canvas, (struct box){box.x + 4, box.y - 1, 0, box.height + 2}, COLOUR_MUTED);
    drawing->y = legend.y + MARGIN;
}

static void draw_paragraph(struct drawing *drawing, struct pen pen)
{
    pen.max_width = WIDTH - 2 * MARGIN;
    drawing->y +=
        5 + LINE_HEIGHT * canvas_paragraph(&drawing->canvas, MARGIN, drawing->y, LINE_HEIGHT, 4,
                                           pen, buffer_text(&drawing->text));
    buffer_clear(&drawing->text);
}

static void draw_heading(struct drawing *drawing)
{
    const struct trend *trend = drawing->trend;
    size_t count = trend->changes.count, skipped = count - MIN(count, MOST_CHANGES);

    buffer_clear(&drawing->text);
    say_trend_title(&drawing->text, trend);
    draw_paragraph(drawing, (struct pen){15, COLOUR_INK, true});
    if (count == 0)
        buffer_puts(&drawing->text, TREND_STEADY);
    if (skipped > 0)
        buffer_printf(&drawing->text, "The latest %d of %zu changes:", MOST_CHANGES, count);
    draw_paragraph(drawing, (struct pen){12, COLOUR_MUTED});
    for (size_t i = skipped; i < count; i++) {
        buffer_printf(&drawing->text, "%s %s", trend->changes.items[i].text,
                      trend->changes.items[i].reason);
        draw_paragraph(drawing, (struct pen){12, COLOUR_INK});
    }
}

static void draw_all(struct drawing *drawing, bool with_heading)
{
    drawing->y = MARGIN;
    if (with_heading)
        draw_heading(drawing);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (!trend_shows(drawing->trend, measure))
            continue;
        canvas_text(&drawing->canvas, PLOT_LEFT, drawing->y + 6, (struct pen){12, COLOUR_INK, true},
                    measure_info(measure)->title);
        drawing->y += 20;
        struct chart chart = chart_of(drawing, measure);
        draw_grid(drawing, &chart);
        draw_runs(drawing, &chart);
        draw_levels(drawing, &chart);
        drawing->y += PLOT_HEIGHT + 14;
    }
    draw_axis(drawing);
    draw_legend(drawing);
}

int trend_draw(const struct trend *trend, enum picture_format format, bool with_heading, FILE *out,
               struct error *err)
{
    struct drawing drawing = {trend};

    canvas_init(&drawing.canvas, format);
    draw_all(&drawing, with_heading); /* to learn the height */
    buffer_clear(&drawing.text);
    say_trend_title(&drawing.text, trend);
    canvas_begin(&drawing.canvas, out, WIDTH, drawing.y, buffer_text(&drawing.text));
    draw_all(&drawing, with_heading);
    drawing.canvas.failed |= drawing.text.failed;
    buffer_free(&drawing.text);
    return canvas_finish(&drawing.canvas, err);
}

/* The charts of series. Solid colour is a column's mean, and a paler one reaches to its peak. */
#include "analyze/series/track_label.h"
#include "report/layout/all_gpus.h"
#include "report/picture/scene.h"

#define CHART_HEIGHT 54.0
#define LOW_HEIGHT 30.0
#define CHART_GAP 14.0
#define LEAST_HATCHED 4    /* columns */
#define MOST_CHARTS 12     /* without --show-all */
#define FEW_CHARTS 4       /* with no more than these, and no tasks, minor ones are shown too */
#define LIMIT_IN_VIEW 0.25 /* the share of a limit from which the scale reaches up to it */

/* A chart's place on the paper. */
struct plot {
    struct box box;
    double low, high;
};

/* Two lines may peak at different moments of a column, so their peaks are not added. */
static double peak_of(const struct curve_stats *stats, double base)
{
    return fmax(stats->max, base + stats->mean);
}

static void find_extremes(struct chart *chart)
{
    for (size_t column = 0; column < PLOT_COLUMNS; column++) {
        double base = 0;
        for (size_t i = 0; i < chart->panel->lines.count; i++) {
            const struct curve_stats *stats = &chart->columns[i][column];
            bool stacked = chart->panel->lines.items[i].style == LINE_STACKED;
            chart->low = fmin(chart->low, stats->min);
            chart->high = fmax(chart->high, peak_of(stats, stacked ? base : 0));
            if ((i == 0 || stacked) && !isnan(stats->mean))
                base += stats->mean;
        }
    }
}

static int add_chart(struct scene *scene, const struct panel *panel, const struct gpu_totals *gpu)
{
    const struct run *run = scene->subject->run;
    struct chart chart = {panel, calloc(panel->lines.count, sizeof(*chart.columns)), .gpu = gpu};
    struct curve curve = {0};
    int rc = chart.columns ? 0 : -ENOMEM;

    for (size_t i = 0; i < panel->lines.count && rc == 0; i++) {
        rc = gpu ? gpu_activity(run, gpu, &curve)
                 : panel_line_steps(run, &panel->lines.items[i], &curve.points);
        curve_buckets(&curve, scene->start_ns, scene->end_ns, chart.columns[i], PLOT_COLUMNS);
        if (i == 0)
            chart.whole = curve_stats(&curve, scene->start_ns, scene->end_ns);
    }
    curve_free(&curve);
    chart.low = chart.high = NAN;
    if (rc == 0)
        find_extremes(&chart);
    if (rc == 0 && isfinite(chart.high)) {
        if (ARRAY_PUSH(&scene->charts, chart))
            return 0;
        rc = -ENOMEM;
    }
    free(chart.columns);
    return rc;
}

static int add_kernel_charts(struct scene *scene)
{
    static struct panel_line line = {"", LINE_AREA};
    static const struct panel panel = {"Kernel running", UNIT_PERCENT, .limit = 100,
                                       .lines = {.items = &line, .count = 1}};
    const struct subject *subject = scene->subject;
    int rc = 0;

    ARRAY_EACH(gpu, &subject->summary->gpus) {
        if (!gpu_is_known_by_kernels(subject->run, gpu))
            continue;
        if (!subject->options->show_all && scene->charts.count == PANEL_MAX_LINES)
            scene->omitted_charts++;
        else if (rc == 0)
            rc = add_chart(scene, &panel, gpu);
    }
    return rc;
}

int charts_prepare(struct scene *scene)
{
    const struct subject *subject = scene->subject;
    size_t major = 0;
    int rc = add_kernel_charts(scene);

    ARRAY_EACH(panel, &subject->panels.list)
        major += !panel->minor;
    bool with_minor = major <= FEW_CHARTS && (major == 0 || subject->run->tasks.count == 0);
    ARRAY_EACH(panel, &subject->panels.list) {
        if (!subject->options->show_all &&
            (scene->charts.count == MOST_CHARTS || (panel->minor && !with_minor)))
            scene->omitted_charts++;
        else if (rc == 0)
            rc = add_chart(scene, panel, NULL);
    }
    return rc;
}

void charts_release(struct scene *scene)
{
    ARRAY_EACH(chart, &scene->charts)
        free(chart->columns);
    ARRAY_FREE(&scene->charts);
}

static double scale_top(const struct chart *chart)
{
    const struct panel *panel = chart->panel;

    /* Readings a little over a limit are the jitter of sampling, and not worth a taller scale. */
    if (chart->high >= LIMIT_IN_VIEW * panel->limit && chart->high <= panel->limit * 1.05)
        return MAX(panel->limit, chart->high);
    if (panel->unit == UNIT_PERCENT && chart->high <= 100)
        return chart->high > 10 || chart->high <= 0 ? 100 : 10;
    return chart->high > 0 ? axis_ceiling(chart->high, panel->unit) : chart->low < 0 ? 0 : 1;
}

static double plot_y(const struct plot *plot, double value)
{
    /* Halves, so that the range between the extremes of a double is finite too. */
    double share = (value / 2 - plot->low / 2) / (plot->high / 2 - plot->low / 2);

    return round(4 * (plot->box.y + plot->box.height * (1 - fmin(fmax(share, 0), 1)))) / 4;
}

/* Adds a flat piece for each column of first..end, or backwards, without needless corners. */
static void trace_edge(cairo_t *cairo, const struct plot *plot, const double *values, size_t first,
                       size_t end, bool backwards)
{
    double level = NAN;

    for (size_t i = 0; i < end - first; i++) {
        size_t column = backwards ? end - 1 - i : first + i;
        double x = plot->box.x + (double)(column + backwards), y = plot_y(plot, values[column]);
        if (y == level)
            continue;
        if (i > 0)
            cairo_line_to(cairo, x, level);
        cairo_line_to(cairo, x, y);
        level = y;
    }
    cairo_line_to(cairo, plot->box.x + (double)(backwards ? first : end), level);
}

/* Finds the next stretch of known columns at or after *first, and returns its end. */
static size_t next_stretch(const struct curve_stats *columns, size_t *first)
{
    while (*first < PLOT_COLUMNS && isnan(columns[*first].max))
        ++*first;
    size_t end = *first;
    while (end < PLOT_COLUMNS && !isnan(columns[end].max))
        end++;
    return end;
}

static void fill_line(cairo_t *cairo, const struct plot *plot, const struct curve_stats *columns,
                      const double *base, bool to_peaks)
{
    double tops[PLOT_COLUMNS];

    for (size_t i = 0; i < PLOT_COLUMNS; i++)
        tops[i] = to_peaks ? peak_of(&columns[i], base[i]) : base[i] + columns[i].mean;
    for (size_t first = 0, end; (end = next_stretch(columns, &first)) > first; first = end) {
        cairo_new_sub_path(cairo);
        trace_edge(cairo, plot, tops, first, end, false);
        trace_edge(cairo, plot, base, first, end, true);
        cairo_close_path(cairo);
    }
    cairo_fill(cairo);
}

static void stroke_line(cairo_t *cairo, const struct plot *plot, const struct curve_stats *columns)
{
    double means[PLOT_COLUMNS];

    for (size_t i = 0; i < PLOT_COLUMNS; i++)
        means[i] = columns[i].mean;
    for (size_t first = 0, end; (end = next_stretch(columns, &first)) > first; first = end) {
        cairo_new_sub_path(cairo);
        trace_edge(cairo, plot, means, first, end, false);
    }
    cairo_set_line_width(cairo, 1.25);
    cairo_stroke(cairo);
}

/* A resource keeps its hue from chart to chart. Lines that compare owners take the palette's. */
static colour line_colour(const struct run *run, const struct panel *panel, size_t index)
{
    static const colour by_metric[METRIC_COUNT] = {
        [METRIC_HOST_CPU_SYSTEM] = 0x2f69b0,  [METRIC_HOST_CPU_IOWAIT] = 0xf2b04a,
        [METRIC_HOST_CPU_STEAL] = 0xdb85b5,   [METRIC_MEMORY] = 0x9f8bdb,
        [METRIC_HOST_MEMORY_USED] = 0x9f8bdb, [METRIC_HOST_MEMORY_CACHED] = 0xdcd5f2,
        [METRIC_HOST_SWAP_USED] = 0xc4560a,   [METRIC_DISK_READ] = 0x4bbccd,
        [METRIC_DISK_WRITE] = 0xf2b04a,       [METRIC_READ_BYTES] = 0x4bbccd,
        [METRIC_WRITE_BYTES] = 0xf2b04a,      [METRIC_DISK_BUSY] = 0x4bbccd,
        [METRIC_GPU_UTILIZATION] = 0x46b894,  [METRIC_GPU_MEMORY] = 0xb9aae6,
        [METRIC_GPU_RESERVED] = 0x5a45a3,     [METRIC_GPU_ALLOCATED] = 0xe08a00,
        [METRIC_GPU_POWER] = 0xf2b04a,        [METRIC_GPU_TEMPERATURE] = 0xe59a84};
    const struct panel_line *line = &panel->lines.items[index];

    if (panel->lines.items[0].style == LINE_STROKE || line->series.count == 0)
        return line->style == LINE_STROKE ? colour_of(index) : 0x8aa2bf;
    colour own = by_metric[run->series.items[line->series.items[0]].about.metric];
    return own ? own : index == 0 ? 0x66a3e3 : colour_of(index);
}

static void draw_peaks(struct canvas *canvas, const struct plot *plot,
                       const struct curve_stats *columns, colour pale)
{
    for (size_t i = 0; i < PLOT_COLUMNS; i++) {
        double top = plot_y(plot, columns[i].max), bottom = plot_y(plot, columns[i].min);
        if (bottom - top > 1)
            canvas_fill(canvas, (struct box){plot->box.x + (double)i, top, 1, bottom - top}, pale);
    }
}

static void draw_lone_readings(struct canvas *canvas, const struct plot *plot,
                               const struct curve_stats *columns, const double *base, colour ink)
{
    for (size_t first = 0, end; (end = next_stretch(columns, &first)) > first; first = end)
        if (end == first + 1)
            canvas_dot(canvas, plot->box.x + (double)first + 0.5,
                       plot_y(plot, peak_of(&columns[first], base[first])), 2, ink);
}

static bool is_unknown(const struct chart *chart, size_t column)
{
    for (size_t i = 0; i < chart->panel->lines.count; i++)
        if (!isnan(chart->columns[i][column].max))
            return false;
    return true;
}

/* Bare paper would read as zero. */
static void draw_gaps(struct canvas *canvas, const struct plot *plot, const struct chart *chart)
{
    for (size_t first = 0, end = 0; first < PLOT_COLUMNS; first = ++end) {
        while (end < PLOT_COLUMNS && is_unknown(chart, end))
            end++;
        if (end - first >= LEAST_HATCHED)
            canvas_hatch(canvas, (struct box){plot->box.x + (double)first, plot->box.y,
                                              (double)(end - first), plot->box.height});
    }
}

/* A line that never leaves zero, such as unused swap, would only underline the areas. */
static bool is_left_out(const struct chart *chart, size_t index)
{
    const struct panel_line *lines = chart->panel->lines.items;

    for (size_t i = 0; i < PLOT_COLUMNS; i++)
        if (chart->columns[index][i].max > 0)
            return false;
    return lines[index].style == LINE_STROKE && lines[0].style == LINE_AREA;
}

static void draw_lines(struct scene *scene, const struct plot *plot, const struct chart *chart,
                       bool peaks)
{
    struct canvas *canvas = &scene->canvas;
    static const double ground[PLOT_COLUMNS];
    double stack[PLOT_COLUMNS] = {0};

    for (size_t i = 0; i < chart->panel->lines.count; i++) {
        enum line_style style = chart->panel->lines.items[i].style;
        const struct curve_stats *columns = chart->columns[i];
        const double *base = style == LINE_STACKED ? stack : ground;
        colour ink =
            colour_tint(line_colour(scene->subject->run, chart->panel, i), peaks ? 0.4 : 1);

        if (is_left_out(chart, i))
            continue;
        if (style != LINE_STROKE)
            fill_line(canvas_path(canvas, ink), plot, columns, base, peaks);
        else if (peaks)
            draw_peaks(canvas, plot, columns, ink);
        else
            stroke_line(canvas_path(canvas, ink), plot, columns);
        if (!peaks)
            draw_lone_readings(canvas, plot, columns, base, ink);
        for (size_t j = 0; (i == 0 || style == LINE_STACKED) && j < PLOT_COLUMNS; j++)
            stack[j] += isnan(columns[j].mean) ? 0 : columns[j].mean;
    }
}

/* The title, the figures and the legend. Returns their height. */
static double draw_caption(struct scene *scene, const struct chart *chart, double y)
{
    const struct panel *panel = chart->panel;
    const struct panel_line *first = panel->lines.items;
    struct canvas *canvas = &scene->canvas;
    struct legend legend = {MARGIN, scene->plot_x - 10, MARGIN, y + 23};
    double room = legend.right - MARGIN;

    canvas_text(canvas, MARGIN, y + 7, (struct pen){12, COLOUR_INK, true, .max_width = room},
                panel->title);
    if (chart->gpu) {
        const struct run *run = scene->subject->run;
        track_append_label(scene_text(scene), run, chart->gpu->track, run_has_many_hosts(run));
        buffer_printf(&scene->text, ", %.0f%% of the time", chart->whole.mean);
        canvas_text(canvas, MARGIN, legend.y, (struct pen){10.5, COLOUR_MUTED, .max_width = room},
                    buffer_text(&scene->text));
    } else if (panel->lines.count == 1) {
        struct buffer *text = scene_text(scene);
        buffer_puts(text, first->estimated ? "estimated " : "");
        if (!scene->subject->panels.untimed)
            buffer_printf(text, "mean %s, ", axis_quantity(chart->whole.mean, panel).text);
        buffer_printf(text, "max %s", axis_quantity(chart->whole.max, panel).text);
        canvas_text(canvas, MARGIN, legend.y, (struct pen){10.5, COLOUR_MUTED, .max_width = room},
                    buffer_text(text));
    }
    for (size_t i = 0; panel->lines.count > 1 && i < panel->lines.count; i++) {
        if (is_left_out(chart, i))
            continue;
        buffer_printf(scene_text(scene), "%s%s", first[i].label,
                      first[i].estimated ? " (estimated)" : "");
        struct box swatch = legend_add(canvas, &legend, buffer_text(&scene->text));
        if (first[i].style == LINE_STROKE)
            swatch = (struct box){swatch.x, swatch.y + 3, swatch.width, 3};
        canvas_fill(canvas, swatch, line_colour(scene->subject->run, panel, i));
    }
    return legend.y + 5 - y;
}

static void draw_scale(struct scene *scene, const struct plot *plot, const struct panel *panel)
{
    struct canvas *canvas = &scene->canvas;
    struct pen pen = {10, COLOUR_MUTED, .max_width = RIGHT_GUTTER + MARGIN - 10};
    struct box box = plot->box;
    double x = box.x + box.width + 6, zero = plot_y(plot, 0);
    bool near_limit = panel->limit < plot->high && panel->limit >= plot->high / 1.05;
    double top = near_limit ? panel->limit : plot->high;

    canvas_fill(canvas, (struct box){box.x, plot_y(plot, top), box.width, 1}, COLOUR_GRID);
    canvas_fill(canvas, (struct box){box.x, zero, box.width, 1}, COLOUR_RULE);
    canvas_text(canvas, x, plot_y(plot, top) + 3, pen, axis_quantity(top, panel).text);
    canvas_text(canvas, x, box.y + box.height - 3, pen,
                plot->low < 0 ? axis_quantity(plot->low, panel).text : "0");
}

static bool is_about(const struct run *run, const struct panel *panel, enum track_kind kind)
{
    const struct panel_line *line = panel->lines.items;

    return line->series.count > 0 &&
           run_enclosing_track(run, run->series.items[line->series.items[0]].about.track, kind) !=
               NO_ID;
}

/* Beside a recorded command's own charts, those of the whole machine are only context. */
static double height_of(const struct scene *scene, const struct chart *chart)
{
    const struct run *run = scene->subject->run;
    bool is_context = is_about(run, scene->charts.items[0].panel, TRACK_TREE) &&
                      !is_about(run, chart->panel, TRACK_TREE) &&
                      !is_about(run, chart->panel, TRACK_GPU);

    if (is_context || (chart->high == 0 && chart->low == 0))
        return LOW_HEIGHT;
    return scene->rows.list.count > 0 ? CHART_HEIGHT : 1.5 * CHART_HEIGHT;
}

double charts_draw(struct scene *scene, double y)
{
    ARRAY_EACH(chart, &scene->charts) {
        const struct panel *panel = chart->panel;
        double height = fmax(height_of(scene, chart), draw_caption(scene, chart, y));
        struct plot plot = {{scene->plot_x, y, PLOT_COLUMNS, height},
                            chart->low < 0 ? -axis_ceiling(-chart->low, panel->unit) : 0,
                            scale_top(chart)};
        y += height + CHART_GAP;
        if (!canvas_is_drawing(&scene->canvas))
            continue;
        draw_scale(scene, &plot, panel);
        draw_gaps(&scene->canvas, &plot, chart);
        /* Every kernel would be a peak of 100%, and the GPU would look full. */
        if (!chart->gpu)
            draw_lines(scene, &plot, chart, true);
        draw_lines(scene, &plot, chart, false);
        if (panel->limit < plot.high / 1.05)
            canvas_dashes(&scene->canvas,
                          (struct box){plot.box.x, plot_y(&plot, panel->limit), PLOT_COLUMNS, 0},
                          COLOUR_MUTED);
    }
    return y;
}

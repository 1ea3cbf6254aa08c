#include "report/picture/causes.h"

#include "report/layout/waits.h"
#include "report/wording/phrases.h"

#define NAMES_HEIGHT 14.0
#define STRIP_HEIGHT 16.0
#define LEAST_NAMED_WIDTH 30
#define LEAST_NAMED_SHARE 0.005
#define UNDERLINE_HEIGHT 3.0
#define MARK_HEIGHT 1.5

/* As in web/theme.css. Computing is pale, so that waiting stands out. */
static const colour cause_colours[CAUSE_COUNT] = {
    [CAUSE_CPU] = 0x8fbfe8,      [CAUSE_CPU_WAIT] = 0xe0b400, [CAUSE_GPU] = 0x2e9e5b,
    [CAUSE_DISK] = 0x8c510a,     [CAUSE_NETWORK] = 0xe0620d,  [CAUSE_SERVICE] = 0xd0569b,
    [CAUSE_PIPE] = 0x00a0a8,     [CAUSE_LOCK] = 0x7b3fb5,     [CAUSE_SLEEP] = 0x34478c,
    [CAUSE_TERMINAL] = 0x8a9a1b, [CAUSE_OTHER] = 0x6b7480,    [CAUSE_UNKNOWN] = 0xd0d5dc,
};

static int64_t column_time_ns(const struct scene *scene, double column)
{
    return scene->start_ns +
           (int64_t)((double)(scene->end_ns - scene->start_ns) * column / PLOT_COLUMNS);
}

static const struct path *path_of(const struct scene *scene)
{
    return &scene->subject->summary->path;
}

void causes_prepare(struct scene *scene)
{
    const struct path *path = path_of(scene);

    for (int column = 0; column < PLOT_COLUMNS; column++)
        scene->path_tasks[column] =
            path->segments.count > 0
                ? path->segments.items[path_index_at(path, column_time_ns(scene, column + 0.5))]
                      .task
                : NO_ID;
}

/* The first column after `first` in which another task holds the path. */
static int end_of_hold(const struct scene *scene, int first)
{
    int end = first + 1;

    while (end < PLOT_COLUMNS && scene->path_tasks[end] == scene->path_tasks[first])
        end++;
    return end;
}

static void draw_names(struct scene *scene, double y)
{
    for (int first = 0, end; first < PLOT_COLUMNS; first = end) {
        end = end_of_hold(scene, first);
        struct box box = {scene->plot_x + first, y, end - first - 1, NAMES_HEIGHT - 1};

        if (scene->path_tasks[first] == NO_ID || end - first < 3)
            continue;
        canvas_fill(&scene->canvas, box, colour_tint(COLOUR_MUTED, 0.17));
        if (end - first < LEAST_NAMED_WIDTH)
            continue;
        labels_append(scene->subject->summary->labels, scene_text(scene), scene->path_tasks[first]);
        canvas_text(&scene->canvas, box.x + 3, y + box.height / 2,
                    (struct pen){9.5, COLOUR_INK, .max_width = box.width - 5},
                    buffer_text(&scene->text));
    }
}

/* Each column is a stack of the causes' shares. One pass a cause keeps its boxes in one shape. */
static void draw_strip(struct scene *scene, double y)
{
    float edges[PLOT_COLUMNS][CAUSE_COUNT + 1] = {{0}};

    for (int column = 0; column < PLOT_COLUMNS; column++) {
        int64_t from_ns = column_time_ns(scene, column), by_cause_ns[CAUSE_COUNT], sum_ns = 0;
        int64_t to_ns = MAX(column_time_ns(scene, column + 1), from_ns + 1);

        path_causes_between(path_of(scene), from_ns, to_ns, by_cause_ns);
        for (int cause = 0; cause < CAUSE_COUNT; cause++) {
            sum_ns += by_cause_ns[cause];
            edges[column][cause + 1] =
                (float)round(2 * STRIP_HEIGHT * (double)sum_ns / (double)(to_ns - from_ns)) / 2;
        }
    }
    for (int cause = 0; cause < CAUSE_COUNT; cause++) {
        for (int first = 0, end = 1; first < PLOT_COLUMNS; first = end++) {
            double low = edges[first][cause], high = edges[first][cause + 1];

            while (end < PLOT_COLUMNS && edges[end][cause] == low && edges[end][cause + 1] == high)
                end++;
            if (high > low)
                canvas_fill(&scene->canvas,
                            (struct box){scene->plot_x + first, y + STRIP_HEIGHT - high,
                                         end - first, high - low},
                            cause_colours[cause]);
        }
    }
}

static double draw_shares(struct scene *scene, double y)
{
    struct legend legend = {scene->plot_x, scene->width - MARGIN, scene->plot_x, y + 9};
    int64_t by_cause_ns[CAUSE_COUNT];

    path_causes_between(path_of(scene), scene->start_ns, scene->end_ns, by_cause_ns);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        double share = (double)by_cause_ns[cause] / (double)(scene->end_ns - scene->start_ns);

        if (share < LEAST_NAMED_SHARE)
            continue;
        buffer_printf(scene_text(scene), "%.0f%% %s", 100 * share,
                      cause_in_legend(scene->subject->summary, cause));
        canvas_fill(&scene->canvas, legend_add(&scene->canvas, &legend, buffer_text(&scene->text)),
                    cause_colours[cause]);
    }
    return legend.y + 13;
}

double causes_draw_path(struct scene *scene, double y)
{
    const struct path *path = path_of(scene);

    if (path->segments.count == 0)
        return y;
    canvas_text(&scene->canvas, MARGIN, y + 7, (struct pen){12, COLOUR_INK, true}, "Critical path");
    if (path->is_inferred)
        canvas_text(&scene->canvas, MARGIN, y + 23, (struct pen){10.5, COLOUR_MUTED},
                    "inferred from the order of tasks");
    if (canvas_is_drawing(&scene->canvas)) {
        draw_names(scene, y);
        draw_strip(scene, y + NAMES_HEIGHT);
    }
    return draw_shares(scene, y + NAMES_HEIGHT + STRIP_HEIGHT);
}

void causes_mark_path(struct scene *scene, uint32_t task, struct box bar)
{
    double left = bar.x - scene->plot_x, right = fmin(left + bar.width, PLOT_COLUMNS);

    for (int first = (int)left, end; first < right; first = end) {
        bool holds = scene->path_tasks[first] == task;

        end = holds ? end_of_hold(scene, first) : first + 1;
        if (holds)
            canvas_fill(&scene->canvas,
                        (struct box){scene->plot_x + fmax(first, left), bar.y,
                                     fmin(end, right) - fmax(first, left),
                                     fmin(MARK_HEIGHT, bar.height / 4)},
                        COLOUR_INK);
    }
}

void causes_underline(struct scene *scene, uint32_t task, struct box bar)
{
    double height = fmin(UNDERLINE_HEIGHT, bar.height / 2), drawn_to = 0;
    drawn_wait_array waits = {0};

    scene->canvas.failed |= waits_to_draw(scene->subject->run, task, &waits) < 0;
    ARRAY_EACH(wait, &waits) {
        struct box box =
            scene_box(scene, wait->start_ns, wait->end_ns, bar.y + bar.height - height, height);

        if (!scene_shows(scene, wait->start_ns, wait->end_ns) || box.x + box.width < drawn_to + 0.5)
            continue;
        canvas_fill(&scene->canvas, box, cause_colours[wait->cause]);
        drawn_to = box.x + box.width;
    }
    ARRAY_FREE(&waits);
}

void causes_add_to_legend(struct scene *scene, struct legend *legend)
{
    struct canvas *canvas = &scene->canvas;
    bool is_seen[CAUSE_COUNT] = {0};
    drawn_wait_array waits = {0};

    for (size_t i = 0; i < scene->rows.tasks.count - scene->rows.hidden_count; i++) {
        canvas->failed |=
            waits_to_draw(scene->subject->run, scene->rows.tasks.items[i], &waits) < 0;
        ARRAY_EACH(wait, &waits)
            is_seen[wait->cause] |= scene_shows(scene, wait->start_ns, wait->end_ns);
    }
    ARRAY_FREE(&waits);
    if (path_of(scene)->segments.count > 0) {
        struct box box = legend_add(canvas, legend, "on the critical path");
        canvas_fill(canvas, box, COLOUR_GRID);
        canvas_fill(canvas, (struct box){box.x, box.y, box.width, MARK_HEIGHT}, COLOUR_INK);
    }
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (!is_seen[cause])
            continue;
        struct box box = legend_add(canvas, legend, cause_activity(cause));
        canvas_fill(canvas, box, COLOUR_GRID);
        canvas_fill(
            canvas,
            (struct box){box.x, box.y + box.height - UNDERLINE_HEIGHT, box.width, UNDERLINE_HEIGHT},
            cause_colours[cause]);
    }
}

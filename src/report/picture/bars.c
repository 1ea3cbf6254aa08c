#include "report/picture/bars.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/layout/lanes.h"
#include "report/picture/causes.h"

#define ROW_HEIGHT 16.0
#define MERGED_HEIGHT 36.0 /* about what a row of several lanes takes */
#define MOST_LANES 22      /* of a merged row; further ones fold over them */
#define LABELLED_LANE 13.0
#define MOST_LABELLED_LANES 4
#define LABELLED_WIDTH 60.0 /* of a process's bar; a span's name is shorter */
#define NARROW 2.0          /* bars below this run together */
#define SHADE_WIDTH 2.0
#define SHADE_LEVELS 4
#define IDLE_STRENGTH 0.36
#define PLAIN_STRENGTH 0.75 /* where CPU use is not known */

enum {
    OTHER_SWATCH = PALETTE_SIZE
};

/* What a task's colour stands for, or NULL. */
static const char *colour_key(const struct task *task)
{
    if (task_is_on_gpu(task))
        return task->kind == TASK_GPU_KERNEL ? "GPU kernel" : "GPU copy";
    return task->kind == TASK_SPAN && task->category ? task->category : prune_likeness(task);
}

static size_t swatch_of(const struct subject *subject, const struct task *task)
{
    const char *key = colour_key(task);
    size_t swatch = 0;

    while (swatch < PALETTE_SIZE && !(key && subject->colour_keys[swatch] == key))
        swatch++;
    return swatch;
}

static colour swatch_colour(size_t swatch)
{
    return swatch == OTHER_SWATCH ? COLOUR_OTHER : colour_of(swatch);
}

int bars_choose_colours(struct subject *subject)
{
    struct map weights = {0};
    struct top_tasks top = {0};
    struct map examples = {0};
    bool failed = false;

    for (uint32_t id = 0; id < subject->run->tasks.count && !failed; id++) {
        const struct task *task = &subject->run->tasks.items[id];
        uint64_t key = map_pointer_key(colour_key(task)), *weight = map_ensure(&weights, key, 0);
        int64_t ns = task->kind == TASK_PROCESS ? task->cpu_ns : UNKNOWN;

        failed = !weight || !map_ensure(&examples, key, id);
        /* A GPU's work is what a trace with one is about, however brief it is. */
        ns = task_is_on_gpu(task) ? INT64_MAX : known_or(ns, task_duration_ns(task));
        if (!failed)
            *weight = (uint64_t)known_sum((int64_t)*weight, MAX(ns, 0));
    }
    for (uint32_t id = 0; id < subject->run->tasks.count && !failed; id++) {
        uint64_t key = map_pointer_key(colour_key(&subject->run->tasks.items[id]));
        if (key && map_get(&examples, key, NO_ID) == id)
            top_tasks_offer(&top, id, (int64_t)map_get(&weights, key, 0));
    }
    for (size_t i = 0; i < MIN(top.count, PALETTE_SIZE); i++)
        subject->colour_keys[i] = colour_key(&subject->run->tasks.items[top.ids[i]]);
    map_free(&weights);
    map_free(&examples);
    return failed ? -ENOMEM : 0;
}

void bars_append_label(struct buffer *out, const struct subject *subject, uint32_t id)
{
    const struct task *task = &subject->run->tasks.items[id];

    if (subject->options->show_all && task->argv_size > 0)
        text_append_command(out, task->argv, task->argv_size);
    else
        labels_append(subject->summary->labels, out, id);
    if (subject->options->show_pid && known(task->pid))
        buffer_printf(out, " [%" PRId64 "]", task->pid);
}

static colour shade(colour full, double cores)
{
    double level = ceil(CLAMP(cores - 0.02, 0, 1) * SHADE_LEVELS - 0.1) / SHADE_LEVELS;

    return colour_tint(full,
                       isnan(cores) ? PLAIN_STRENGTH : IDLE_STRENGTH + (1 - IDLE_STRENGTH) * level);
}

static double mean_cores(const struct task *task)
{
    return known_to_double(task->cpu_ns) / (double)MAX(task_duration_ns(task), 1);
}

static const struct run_series *series_of(const struct run *run, uint32_t id, enum metric metric)
{
    uint32_t track = run_task_track(run, id);

    return track == NO_ID ? NULL : run_series(run, track, metric);
}

static void draw_shaded(struct scene *scene, uint32_t id, struct box bar, colour full)
{
    const struct run *run = scene->subject->run;
    const struct task *task = &run->tasks.items[id];
    struct curve_stats cells[PLOT_COLUMNS];
    struct curve cores = {0};
    size_t count = (size_t)(bar.width / SHADE_WIDTH);
    colour ground = shade(full, mean_cores(task));

    canvas_fill(&scene->canvas, bar, ground);
    if (count < 4)
        return;
    scene->canvas.failed |= curve_from_series(run, series_of(run, id, METRIC_CPU_TIME), &cores) < 0;
    curve_buckets(&cores, MAX(task->start_ns, scene->start_ns), MIN(task->end_ns, scene->end_ns),
                  cells, count);
    for (size_t first = 0, end = 1; cores.points.count > 0 && first < count; first = end++) {
        colour ink = shade(full, cells[first].mean);
        double cell = bar.width / (double)count;
        while (end < count && shade(full, cells[end].mean) == ink)
            end++;
        if (ink != ground && !isnan(cells[first].mean))
            canvas_fill(&scene->canvas,
                        (struct box){bar.x + cell * (double)first, bar.y,
                                     cell * (double)(end - first), bar.height},
                        ink);
    }
    curve_free(&cores);
}

static void draw_arrow(struct canvas *canvas, struct box bar)
{
    if (!canvas_is_drawing(canvas))
        return;
    cairo_t *cairo = canvas_path(canvas, COLOUR_MUTED);
    cairo_move_to(cairo, bar.x + bar.width, bar.y + 1);
    cairo_rel_line_to(cairo, 4, bar.height / 2 - 1);
    cairo_rel_line_to(cairo, -4, bar.height / 2 - 1);
    cairo_fill(cairo);
}

static void draw_wide_bar(struct scene *scene, uint32_t id, struct box bar, bool labelled)
{
    const struct task *task = &scene->subject->run->tasks.items[id];

    bar.width -= 0.5;
    draw_shaded(scene, id, bar, swatch_colour(swatch_of(scene->subject, task)));
    causes_underline(scene, id, bar);
    if (bar.height >= 4 && !(task->flags & TASK_FINISHED))
        draw_arrow(&scene->canvas, bar);
    if (subject_marks_failed(scene->subject, id))
        canvas_outline(&scene->canvas, bar, COLOUR_ALARM, bar.height >= 4 ? 1.5 : 1);
    if (!labelled || bar.width < LABELLED_WIDTH * (task_is_traced(task) ? 0.6 : 1))
        return;
    bars_append_label(scene_text(scene), scene->subject, id);
    canvas_text(
        &scene->canvas, bar.x + 3, bar.y + bar.height / 2,
        (struct pen){9.5, COLOUR_INK, .max_width = bar.width - 5, .cut_end = task_is_traced(task)},
        buffer_text(&scene->text));
    canvas_tooltip(&scene->canvas, bar, buffer_text(&scene->text));
}

/* Narrow bars of one lane that touch, to be drawn as one. */
struct joined_bars {
    struct box box;
    colour ink;
};

static void joined_bars_flush(struct canvas *canvas, struct joined_bars *joined)
{
    if (joined->box.width > 0)
        canvas_fill(canvas, joined->box, joined->ink);
    joined->box.width = 0;
}

static void joined_bars_add(struct canvas *canvas, struct joined_bars *joined, struct box bar,
                            colour ink)
{
    double end = joined->box.x + joined->box.width;

    if (joined->box.width > 0 && bar.x <= end &&
        (ink == joined->ink || joined->box.width < NARROW)) {
        joined->box.width = MAX(end, bar.x + bar.width) - joined->box.x;
    } else if (joined->box.width == 0 || bar.x + bar.width > end + 0.5) {
        joined_bars_flush(canvas, joined);
        *joined = (struct joined_bars){bar, ink};
    }
}

struct lanes {
    uint32_t *of; /* by place in the row */
    uint32_t count;
    double height;
};

/* The bar of the task at a place in the row. */
static struct box bar_of(const struct scene *scene, const struct row *row, struct lanes lanes,
                         size_t place, double y)
{
    uint32_t id = scene->rows.tasks.items[row->first + place];
    const struct task *task = &scene->subject->run->tasks.items[id];

    return scene_box(scene, task->start_ns, task->end_ns,
                     y + lanes.of[place] % lanes.count * lanes.height,
                     lanes.height - (lanes.height > 3 ? 1 : 0.5));
}

static void draw_lanes(struct scene *scene, const struct row *row, struct lanes lanes, double y)
{
    struct joined_bars *by_lane = calloc(lanes.count, sizeof(*by_lane));
    bool labelled = (row->count > 1 || row->kind == ROW_TRACK) && lanes.height >= LABELLED_LANE;

    scene->canvas.failed |= !by_lane;
    for (size_t i = 0; by_lane && i < row->count; i++) {
        uint32_t id = scene->rows.tasks.items[row->first + i], lane = lanes.of[i] % lanes.count;
        const struct task *task = &scene->subject->run->tasks.items[id];
        struct box bar = bar_of(scene, row, lanes, i, y);
        colour full = swatch_colour(swatch_of(scene->subject, task));

        if (row->kind == ROW_HIDDEN) {
            joined_bars_add(&scene->canvas, by_lane, (struct box){bar.x, y + 2, 1, 9},
                            COLOUR_OTHER);
        } else if (bar.width >= NARROW || row->count == 1) {
            bar.width = MAX(bar.width, NARROW);
            draw_wide_bar(scene, id, bar, labelled && lanes.of[i] == lane);
        } else {
            joined_bars_add(&scene->canvas, &by_lane[lane], bar,
                            subject_marks_failed(scene->subject, id)
                                ? COLOUR_ALARM
                                : shade(full, fmax(mean_cores(task), 0.5)));
        }
    }
    for (uint32_t lane = 0; by_lane && lane < lanes.count; lane++)
        joined_bars_flush(&scene->canvas, &by_lane[lane]);
    for (size_t i = 0; row->kind != ROW_HIDDEN && i < row->count; i++)
        causes_mark_path(scene, scene->rows.tasks.items[row->first + i],
                         bar_of(scene, row, lanes, i, y));
    free(by_lane);
}

static bool is_worth_labels(const struct scene *scene, const struct row *row)
{
    for (size_t i = row->first; i < row->first + row->count; i++) {
        const struct task *task = &scene->subject->run->tasks.items[scene->rows.tasks.items[i]];
        if (scene_box(scene, task->start_ns, task->end_ns, 0, 0).width >= LABELLED_WIDTH)
            return true;
    }
    return false;
}

double bars_draw(struct scene *scene, const struct row *row, double y)
{
    struct lanes lanes = {calloc(row->count + 1, sizeof(uint32_t)), 1, ROW_HEIGHT - 2};

    if (!lanes.of || (row->kind != ROW_HIDDEN &&
                      lanes_pack(scene->subject->run, scene->rows.tasks.items + row->first,
                                 row->count, lanes.of, &lanes.count) < 0)) {
        scene->canvas.failed = true;
        free(lanes.of);
        return ROW_HEIGHT;
    }
    lanes.count = MAX(lanes.count, 1);
    if (lanes.count > 1 && row->kind == ROW_TASKS) {
        lanes.count = MIN(lanes.count, MOST_LANES);
        lanes.height = lanes.count <= MOST_LABELLED_LANES && is_worth_labels(scene, row)
                           ? LABELLED_LANE
                           : CLAMP(floor(MERGED_HEIGHT / lanes.count), 2, 6);
    } else if (lanes.count > MOST_LANES * 2 && !scene->keeps_all) {
        lanes.count = MIN(lanes.count, MOST_LANES * 4);
        lanes.height = 2;
    }
    if (canvas_is_drawing(&scene->canvas))
        draw_lanes(scene, row, lanes, y + 1);
    free(lanes.of);
    return MAX(ROW_HEIGHT, lanes.count * lanes.height + (lanes.count > 1 ? 5 : 2));
}

/* What the legend has to explain. */
struct legend_needs {
    bool swatches[PALETTE_SIZE + 1];
    bool shading, failure, unfinished;
};

static struct legend_needs find_legend_needs(struct scene *scene)
{
    struct legend_needs needs = {0};

    for (size_t i = 0; i < scene->rows.tasks.count - scene->rows.hidden_count; i++) {
        uint32_t id = scene->rows.tasks.items[i];
        const struct task *task = &scene->subject->run->tasks.items[id];

        needs.swatches[swatch_of(scene->subject, task)] = true;
        needs.shading |= known(task->cpu_ns);
        needs.failure |= subject_marks_failed(scene->subject, id);
        needs.unfinished |= !(task->flags & TASK_FINISHED);
    }
    return needs;
}

double bars_draw_legend(struct scene *scene, double y)
{
    struct canvas *canvas = &scene->canvas;
    struct legend legend = {MARGIN, scene->width - MARGIN, MARGIN, y + 7};
    struct legend_needs needs = find_legend_needs(scene);

    for (size_t i = 0; i <= PALETTE_SIZE; i++) {
        const char *label = i == OTHER_SWATCH ? "other" : scene->subject->colour_keys[i];
        if (needs.swatches[i] && (i != OTHER_SWATCH || scene->subject->colour_keys[0]))
            canvas_fill(canvas, legend_add(canvas, &legend, label),
                        shade(swatch_colour(i), needs.shading ? 1 : NAN));
    }
    legend.x += legend.x > legend.left ? 14 : 0;
    if (needs.shading)
        canvas_fill(canvas, legend_add(canvas, &legend, "paler: less CPU"), shade(colour_of(0), 0));
    causes_add_to_legend(scene, &legend);
    if (needs.failure)
        canvas_outline(canvas, legend_add(canvas, &legend, "failed"), COLOUR_ALARM, 1.5);
    if (needs.unfinished) {
        struct box box = legend_add(canvas, &legend, "still running");
        box.width -= 4;
        canvas_fill(canvas, box, shade(COLOUR_OTHER, 0));
        draw_arrow(canvas, box);
    }
    return legend.x > legend.left ? legend.y + 9 : y;
}

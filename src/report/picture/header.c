/* The top of a picture: what ran and where, and its totals. */
#include <string.h>
#include <time.h>

#include "analyze/tasks/signals.h"
#include "base/clock.h"
#include "report/layout/all_gpus.h"
#include "report/picture/scene.h"
#include "report/picture/sentences.h"

const char *header_title(const struct run *run, const struct picture_options *options)
{
    const char *title = run_fact(run, NO_ID, FACT_TITLE);

    if (!title || !*title)
        title = options->input_name ? options->input_name : run_fact(run, NO_ID, FACT_FORMAT);
    return title ? title : "runchart";
}

static void append_item(struct buffer *line, const char *text)
{
    if (text && *text)
        buffer_printf(line, "%s%s", line->size ? "  ·  " : "", text);
}

static void append_count(struct buffer *line, int64_t count, const char *noun)
{
    append_item(line, units_count(count).text);
    buffer_printf(line, " %s%s", noun, count == 1 ? "" : "s");
}

static void append_machine(struct buffer *line, const struct run *run)
{
    uint32_t host = run_find_track(run, TRACK_HOST, 0), gpu = run_find_track(run, TRACK_GPU, 0);
    int64_t cpus = known_from_double(run_fact_number(run, host, FACT_CPUS));
    int64_t counts[TRACK_KIND_COUNT] = {0};

    ARRAY_EACH(track, &run->tracks)
        counts[track->kind] += run_enclosing_track(run, track->parent, track->kind) == NO_ID;
    if (run->tree_outcomes.count > 1)
        append_count(line, (int64_t)run->tree_outcomes.count, "rank");
    if (counts[TRACK_HOST] > 1)
        append_count(line, counts[TRACK_HOST], "host");
    if (counts[TRACK_HOST] == 1) {
        append_item(line, run->tracks.items[host].name);
        if (known(cpus))
            append_count(line, cpus, "CPU");
        append_item(line, run_fact(run, host, FACT_KERNEL));
    }
    if (gpu == NO_ID)
        return;
    append_count(line, counts[TRACK_GPU], "GPU");
    const char *model = run->tracks.items[gpu].name;
    ARRAY_EACH(track, &run->tracks)
        if (track->kind == TRACK_GPU && track->parent == run->tracks.items[gpu].parent &&
            strcmp(track->name, model) != 0)
            return;
    if (*model)
        buffer_printf(line, " (%s)", model);
}

double header_draw_title(struct canvas *canvas, const struct run *run, const char *title,
                         double width)
{
    struct buffer line = {0};
    time_t seconds = known_or(run->outcome.wall_clock_ns, 0) / NS_PER_S;
    struct tm parts;
    char date[48];

    if (seconds > 0 && gmtime_r(&seconds, &parts) &&
        strftime(date, sizeof(date), "%Y-%m-%d %H:%M UTC", &parts))
        append_item(&line, date);
    append_machine(&line, run);
    canvas_text(canvas, MARGIN, 28, (struct pen){18, COLOUR_INK, true, .max_width = width}, title);
    canvas_text(canvas, MARGIN, 50, (struct pen){11, COLOUR_MUTED, .max_width = width},
                buffer_text(&line));

    double bottom = line.size ? 64 : 48;
    canvas->failed |= line.failed;
    buffer_free(&line);
    return bottom;
}

/* Where the next figure goes. */
struct tiles {
    struct scene *scene;
    double x, y;
};

static void draw_tile(struct tiles *tiles, const char *caption, const char *figure, colour ink)
{
    struct canvas *canvas = &tiles->scene->canvas;
    struct pen small = {10.5, COLOUR_MUTED}, large = {16, ink, true};
    double width =
        MAX(canvas_measure(canvas, small, caption), canvas_measure(canvas, large, figure));

    if (tiles->x + width > tiles->scene->width - MARGIN) {
        tiles->x = MARGIN;
        tiles->y += 44;
    }
    canvas_text(canvas, tiles->x, tiles->y + 12, large, figure);
    canvas_text(canvas, tiles->x, tiles->y + 30, small, caption);
    tiles->x += width + 30;
}

static void draw_bytes(struct tiles *tiles, const char *caption, int64_t bytes)
{
    if (known(bytes))
        draw_tile(tiles, caption, units_bytes((double)bytes).text, COLOUR_INK);
}

static void draw_peak_memory(struct tiles *tiles, const struct totals *totals)
{
    char caption[128] = "peak memory, estimated";

    if (known(totals->peak_memory_min_bytes) && known(totals->peak_memory_max_bytes))
        snprintf(caption, sizeof(caption), "peak memory, estimated: %s to %s",
                 units_bytes((double)totals->peak_memory_min_bytes).text,
                 units_bytes((double)totals->peak_memory_max_bytes).text);
    draw_bytes(tiles, totals->peak_is_estimated ? caption : "peak memory",
               totals->peak_memory_bytes);
}

static void draw_percent(struct tiles *tiles, const char *caption, double percent)
{
    static const struct panel in_percent = {.unit = UNIT_PERCENT};

    if (isfinite(percent))
        draw_tile(tiles, caption, axis_quantity(percent, &in_percent).text, COLOUR_INK);
}

static void draw_gpu_tiles(struct tiles *tiles, const gpu_totals_array *gpus)
{
    struct all_gpus all = gpus_add_up(gpus);

    draw_percent(tiles, "mean GPU use", all.mean_utilization_pct);
    if (known(all.busy_ns))
        draw_tile(tiles, gpus->count > 1 ? "in kernels, summed over GPUs" : "in GPU kernels",
                  units_duration(all.busy_ns).text, COLOUR_INK);
    draw_bytes(tiles, gpus->count > 1 ? "peak on one GPU" : "peak GPU memory",
               all.peak_memory_bytes);
}

static double draw_totals(struct scene *scene, double y)
{
    const struct summary *summary = scene->subject->summary;
    const struct totals *totals = &summary->totals;
    const struct outcome *outcome = &summary->run->outcome;
    struct quantity status = status_name(outcome->exit_code, outcome->signal);
    struct tiles tiles = {scene, MARGIN, y};

    if (known(totals->duration_ns))
        draw_tile(&tiles, run_is_cropped(summary->run) ? "of the run" : "wall time",
                  units_duration(totals->duration_ns).text, COLOUR_INK);
    if (known(totals->cpu_ns))
        draw_tile(&tiles, "CPU time", units_duration(totals->cpu_ns).text, COLOUR_INK);
    else
        draw_percent(&tiles, "mean host CPU", summary->host.cpu_busy_pct);
    draw_peak_memory(&tiles, totals);
    draw_gpu_tiles(&tiles, &summary->gpus);
    draw_bytes(&tiles, "read", totals->read_bytes);
    draw_bytes(&tiles, "written", totals->write_bytes);
    if (totals->task_count > 0)
        draw_tile(&tiles, task_noun(totals->main_kind, totals->task_count),
                  units_count(totals->task_count).text, COLOUR_INK);
    if (totals->failed_count > 0)
        draw_tile(&tiles, "failed", units_count(totals->failed_count).text,
                  outcome->exit_code == 0 ? COLOUR_INK : COLOUR_ALARM);
    if (outcome->exit_code > 0 || outcome->signal > 0)
        draw_tile(&tiles, "outcome", status.text, COLOUR_ALARM);
    if (outcome->flags & OUTCOME_INCOMPLETE)
        draw_tile(&tiles, "the data was cut off", "incomplete", COLOUR_ALARM);
    return tiles.x > MARGIN ? tiles.y + 46 : y;
}

double header_draw(struct scene *scene)
{
    struct canvas *canvas = &scene->canvas;
    double room = scene->width - 2 * MARGIN;

    if (scene->part_count > 1) {
        buffer_printf(scene_text(scene), "part %zu of %zu", scene->part + 1, scene->part_count);
        room -= 16 + canvas_text(canvas, scene->width - MARGIN, 29,
                                 (struct pen){12, COLOUR_MUTED, .align = ALIGN_RIGHT},
                                 buffer_text(&scene->text));
    }
    double y = header_draw_title(canvas, scene->subject->run, scene->subject->title, room);
    y = sentences_draw(
        &(struct heading){scene->subject->summary, canvas, &scene->text, scene->width, true},
        draw_totals(scene, y));
    canvas_fill(canvas, (struct box){MARGIN, y, scene->width - 2 * MARGIN, 1}, COLOUR_RULE);
    return y + 6;
}

/* One-line charts over the run's time. A blank is unknown; the lowest bar is zero. */
#include "report/text/summary/parts.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

enum {
    MOST_CELLS = 100,
    FEWEST_CELLS = 16,
    SCALE_WIDTH = 12, /* " 1023 MiB", " 128 cores" */
    FEWEST_POINTS = 5,
    MOST_GPUS = 4,
};

struct strips {
    struct buffer *out;
    int64_t from_ns, to_ns;
    size_t cells, drawn;
    bool colour;
    double values[MOST_CELLS];
};

/* Fills `values` with each cell's mean or peak, and returns the largest; NaN if there is no chart.
 */
static double measure(struct strips *strips, const struct curve *curve, bool keep_peaks)
{
    struct curve_stats buckets[MOST_CELLS];
    double largest = NAN;

    if (curve->points.count < FEWEST_POINTS)
        return NAN;
    curve_buckets(curve, strips->from_ns, strips->to_ns, buckets, strips->cells);
    for (size_t i = 0; i < strips->cells; i++) {
        strips->values[i] = keep_peaks ? buckets[i].max : buckets[i].mean;
        largest = fmax(largest, strips->values[i]);
    }
    return largest;
}

static void draw(struct strips *strips, const char *label, const char *style, double top,
                 const char *scale)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct buffer *out = strips->out;

    buffer_printf(out, "%s%-*s", strips->drawn++ ? "" : "\n", SUMMARY_LABEL_WIDTH, label);
    style_append(out, strips->colour, style);
    for (size_t i = 0; i < strips->cells; i++) {
        double share = fmin(fmax(top > 0 ? strips->values[i] / top : 0, 0), 1);
        buffer_puts(out, isnan(strips->values[i]) ? " " : bars[lround(share * 7)]);
    }
    style_append(out, strips->colour, STYLE_RESET STYLE_DIM);
    buffer_putc(out, ' ');
    text_append_fitted(out, scale, SCALE_WIDTH - 1);
    style_append(out, strips->colour, STYLE_RESET);
    buffer_putc(out, '\n');
}

static void draw_cores(struct strips *strips, const struct timeline *timeline)
{
    bool counts_tasks = timeline->cores_source == TIMELINE_TASKS;
    double top = measure(strips, &timeline->cores, false);
    char scale[48];

    if (isnan(top))
        return;
    /* Whole cores, unless sampling only just took it over one. */
    top = fmax(1, ceil(top - 0.15));
    if (!counts_tasks)
        top = fmin(top, ceil(timeline->core_limit));
    snprintf(scale, sizeof(scale), "%s %s", units_number(top).text,
             counts_tasks ? "at once"
             : top == 1   ? "core"
                          : "cores");
    draw(strips, counts_tasks ? "Tasks" : "CPU", STYLE_BLUE, top, scale);
}

static void draw_memory(struct strips *strips, const struct summary *summary)
{
    const struct totals *totals = &summary->totals;
    double top = measure(strips, &summary->timeline.memory, true);

    if (isnan(top))
        return;
    if (known(totals->peak_memory_bytes) && totals->peak_memory_time_ns >= strips->from_ns &&
        totals->peak_memory_time_ns <= strips->to_ns) {
        double share = (double)(totals->peak_memory_time_ns - strips->from_ns) /
                       (double)(strips->to_ns - strips->from_ns);
        double *cell =
            &strips->values[MIN((size_t)(share * (double)strips->cells), strips->cells - 1)];
        *cell = fmax(*cell, (double)totals->peak_memory_bytes);
        top = fmax(top, *cell);
    }
    draw(strips, "Memory", STYLE_MAGENTA, top, units_bytes(top).text);
}

/* The host's load stands in for cores where the number of CPUs is not known. */
static int draw_host(struct strips *strips, const struct summary *summary)
{
    const struct run *run = summary->run;
    uint32_t host = run_find_track(run, TRACK_HOST, 0);
    enum timeline_source source = summary->timeline.cores_source;
    struct curve busy = {0};

    if (source == TIMELINE_TREE || source == TIMELINE_HOST)
        return 0;
    int rc = curve_from_series(run, run_series(run, host, METRIC_HOST_CPU_BUSY), &busy);
    if (!isnan(measure(strips, &busy, false)))
        draw(strips, "CPU", STYLE_CYAN, 100, "100%");
    curve_free(&busy);
    return rc;
}

static int draw_gpus(struct strips *strips, const struct summary *summary)
{
    struct curve activity = {0};
    size_t drawn = 0;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < summary->gpus.count && drawn < MOST_GPUS; i++) {
        const struct gpu_totals *gpu = &summary->gpus.items[i];
        char label[SUMMARY_LABEL_WIDTH];
        if (gpu->is_instance || gpu->host != summary->gpus.items[0].host)
            continue;
        rc = gpu_activity(summary->run, gpu, &activity);
        if (!(measure(strips, &activity, false) > 0))
            continue;
        snprintf(label, sizeof(label), known(gpu->index) ? "GPU %" PRId64 : "GPU", gpu->index);
        draw(strips, label, STYLE_GREEN, 100, "100%");
        drawn++;
    }
    curve_free(&activity);
    return rc;
}

static void draw_axis(const struct strips *strips)
{
    struct quantity from = units_duration(strips->from_ns), to = units_duration(strips->to_ns);
    size_t used = text_width(from.text) + text_width(to.text);

    style_append(strips->out, strips->colour, STYLE_DIM);
    buffer_printf(strips->out, "%*s%s%*s%s", SUMMARY_LABEL_WIDTH, "", from.text,
                  (int)(strips->cells > used ? strips->cells - used : 1), "", to.text);
    style_append(strips->out, strips->colour, STYLE_RESET);
    buffer_putc(strips->out, '\n');
}

int summary_append_strips(struct buffer *out, const struct summary *summary, size_t width,
                          bool colour)
{
    const struct outcome *outcome = &summary->run->outcome;
    struct strips strips = {out, outcome->start_ns, outcome->end_ns, .colour = colour};

    if (summary->totals.duration_ns <= 0 ||
        width < SUMMARY_LABEL_WIDTH + FEWEST_CELLS + SCALE_WIDTH)
        return 0;
    strips.cells = MIN(width - SUMMARY_LABEL_WIDTH - SCALE_WIDTH, MOST_CELLS);
    int rc = draw_host(&strips, summary);
    draw_cores(&strips, &summary->timeline);
    draw_memory(&strips, summary);
    if (rc == 0)
        rc = draw_gpus(&strips, summary);
    if (strips.drawn > 0)
        draw_axis(&strips);
    return rc;
}

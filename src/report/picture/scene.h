/*
 * One timeline picture, and the parts that draw it. Each part draws from `y` down and returns
 * where the next begins. All run twice: first to measure, then to draw.
 */
#ifndef RUNCHART_REPORT_PICTURE_SCENE_H
#define RUNCHART_REPORT_PICTURE_SCENE_H

#include "analyze/summary/summary.h"
#include "base/units.h"
#include "report/layout/panels.h"
#include "report/picture/canvas.h"
#include "transform/prune/prune.h"

#define MARGIN 20.0
#define PLOT_COLUMNS 680
#define RIGHT_GUTTER 70.0
#define MOST_FINDINGS 3

struct annotation {
    const char *name;
    int64_t time_ns;
};

/* What all the pictures of a split have in common. */
struct subject {
    const struct run *run;
    const struct picture_options *options;
    const char *title;
    struct summary *summary;
    struct panels panels;
    ARRAY(struct annotation) annotations;
    id_array pinned;
    bool *harmless;           /* by task: see harmless_failures */
    int64_t start_ns, end_ns; /* after --crop-after */
    id_array tasks;           /* those left by that and by --min-duration, by start */
    size_t too_late_count, too_short_count;
    const char *colour_keys[PALETTE_SIZE]; /* the programs or categories that have a colour */
    bool many_hosts;
};

struct chart {
    const struct panel *panel;
    struct curve_stats (*columns)[PLOT_COLUMNS]; /* for each line */
    struct curve_stats whole;                    /* of the first line */
    double low, high;                            /* the extremes that are drawn */
    const struct gpu_totals *gpu;                /* whose kernels it shows, or NULL */
};

struct scene {
    const struct subject *subject;
    struct canvas canvas;
    int64_t start_ns, end_ns; /* never equal */
    size_t part, part_count;
    bool keeps_all;
    struct rows rows;
    ARRAY(struct chart) charts;
    size_t omitted_charts;
    uint32_t path_tasks[PLOT_COLUMNS]; /* that holds the critical path there, or NO_ID */
    double plot_x, width;
    struct buffer text; /* scratch */
};

static inline double scene_x(const struct scene *scene, int64_t time_ns)
{
    double offset = (double)(CLAMP(time_ns, scene->start_ns, scene->end_ns) - scene->start_ns);

    return scene->plot_x + PLOT_COLUMNS * offset / (double)(scene->end_ns - scene->start_ns);
}

/* At least a pixel wide. */
static inline struct box scene_box(const struct scene *scene, int64_t start_ns, int64_t end_ns,
                                   double y, double height)
{
    double x = MIN(scene_x(scene, start_ns), scene->plot_x + PLOT_COLUMNS - 1);

    return (struct box){x, y, MAX(1, scene_x(scene, end_ns) - x), height};
}

static inline bool scene_shows(const struct scene *scene, int64_t start_ns, int64_t end_ns)
{
    return end_ns >= scene->start_ns && start_ns <= scene->end_ns;
}

static inline bool subject_marks_failed(const struct subject *subject, uint32_t task)
{
    return task_failed(&subject->run->tasks.items[task]) && !subject->harmless[task];
}

/* The scratch buffer, emptied. */
static inline struct buffer *scene_text(struct scene *scene)
{
    buffer_clear(&scene->text);
    return &scene->text;
}

/* Fills the subject from its run and options. Release it whatever is returned. */
int subject_prepare(struct subject *subject, struct error *err);
void subject_release(struct subject *subject);

/* Draws the scene's rows and charts to `out`, or fails with -EFBIG and advice. */
int scene_draw(struct scene *scene, FILE *out, struct error *err);

/* The title and the machine, which a flame graph has too. */
const char *header_title(const struct run *run, const struct picture_options *options);
double header_draw_title(struct canvas *canvas, const struct run *run, const char *title,
                         double width);
double header_draw(struct scene *scene);

double axis_draw(struct scene *scene, double y);
void axis_draw_grid(struct scene *scene, double top, double bottom);

/* The round number at or above a positive value: round in KiB, MiB and so on for bytes. */
double axis_ceiling(double value, enum unit unit);
struct quantity axis_quantity(double value, const struct panel *panel);

/* Findings, phases, marks, gaps and annotations: strips, and what goes behind and over the rest. */
double events_draw(struct scene *scene, double y);
void events_draw_behind(struct scene *scene, double top, double bottom);
void events_draw_over(struct scene *scene, double top, double bottom);
void events_draw_badge(struct canvas *canvas, double x, double y, size_t finding);

int charts_prepare(struct scene *scene); /* zero or -ENOMEM */
void charts_release(struct scene *scene);
double charts_draw(struct scene *scene, double y);

/* "process", "tasks" and so on. */
const char *task_noun(enum task_kind kind, int64_t count);

/* The width that the rows' labels would like. */
double rows_label_width(struct scene *scene);
double rows_draw_heading(struct scene *scene, double y);
double rows_draw(struct scene *scene, double y);

#endif

/* Which series of a run go in which chart: the one plan that the pictures and the page follow. */
#ifndef RUNCHART_REPORT_LAYOUT_PANELS_H
#define RUNCHART_REPORT_LAYOUT_PANELS_H

#include "analyze/series/curve.h"

/* More owners (ranks, hosts, GPUs) than this are shown as their highest and lowest. */
#define PANEL_MAX_LINES 8

enum line_style {
    LINE_AREA,    /* filled from zero, over the earlier lines */
    LINE_STACKED, /* filled on top of the panel's first line and earlier stacked ones */
    LINE_STROKE,
};

enum line_source {
    LINE_SUM, /* of those of its series that are known at each moment; likewise the next two */
    LINE_HIGHEST,
    LINE_LOWEST,
    LINE_BUILD_STEPS, /* the number of build steps that are running; it has no series */
};

struct panel_line {
    const char *label; /* raw text: "read", "GPU 1", "rank 3" */
    enum line_style style;
    enum line_source source;
    bool estimated;
    ARRAY(uint32_t) series;
};

struct panel {
    const char *title; /* raw text */
    enum unit unit;    /* of the values that panel_line_steps gives */
    bool per_second;   /* a counter's rate: bytes a second, for example */
    bool minor;        /* a detail, which a short view may leave out */
    double limit;      /* the most that there is (cores, memory, power, 100%), or NaN */
    ARRAY(struct panel_line) lines;
};

struct panels {
    ARRAY(struct panel) list; /* in the order to show them */
    int64_t start_ns, end_ns; /* the run's span; if `untimed`, that of the readings */
    bool untimed;             /* times only give the readings' order */
    struct pool texts;
};

/* Plans every chart. Series of single processes are left out. Zero or -ENOMEM; free either way. */
int panels_build(const struct run *run, struct panels *out);
void panels_free(struct panels *panels);

/*
 * Replaces `out` with the points of a line's curve, in its panel's unit. A very long series is
 * condensed, as by curve_outline. Zero or -ENOMEM.
 */
int panel_line_steps(const struct run *run, const struct panel_line *line, point_array *out);

#endif

/* The page's charts, in sections: those of the whole run, then those of each host, rank and GPU. */
#include "base/clock.h"
#include "report/layout/all_gpus.h"
#include "report/page/parts.h"

/* How many joined steps the lines of the whole run share, and those of the owners' sections. */
enum {
    STEPS_FOR_RUN = 250000,
    STEPS_FOR_OWNERS = 200000,
    FEWEST_STEPS = 64,
};

enum panel_class {
    PANELS_MAIN = 1 << 0,
    PANELS_GPU = 1 << 1,
    PANELS_HOST = 1 << 2, /* of the whole machine, where the command has charts of its own */
    PANELS_MINOR = 1 << 3,
    PANELS_ALL = PANELS_MAIN | PANELS_GPU | PANELS_HOST | PANELS_MINOR,
};

struct chart_writer {
    struct page *page;
    struct buffer block;
    struct curve curve;
    size_t most_steps;
    int64_t reading_step_ns; /* 0 if the run has a timeline */
};

static enum panel_class class_of(const struct page *page, const struct run *run,
                                 const struct panel *panel)
{
    const struct panel_line *line = panel->lines.items;

    if (panel->minor)
        return PANELS_MINOR;
    if (panel->lines.count == 0 || line->series.count == 0)
        return PANELS_MAIN;

    const struct series *about = &run->series.items[line->series.items[0]].about;
    if (about->metric >= METRIC_GPU_UTILIZATION && about->metric <= METRIC_GPU_RESERVED)
        return PANELS_GPU;
    if (about->metric != METRIC_CUSTOM &&
        run_enclosing_track(run, about->track, TRACK_TREE) == NO_ID &&
        page->summary->timeline.cores_source == TIMELINE_TREE)
        return PANELS_HOST;
    return PANELS_MAIN;
}

static void begin_panel(struct page *page, const struct panel *panel)
{
    struct json_writer *json = &page->meta;

    json_begin_object(json, NULL);
    page_text(page, "title", panel->title);
    page_text(page, "unit", unit_name(panel->unit));
    json_bool(json, "perSecond", panel->per_second);
    json_double(json, "limit", panel->limit);
    json_begin_array(json, "lines");
}

static void put_steps(struct chart_writer *writer, const point_array *points)
{
    struct step_limits limits = {writer->most_steps, .tail_ns = writer->reading_step_ns};

    block_put_steps(&writer->block, points, limits);
}

static void put_panel(struct chart_writer *writer, const struct run *run, const struct panel *panel)
{
    struct page *page = writer->page;

    begin_panel(page, panel);
    ARRAY_EACH(line, &panel->lines) {
        json_begin_object(&page->meta, NULL);
        page_textf(page, "name", "%s%s", *line->label ? line->label : panel->title,
                   line->estimated ? " (estimated)" : "");
        json_bool(&page->meta, "filled", line->style != LINE_STROKE);
        json_end_object(&page->meta);
        page->failed |= panel_line_steps(run, line, &writer->curve.points) != 0;
        put_steps(writer, &writer->curve.points);
    }
    page_end_list(page);
}

static void put_kernel_panels(struct chart_writer *writer)
{
    struct page *page = writer->page;

    ARRAY_EACH(gpu, &page->summary->gpus) {
        if (!gpu_is_known_by_kernels(page->run, gpu))
            continue;
        begin_panel(page, &(struct panel){"Kernel running", UNIT_PERCENT, .limit = 100});
        json_begin_object(&page->meta, NULL);
        page_track_name(page, "name", gpu->track);
        json_bool(&page->meta, "filled", true);
        json_bool(&page->meta, "isOnOrOff", true);
        json_end_object(&page->meta);
        page->failed |= gpu_activity(page->run, gpu, &writer->curve) != 0;
        put_steps(writer, &writer->curve.points);
        page_end_list(page);
    }
}

/* The section is named `title`, or else after `owner`. */
static void put_section(struct chart_writer *writer, const struct run *run,
                        const struct panels *panels, unsigned classes, const char *title,
                        uint32_t owner)
{
    struct page *page = writer->page;

    json_begin_object(&page->meta, NULL);
    if (title)
        page_text(page, "title", title);
    else
        page_track_name(page, "title", owner);
    json_bool(&page->meta, "isMain",
              !(classes & PANELS_MINOR) && !(classes == PANELS_HOST && page->many_hosts));
    json_bool(&page->meta, "isCompact", classes == PANELS_HOST);
    json_bool(&page->meta, "isOwned", !title);
    page_rank(page, "rank", owner);
    json_begin_array(&page->meta, "panels");
    if (classes == PANELS_GPU)
        put_kernel_panels(writer);
    ARRAY_EACH(panel, &panels->list)
        if (class_of(page, run, panel) & classes)
            put_panel(writer, run, panel);
    page_end_list(page);
}

/* The rank, GPU or host whose section shows the series; NO_ID if it is the only one of its kind. */
static uint32_t owner_of(const struct page *page, const struct run_series *series)
{
    const struct run *run = page->run;
    uint32_t track = series->about.track;

    if (track == NO_ID || run->tracks.items[track].task != NO_ID)
        return NO_ID;

    uint32_t tree = run_enclosing_track(run, track, TRACK_TREE);
    uint32_t gpu = run_enclosing_track(run, track, TRACK_GPU);
    if (tree != NO_ID)
        return page->summary->ranks.count > 1 ? tree : NO_ID;
    if (gpu != NO_ID)
        return page->summary->gpus.count > 1 ? gpu : NO_ID;
    return page->many_hosts ? run_enclosing_track(run, track, TRACK_HOST) : NO_ID;
}

struct owned_series {
    uint32_t owner, series;
};

typedef ARRAY(struct owned_series) owned_array;

static int by_owner(const void *left, const void *right, void *page)
{
    return page_compare_tracks(&((const struct owned_series *)left)->owner,
                               &((const struct owned_series *)right)->owner, page);
}

/* Plans the charts of a view of the run that borrows only one owner's series. */
static void put_owner(struct chart_writer *writer, const struct owned_series *owned, size_t count)
{
    struct page *page = writer->page;
    struct run view = *page->run;
    struct panels panels = {0};

    view.tasks.count = 0;
    view.series.count = count;
    view.series.items = calloc(count, sizeof(*view.series.items));
    for (size_t i = 0; view.series.items && i < count; i++)
        view.series.items[i] = page->run->series.items[owned[i].series];
    if (view.series.items && panels_build(&view, &panels) == 0)
        put_section(writer, &view, &panels, PANELS_ALL, NULL, owned->owner);
    else
        page->failed = true;
    panels_free(&panels);
    free(view.series.items);
}

static void put_owners(struct chart_writer *writer)
{
    struct page *page = writer->page;
    owned_array owned = {0};

    for (uint32_t id = 0; id < page->run->series.count; id++) {
        struct owned_series one = {owner_of(page, &page->run->series.items[id]), id};
        page->failed |= one.owner != NO_ID && !ARRAY_PUSH(&owned, one);
    }
    page->failed |=
        array_sort_stable(owned.items, owned.count, sizeof(*owned.items), by_owner, page) != 0;
    writer->most_steps = MAX(STEPS_FOR_OWNERS / MAX(owned.count, 1), FEWEST_STEPS);
    for (size_t first = 0, end = 0; first < owned.count; first = end) {
        while (end < owned.count && owned.items[end].owner == owned.items[first].owner)
            end++;
        put_owner(writer, owned.items + first, end - first);
    }
    ARRAY_FREE(&owned);
}

/* Readings without times are evenly spaced, and the longest series spans them all. */
static int64_t reading_step_ns(const struct run *run, const struct panels *panels)
{
    size_t most = 0;

    if (!panels->untimed)
        return 0;
    ARRAY_EACH(series, &run->series)
        most = MAX(most, series->readings.count);
    return most > 1 ? MAX((panels->end_ns - panels->start_ns) / (int64_t)(most - 1), 1) : NS_PER_S;
}

static void put_span(struct chart_writer *writer, const struct panels *panels)
{
    struct json_writer *json = &writer->page->meta;
    int64_t end_ns = panels->end_ns + writer->reading_step_ns;

    json_begin_array(json, "span");
    json_int(json, NULL, panels->start_ns);
    json_int(json, NULL, end_ns > panels->start_ns ? end_ns : end_ns + NS_PER_S);
    json_end_array(json);
    json_int(json, "readingStep", panels->untimed ? writer->reading_step_ns : UNKNOWN);
}

void page_put_charts(struct page *page)
{
    const struct run *run = page->run;
    struct chart_writer writer = {.page = page};
    struct panels panels;
    size_t lines = 1 + page->summary->gpus.count;

    page->failed |= panels_build(run, &panels) != 0;
    ARRAY_EACH(panel, &panels.list)
        lines += panel->lines.count;
    writer.most_steps = MAX(STEPS_FOR_RUN / lines, FEWEST_STEPS);
    writer.reading_step_ns = reading_step_ns(run, &panels);
    put_span(&writer, &panels);

    json_begin_array(&page->meta, "sections");
    put_section(&writer, run, &panels, PANELS_MAIN, "Resources", NO_ID);
    put_section(&writer, run, &panels, PANELS_GPU, "GPUs", NO_ID);
    put_section(&writer, run, &panels, PANELS_HOST, page->many_hosts ? "Whole hosts" : "Whole host",
                NO_ID);
    put_section(&writer, run, &panels, PANELS_MINOR, "More charts", NO_ID);
    put_owners(&writer);
    json_end_array(&page->meta);

    page_put_block(page, "series", &writer.block);
    curve_free(&writer.curve);
    panels_free(&panels);
}

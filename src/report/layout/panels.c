/* Sorts a run's series into charts. */
#include "report/layout/panels.h"

#include "analyze/series/track_label.h"

#define RECIPE_PARTS 4

/* One metric of a chart. A detail is the first to go when several owners crowd the chart. */
struct part {
    enum metric metric;
    const char *label;
    enum line_style style;
    bool detail;
};

struct recipe {
    const char *title;
    const char *limit_fact;
    bool minor;
    struct part parts[RECIPE_PARTS]; /* the first without a label ends them */
};

static const struct recipe recipes[] = {
    {"CPU", FACT_CPU_LIMIT, false, {{METRIC_CPU_TIME, "in use", LINE_AREA}}},
    {"Host CPU",
     NULL,
     false,
     {{METRIC_HOST_CPU_BUSY, "busy", LINE_AREA},
      {METRIC_HOST_CPU_IOWAIT, "I/O wait", LINE_STACKED, true},
      {METRIC_HOST_CPU_SYSTEM, "kernel", LINE_AREA, true},
      {METRIC_HOST_CPU_STEAL, "stolen", LINE_STACKED, true}}},
    {"Memory", FACT_MEMORY_LIMIT_BYTES, false, {{METRIC_MEMORY, "in use", LINE_AREA}}},
    {"GPU utilization", NULL, false, {{METRIC_GPU_UTILIZATION, "busy", LINE_AREA}}},
    {"GPU memory",
     FACT_MEMORY_BYTES,
     false,
     {{METRIC_GPU_MEMORY, "in use", LINE_AREA},
      {METRIC_GPU_RESERVED, "reserved", LINE_STROKE},
      {METRIC_GPU_ALLOCATED, "allocated", LINE_STROKE}}},
    {"GPU power", FACT_GPU_POWER_LIMIT_W, false, {{METRIC_GPU_POWER, "drawn", LINE_AREA}}},
    {"Disk throughput",
     NULL,
     false,
     {{METRIC_DISK_READ, "read", LINE_AREA}, {METRIC_DISK_WRITE, "written", LINE_STACKED}}},
    {"Disk utilization", NULL, false, {{METRIC_DISK_BUSY, "busiest disk", LINE_AREA}}},
    {"Storage I/O",
     NULL,
     true,
     {{METRIC_READ_BYTES, "read", LINE_AREA}, {METRIC_WRITE_BYTES, "written", LINE_STACKED}}},
    {"Host memory",
     FACT_MEMORY_BYTES,
     false,
     {{METRIC_HOST_MEMORY_USED, "used", LINE_AREA},
      {METRIC_HOST_MEMORY_CACHED, "cache", LINE_STACKED, true},
      {METRIC_HOST_SWAP_USED, "swap", LINE_STROKE, true}}},
    {"Pressure",
     NULL,
     false,
     {{METRIC_PRESSURE_CPU, "CPU", LINE_STROKE},
      {METRIC_PRESSURE_IO, "I/O", LINE_STROKE},
      {METRIC_PRESSURE_MEMORY, "memory", LINE_STROKE}}},
    {"Network",
     NULL,
     true,
     {{METRIC_NET_RECEIVED, "in", LINE_AREA}, {METRIC_NET_SENT, "out", LINE_STACKED}}},
    {"Processes",
     NULL,
     true,
     {{METRIC_PROCESSES, "live", LINE_AREA},
      {METRIC_RUNNING, "running", LINE_STROKE, true},
      {METRIC_BLOCKED, "blocked", LINE_STROKE, true}}},
    {"Error of the memory estimate",
     NULL,
     true,
     {{METRIC_MEMORY_MARGIN_ABOVE, "may be more by", LINE_STROKE},
      {METRIC_MEMORY_MARGIN_BELOW, "may be less by", LINE_STROKE}}},
    {"GPU clocks",
     NULL,
     true,
     {{METRIC_GPU_CLOCK, "compute", LINE_STROKE},
      {METRIC_GPU_MEMORY_CLOCK, "memory", LINE_STROKE, true}}},
};

/* A series that is to be charted. Its owner is its track, or the host for a disk. */
struct member {
    uint32_t chart; /* an index into `recipes`, or beyond them for a chart of one metric or name */
    uint32_t part;
    uint32_t owner;
    uint32_t series;
};

struct planner {
    const struct run *run;
    struct panels *out;
    ARRAY(struct member) members;
    struct map own_charts; /* from a custom series' name to its chart */
    bool many_hosts;
    bool failed;
};

static void place(struct planner *planner, const struct series *about, struct member *member)
{
    for (uint32_t chart = 0; chart < COUNT_OF(recipes); chart++) {
        for (uint32_t part = 0; part < RECIPE_PARTS && recipes[chart].parts[part].label; part++) {
            if (recipes[chart].parts[part].metric == about->metric) {
                member->chart = chart;
                member->part = part;
                return;
            }
        }
    }
    member->chart = COUNT_OF(recipes) + about->metric;
    if (about->metric != METRIC_CUSTOM)
        return;
    uint64_t key = hash_number(map_pointer_key(about->name)) + about->unit * 2 + about->kind;
    uint64_t *chart = map_ensure(&planner->own_charts, key, planner->own_charts.count);
    planner->failed |= !chart;
    member->chart = COUNT_OF(recipes) + METRIC_COUNT + (chart ? (uint32_t)*chart : 0);
}

static void plan_series(struct planner *planner, uint32_t id)
{
    const struct run *run = planner->run;
    const struct run_series *series = &run->series.items[id];
    struct member member = {.owner = series->about.track, .series = id};
    const struct track *track = member.owner == NO_ID ? NULL : &run->tracks.items[member.owner];
    bool custom = series->about.metric == METRIC_CUSTOM;

    if (series->readings.count == 0 || series->about.unit == UNIT_CODE ||
        series->about.metric == METRIC_SYSTEM_TIME || series->about.metric == METRIC_PAGE_FAULTS ||
        (track && track->task != NO_ID && !custom) ||
        ((series->about.flags & SERIES_UNTIMED) && !planner->out->untimed))
        return;
    place(planner, &series->about, &member);
    if (track && track->kind == TRACK_DISK && member.chart < COUNT_OF(recipes))
        member.owner = track->parent;
    planner->failed |= !ARRAY_PUSH(&planner->members, member);
}

static int by_place(const void *left, const void *right)
{
    const struct member *a = left, *b = right;

    if (a->chart != b->chart)
        return COMPARE(a->chart, b->chart);
    if (a->part != b->part)
        return COMPARE(a->part, b->part);
    return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->series, b->series);
}

/* Takes the label's text and empties it. */
static void add_line(struct planner *planner, struct panel *panel, struct buffer *label,
                     struct panel_line line, const struct member *members, size_t count)
{
    line.label = pool_add_text(&planner->out->texts, buffer_text(label));
    planner->failed |= !line.label || label->failed;
    buffer_free(label);
    for (size_t i = 0; i < count; i++) {
        const struct series *about = &planner->run->series.items[members[i].series].about;
        line.estimated |= (about->flags & SERIES_ESTIMATED) != 0;
        planner->failed |= !ARRAY_PUSH(&line.series, members[i].series);
    }
    if (!ARRAY_PUSH(&panel->lines, line)) {
        planner->failed = true;
        ARRAY_FREE(&line.series);
    }
}

/* How many members, from the first, share its part, and if `by_owner` its owner too. */
static size_t stretch(const struct member *members, size_t count, bool by_owner)
{
    size_t length = 1;

    while (length < count && members[length].part == members->part &&
           (!by_owner || members[length].owner == members->owner))
        length++;
    return length;
}

struct line_counts {
    size_t lines, main_lines; /* at one for each part and owner; and without the details */
    size_t main_parts;
    bool one_owner_a_part;
};

static struct line_counts count_lines(const struct recipe *recipe, const struct member *members,
                                      size_t count)
{
    struct line_counts counts = {.one_owner_a_part = true};

    for (size_t i = 0; i < count; i += stretch(members + i, count - i, true)) {
        bool is_main = !recipe->parts[members[i].part].detail;
        bool new_part = i == 0 || members[i].part != members[i - 1].part;

        counts.lines++;
        counts.main_lines += is_main;
        counts.main_parts += is_main && new_part;
        counts.one_owner_a_part &= new_part;
    }
    return counts;
}

static void add_part(struct planner *planner, struct panel *panel, const struct part *part,
                     struct line_counts counts, const struct member *members, size_t count)
{
    bool everything = counts.lines <= PANEL_MAX_LINES || counts.main_lines == 0;
    size_t lines = everything ? counts.lines : counts.main_lines;
    bool name_part = part->label && *part->label && (counts.main_parts > 1 || part->detail);
    struct panel_line line = {.style = counts.one_owner_a_part ? part->style : LINE_STROKE};
    struct buffer label = {0};

    if (part->detail && !everything)
        return;
    for (int lowest = 0; lines > PANEL_MAX_LINES && lowest < 2; lowest++) {
        buffer_printf(&label, "%s%s%s of %zu", name_part ? part->label : "", name_part ? ", " : "",
                      lowest ? "lowest" : "highest", count);
        line.source = lowest ? LINE_LOWEST : LINE_HIGHEST;
        add_line(planner, panel, &label, line, members, count);
    }
    line.source = panel->unit == UNIT_PERCENT ? LINE_HIGHEST : LINE_SUM;
    for (size_t i = 0, length; lines <= PANEL_MAX_LINES && i < count; i += length) {
        length = stretch(members + i, count - i, true);
        if (!counts.one_owner_a_part)
            track_append_label(&label, planner->run, members[i].owner, planner->many_hosts);
        if (counts.one_owner_a_part || name_part)
            buffer_printf(&label, "%s%s", label.size ? " " : "", part->label);
        add_line(planner, panel, &label, line, members + i, length);
    }
}

static void set_unit(struct panel *panel, const struct series *about)
{
    panel->unit = about->unit;
    if (about->kind != METRIC_COUNTER)
        return;
    if (about->unit == UNIT_NANOSECONDS)
        panel->unit = UNIT_CORES;
    else if (about->unit == UNIT_JOULES)
        panel->unit = UNIT_WATTS;
    else
        panel->per_second = true;
}

static void add_panel(struct planner *planner, const struct member *members, size_t count)
{
    const struct series *about = &planner->run->series.items[members->series].about;
    bool custom = about->metric == METRIC_CUSTOM;
    struct recipe own = {.title = custom ? about->name : metric_info(about->metric)->title,
                         .minor = !custom,
                         .parts = {{about->metric, "", custom ? LINE_STROKE : LINE_AREA}}};
    const struct recipe *recipe =
        members->chart < COUNT_OF(recipes) ? &recipes[members->chart] : &own;
    struct panel panel = {.title = recipe->title, .minor = recipe->minor, .limit = NAN};
    struct line_counts counts = count_lines(recipe, members, count);

    set_unit(&panel, about);
    if (panel.unit == UNIT_PERCENT)
        panel.limit = 100;
    for (size_t i = 0; recipe->limit_fact && i < count; i++)
        panel.limit =
            fmax(panel.limit, run_fact_number(planner->run, members[i].owner, recipe->limit_fact));
    for (size_t i = 0, length; i < count; i += length) {
        length = stretch(members + i, count - i, false);
        add_part(planner, &panel, &recipe->parts[members[i].part], counts, members + i, length);
    }
    planner->out->list.items[planner->out->list.count++] = panel;
}

/* What the ranks of a job use together, where they would otherwise only be seen one by one. */
static void add_job_panel(struct planner *planner, const struct member *members, size_t count)
{
    const struct series *about = &planner->run->series.items[members->series].about;
    struct panel panel = {.limit = NAN};
    struct buffer label = {0};

    if (count < 2 || (about->metric != METRIC_CPU_TIME && about->metric != METRIC_MEMORY) ||
        run_enclosing_track(planner->run, about->track, TRACK_TREE) == NO_ID)
        return;
    panel.title = about->metric == METRIC_MEMORY ? "Memory of the job" : "CPU of the job";
    set_unit(&panel, about);
    buffer_printf(&label, "sum of %zu", count);
    add_line(planner, &panel, &label, (struct panel_line){.source = LINE_SUM}, members, count);
    planner->out->list.items[planner->out->list.count++] = panel;
}

/* A build's log often has no series at all, and its parallelism is the chart that it needs. */
static void add_build_panel(struct planner *planner)
{
    struct panel panel = {.title = "Running tasks", .unit = UNIT_COUNT, .limit = NAN};
    struct buffer label = {0};

    ARRAY_EACH(task, &planner->run->tasks) {
        if (task->kind != TASK_BUILD_STEP)
            continue;
        add_line(planner, &panel, &label, (struct panel_line){.source = LINE_BUILD_STEPS}, NULL, 0);
        planner->out->list.items[planner->out->list.count++] = panel;
        return;
    }
}

static void set_span(const struct run *run, struct panels *out)
{
    bool first = true;

    out->start_ns = run->outcome.start_ns;
    out->end_ns = run->outcome.end_ns;
    out->untimed = !known(run_duration_ns(run));
    ARRAY_EACH(series, &run->series) {
        const struct readings *readings = &series->readings;
        if (!out->untimed || readings->count == 0)
            continue;
        out->start_ns = first ? readings->first_ns : MIN(out->start_ns, readings->first_ns);
        out->end_ns = MAX(first ? INT64_MIN : out->end_ns, readings_last_ns(readings));
        first = false;
    }
}

int panels_build(const struct run *run, struct panels *out)
{
    struct planner planner = {.run = run, .out = out, .many_hosts = run_has_many_hosts(run)};

    *out = (struct panels){0};
    set_span(run, out);
    for (uint32_t id = 0; id < run->series.count; id++)
        plan_series(&planner, id);
    ARRAY_SORT(&planner.members, by_place);

    size_t most = 1 + 2 * COUNT_OF(recipes) + METRIC_COUNT + planner.own_charts.count;
    if (planner.failed || !ARRAY_RESERVE(&out->list, most))
        planner.failed = true;
    else
        add_build_panel(&planner);
    for (size_t first = 0, end = 0; !planner.failed && first < planner.members.count; first = end) {
        const struct member *members = planner.members.items;
        while (end < planner.members.count && members[end].chart == members[first].chart)
            end++;
        add_job_panel(&planner, members + first, end - first);
        add_panel(&planner, members + first, end - first);
    }
    ARRAY_FREE(&planner.members);
    map_free(&planner.own_charts);
    return planner.failed ? -ENOMEM : 0;
}

void panels_free(struct panels *panels)
{
    ARRAY_EACH(panel, &panels->list) {
        ARRAY_EACH(line, &panel->lines)
            ARRAY_FREE(&line->series);
        ARRAY_FREE(&panel->lines);
    }
    ARRAY_FREE(&panels->list);
    pool_free(&panels->texts);
}

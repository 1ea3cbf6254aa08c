/* The table of phases: like ones share a row, under which stand the slow ones and those inside. */
#include "report/text/summary/cells.h"
#include "report/text/summary/parts.h"

/* No-break spaces, which Markdown keeps. */
#define INDENT "\u00a0\u00a0"

enum {
    DEEPEST_INDENT = 8,
    MOST_SLOW_ROWS = 3
};

struct listing {
    struct table *table;
    const struct summary *summary;
    ARRAY(const struct phase_group *) shown;
    bool has_repeats, has_threads;
};

static int by_wall(const void *a, const void *b)
{
    const struct phase_group *left = *(const struct phase_group *const *)a;
    const struct phase_group *right = *(const struct phase_group *const *)b;

    return left->wall_ns != right->wall_ns ? COMPARE(right->wall_ns, left->wall_ns)
                                           : COMPARE(left, right);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(*(const struct phase_group *const *)a, *(const struct phase_group *const *)b);
}

static bool is_shown(const struct listing *listing, uint32_t group)
{
    ARRAY_EACH(shown, &listing->shown)
        if (*shown == listing->summary->phase_groups.items + group)
            return true;
    return false;
}

/* Under the nearest of its ancestors that has a row. */
static uint32_t shown_parent(const struct listing *listing, const struct phase_group *group)
{
    uint32_t parent = group->parent;

    while (parent != NO_ID && !is_shown(listing, parent))
        parent = listing->summary->phase_groups.items[parent].parent;
    return parent;
}

static void indent(struct table *table, int depth)
{
    for (int i = 0; i < MIN(depth, DEEPEST_INDENT); i++)
        buffer_puts(&table->cells, INDENT);
}

static void add_figures(const struct listing *listing, const struct phase_group *group)
{
    const struct summary *summary = listing->summary;
    int64_t ranks = (int64_t)MAX(summary->ranks.count, 1);
    struct table *table = listing->table;

    count_cell(table, listing->has_repeats ? group->count : 0);
    duration_cell(table, group->wall_ns);
    number_cell(table, "%.0f%%", 100 * ratio(group->wall_ns / ranks, summary->totals.duration_ns));
    duration_cell(table, group->cpu_ns);
    number_cell(table, "%.1f", ratio(group->cpu_ns, group->wall_ns));
    bytes_cell(table, group->peak_memory_bytes);
    duration_cell(table, group->count > ranks ? group->median_ns : UNKNOWN);
    table_cell(table, listing->has_threads && group->thread ? group->thread : "");
}

/* One of many with the same name is told by the phase around it, or else by its start. */
static void add_slow(const struct listing *listing, const struct phase_group *group,
                     const struct phase *phase)
{
    const struct phase *phases = listing->summary->phases.items;
    struct buffer *text = &listing->table->cells;

    buffer_printf(text, "slow: %s", phase->name);
    if (strcmp(phase->name, group->name) == 0 && phase->parent != NO_ID &&
        phases[phases[group->first].parent].name != phases[phases[group->last].parent].name)
        buffer_printf(text, " in %s", phases[phase->parent].name);
    else if (strcmp(phase->name, group->name) == 0)
        buffer_printf(text, " at %s", units_duration(phase->start_ns).text);
    table_cell(listing->table, "");
    add_figures(listing, &(struct phase_group){.thread = phase->thread,
                                               .wall_ns = phase->end_ns - phase->start_ns,
                                               .cpu_ns = phase->cpu_ns,
                                               .peak_memory_bytes = phase->peak_memory_bytes});
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the table has rows */
static void add_groups(const struct listing *listing, uint32_t parent, int depth)
{
    const struct summary *summary = listing->summary;

    ARRAY_EACH(shown, &listing->shown) {
        const struct phase_group *group = *shown;

        if (shown_parent(listing, group) != parent)
            continue;
        indent(listing->table, depth);
        table_cell(listing->table, group->name);
        add_figures(listing, group);
        for (int64_t i = 0; i < MIN(group->slow_count, MOST_SLOW_ROWS); i++) {
            indent(listing->table, depth + 1);
            add_slow(listing, group, &summary->phases.items[group->slowest[i]]);
        }
        add_groups(listing, (uint32_t)(group - summary->phase_groups.items), depth + 1);
    }
}

void summary_fill_phases(struct table *table, const struct summary *summary, size_t rows)
{
    const phase_group_array *groups = &summary->phase_groups;
    struct listing listing = {table, summary, .has_repeats = groups->count < summary->phases.count};
    const char *thread = NULL;

    /* The table of steps has them. */
    if (summary->training.steps.count >= summary->phases.count)
        return;
    ARRAY_EACH(phase, &summary->phases) {
        listing.has_threads |= thread && phase->thread && phase->thread != thread;
        thread = phase->thread ? phase->thread : thread;
    }
    ARRAY_EACH(group, groups)
        table->cells.failed |= !ARRAY_PUSH(&listing.shown, group);
    SET_TITLES(table, groups->count > 2 * rows ? "Longest phases" : "Phases", "times",
               summary->ranks.count > 1 ? "summed wall" : "wall", "share", "CPU", "cores", "peak",
               "median", "thread");
    ARRAY_SORT(&listing.shown, by_wall);
    listing.shown.count = MIN(listing.shown.count, 2 * rows);
    ARRAY_SORT(&listing.shown, by_start);
    add_groups(&listing, NO_ID, 0);
    ARRAY_FREE(&listing.shown);
}

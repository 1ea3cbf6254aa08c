/* The tables of a summary. */
#include "report/text/summary/parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyze/tasks/signals.h"
#include "base/text.h"
#include "report/text/summary/cells.h"
#include "report/text/summary/python.h"
#include "report/wording/phrases.h"

/* Whether only its pid tells a process from its parent, or from another in the list. */
static bool has_twin(const struct run *run, const struct top_tasks *top, size_t index)
{
    const struct task *task = &run->tasks.items[top->ids[index]];

    for (size_t i = 0; i < top->count; i++) {
        const struct task *other = &run->tasks.items[top->ids[i]];
        if (i != index && other->name == task->name && other->argv == task->argv &&
            other->track == task->track)
            return true;
    }
    return task->flags & TASK_FORKED;
}

static void task_cell(struct table *table, const struct summary *summary,
                      const struct top_tasks *top, size_t index)
{
    const struct run *run = summary->run;
    const struct task *task = &run->tasks.items[top->ids[index]];
    uint32_t tree = run_enclosing_track(run, task->track, TRACK_TREE);

    if (summary->ranks.count > 1 && tree != NO_ID && known(run->tracks.items[tree].number))
        buffer_printf(&table->cells, "[%" PRId64 "] ", run->tracks.items[tree].number);
    labels_append(summary->labels, &table->cells, top->ids[index]);
    if (task->kind == TASK_PROCESS && known(task->pid) && has_twin(run, top, index))
        buffer_printf(&table->cells, " (pid %" PRId64 ")", task->pid);
    table_cell(table, "");
}

static void fill_failed(struct table *table, const struct summary *summary, size_t rows)
{
    /* In a run that succeeded, failures are a detail. */
    rows = summary->run->outcome.exit_code == 0 ? (rows + 1) / 2 : rows;
    SET_TITLES(table, "Failed", "status", "at", "wall");
    for (size_t i = 0; i < MIN(rows, summary->failed.count); i++) {
        const struct task *task = &summary->run->tasks.items[summary->failed.ids[i]];
        task_cell(table, summary, &summary->failed, i);
        table_cell(table, status_name(task->exit_code, task->signal).text);
        duration_cell(table, task->end_ns);
        duration_cell(table, task_duration_ns(task));
    }
}

static bool rank_failed(const struct rank_totals *rank)
{
    return rank->outcome.exit_code > 0 || rank->outcome.signal > 0 ||
           (rank->outcome.flags & OUTCOME_INCOMPLETE);
}

static void fill_hosts(struct table *table, const struct summary *summary, size_t rows)
{
    const struct rank_totals *ranks = summary->ranks.items;
    size_t next = 0;

    SET_TITLES(table, summary->hosts.count > 2 * rows ? "First hosts" : "Hosts", "ranks", "longest",
               "CPU", "largest rank", "failed");
    for (size_t row = 0; summary->hosts.count > 1 && row < 2 * rows && next < summary->ranks.count;
         row++) {
        const char *host = ranks[next].host;
        int64_t count = 0, failed = 0, wall_ns = 0, cpu_ns = UNKNOWN, peak_bytes = UNKNOWN;
        for (; next < summary->ranks.count && ranks[next].host == host; next++) {
            count++;
            failed += rank_failed(&ranks[next]);
            wall_ns = MAX(wall_ns, rank_wall_ns(&ranks[next]));
            cpu_ns = known_sum(cpu_ns, ranks[next].outcome.cpu_ns);
            peak_bytes = MAX(peak_bytes, ranks[next].outcome.peak_memory_bytes);
        }
        table_cell(table, host ? host : "unknown");
        count_cell(table, count);
        duration_cell(table, wall_ns);
        duration_cell(table, cpu_ns);
        bytes_cell(table, peak_bytes);
        count_cell(table, failed);
    }
}

static void add_rank_row(struct table *table, const struct rank_totals *rank)
{
    const struct outcome *outcome = &rank->outcome;

    if (known(rank->rank))
        buffer_printf(&table->cells, "%" PRId64 "%s", rank->rank, rank->host ? " on " : "");
    if (!known(rank->rank) && rank->source)
        table_cell(table, rank->source);
    else
        table_cell(table, rank->host ? rank->host : "");
    duration_cell(table, rank_wall_ns(rank));
    duration_cell(table, outcome->cpu_ns);
    bytes_cell(table, outcome->peak_memory_bytes);
    table_cell(table, outcome->flags & OUTCOME_INCOMPLETE
                          ? "incomplete"
                          : status_name(outcome->exit_code, outcome->signal).text);
    count_cell(table, rank->task_count);
}

/* All of a few ranks; of many, those that failed and those that ended last. */
static void fill_ranks(struct table *table, const struct summary *summary, size_t rows)
{
    bool shows_all = summary->ranks.count <= 2 * rows;
    struct top_tasks notable = {0};
    static const char *const titles[2][2] = {{"Failed and last inputs", "Inputs"},
                                             {"Failed and last ranks", "Ranks"}};

    SET_TITLES(table, titles[summary->has_ranks][shows_all], "wall", "CPU", "peak", "status",
               "tasks");
    /* The table of source files says more of them. */
    if (summary->compiles.count > 1)
        return;
    for (uint32_t i = 0; summary->ranks.count > 1 && i < summary->ranks.count; i++) {
        const struct rank_totals *rank = &summary->ranks.items[i];
        if (shows_all)
            add_rank_row(table, rank);
        else
            top_tasks_offer(&notable, i, rank_failed(rank) ? INT64_MAX : rank->outcome.end_ns);
    }
    for (size_t i = 0; i < MIN(notable.count, rows); i++)
        add_rank_row(table, &summary->ranks.items[notable.ids[i]]);
}

static void gpu_name_cell(struct table *table, const struct summary *summary,
                          const struct gpu_totals *gpu)
{
    if (summary->hosts.count > 1 && gpu->host)
        buffer_printf(&table->cells, "%s ", gpu->host);
    buffer_puts(&table->cells, gpu->is_instance ? "instance" : "GPU");
    if (known(gpu->index))
        buffer_printf(&table->cells, " %" PRId64, gpu->index);
    say_rank(&table->cells, summary->run, gpu->track);
    table_cellf(table, "%s%s", gpu->name ? " " : "", gpu->name ? gpu->name : "");
}

static void energy_cell(struct table *table, const struct gpu_totals *gpu)
{
    static const char *const units[] = {"J", "kJ", "MJ", "GJ"};
    double energy = gpu->energy_j;
    size_t unit = 0;

    for (; energy >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        energy /= 1000;
    if (isfinite(energy))
        table_cellf(table, "%s%s %s", gpu->energy_is_estimated ? "~" : "",
                    units_number(energy).text, units[unit]);
    else
        table_cell(table, "");
}

static void fill_gpus(struct table *table, const struct summary *summary, size_t rows)
{
    size_t count = MIN(summary->gpus.count, MAX(2 * rows, 16));

    SET_TITLES(table, count < summary->gpus.count ? "First GPUs" : "GPUs", "mean", "max", "busy",
               "share", "kernels", "peak memory", "energy", "power", "hottest");
    for (size_t i = 0; i < count; i++) {
        const struct gpu_totals *gpu = &summary->gpus.items[i];
        gpu_name_cell(table, summary, gpu);
        number_cell(table, "%.0f%%", gpu->mean_utilization_pct);
        number_cell(table, "%.0f%%", gpu->max_utilization_pct);
        duration_cell(table, gpu->busy_ns);
        number_cell(table, "%.0f%%", 100 * ratio(gpu->busy_ns, summary->totals.duration_ns));
        count_cell(table, gpu->kernel_count);
        bytes_cell(table, gpu->peak_memory_bytes);
        energy_cell(table, gpu);
        number_cell(table, "%.0f W", gpu->mean_power_w);
        number_cell(table, "%.0f °C", gpu->max_temperature_c);
    }
}

static void add_total_row(struct table *table, const struct task_total *total,
                          const struct task_total *all, bool are_spans)
{
    int64_t all_cpu_ns = task_total_placed_cpu_ns(all);

    table_cell(table, total->name);
    count_cell(table, total->count);
    duration_cell(table, total->cpu_ns);
    duration_cell(table, are_spans ? total->self_ns : UNKNOWN);
    number_cell(table, "%.0f%%",
                100 * (known(all->cpu_ns) ? ratio(total->cpu_ns, all_cpu_ns)
                                          : ratio(total->self_ns, all->self_ns)));
    duration_cell(table, total->duration_ns);
    bytes_cell(table, total->peak_rss_bytes);
    bytes_cell(table, all->read_bytes > 0 ? total->read_bytes : UNKNOWN);
    bytes_cell(table, all->write_bytes > 0 ? total->write_bytes : UNKNOWN);
}

/* A row of its own follows for the CPU time of short children, unless that rounds to 0%. */
static void add_total_rows(struct table *table, const struct task_total *total,
                           const struct task_total *all, bool are_spans)
{
    struct task_total children = task_total_blank("+ short children");

    add_total_row(table, total, all, are_spans);
    children.cpu_ns = total->short_children_cpu_ns;
    children.duration_ns = UNKNOWN;
    if (ratio(children.cpu_ns, task_total_placed_cpu_ns(all)) >= 0.005)
        add_total_row(table, &children, all, are_spans);
}

static struct task_total sum_from(const task_total_array *totals, size_t first)
{
    struct task_total sum = task_total_blank(NULL);

    for (size_t i = first; i < totals->count; i++)
        task_total_add(&sum, &totals->items[i]);
    return sum;
}

static void fill_totals(struct table *table, const struct summary *summary, size_t rows,
                        const char *title, const task_total_array *totals)
{
    bool are_spans = summary->totals.main_kind == TASK_SPAN;
    struct task_total all = sum_from(totals, 0), rest = sum_from(totals, rows);
    size_t shown = totals->count <= rows + 1 ? totals->count : rows;
    char others[48];

    SET_TITLES(table, title, "count", "CPU", "self", "share", "wall", "largest", "read", "written");
    for (size_t i = 0; i < shown; i++)
        add_total_rows(table, &totals->items[i], &all, are_spans);
    if (shown == totals->count)
        return;
    snprintf(others, sizeof(others), "(%s others)",
             units_count((int64_t)(totals->count - shown)).text);
    rest.name = others;
    rest.duration_ns = are_spans ? UNKNOWN : rest.duration_ns; /* nested ones would count twice */
    add_total_rows(table, &rest, &all, are_spans);
}

/* Build steps have names of their own, so they are totalled by kind and by what they belong to. */
static void fill_programs(struct table *table, const struct summary *summary, size_t rows)
{
    if (summary->totals.main_kind == TASK_BUILD_STEP && summary->by_category.count > 1)
        fill_totals(table, summary, rows, "By kind", &summary->by_category);
    else if (summary->totals.main_kind != TASK_BUILD_STEP && known(summary->totals.duration_ns) &&
             (summary->totals.task_count > 1 || summary->totals.short_children_cpu_ns > 0))
        fill_totals(table, summary, rows,
                    summary->totals.main_kind == TASK_SPAN ? "By span" : "By program",
                    &summary->by_name);
}

static void fill_groups(struct table *table, const struct summary *summary, size_t rows)
{
    if (summary->totals.main_kind == TASK_BUILD_STEP && summary->by_group.count > 1)
        fill_totals(table, summary, rows, "By group", &summary->by_group);
}

/* On a whole machine, those that last longest are services that do nothing. */
static void fill_slowest(struct table *table, const struct summary *summary, size_t rows)
{
    bool is_machine = summary->timeline.is_machine && summary->totals.main_kind == TASK_PROCESS;
    const struct top_tasks *top = is_machine ? &summary->top_cpu : &summary->slowest;

    SET_TITLES(table, is_machine ? "Busiest" : "Slowest", "wall", "CPU");
    for (size_t i = 0; summary->totals.task_count > 1 && i < MIN(rows, top->count); i++) {
        const struct task *task = &summary->run->tasks.items[top->ids[i]];
        task_cell(table, summary, top, i);
        duration_cell(table, task_duration_ns(task));
        duration_cell(table, task->cpu_ns);
    }
}

static void fill_largest(struct table *table, const struct summary *summary, size_t rows)
{
    const struct top_tasks *top = &summary->top_memory;

    SET_TITLES(table, "Largest", "peak RSS");
    for (size_t i = 0; summary->totals.task_count > 1 && i < MIN(rows, top->count); i++) {
        if (top->values[i] == 0)
            break;
        task_cell(table, summary, top, i);
        bytes_cell(table, top->values[i]);
    }
}

const struct summary_table summary_tables[] = {
    {summary_fill_waited_for},
    {fill_failed},
    {summary_fill_python_lines},
    {summary_fill_python_memory},
    {summary_fill_steps},
    {summary_fill_loops},
    {summary_fill_sources},
    {summary_fill_headers},
    {summary_fill_templates},
    {summary_fill_phases},
    {fill_hosts},
    {fill_ranks},
    {fill_gpus},
    {summary_fill_gpu_processes},
    {summary_fill_kernels},
    {fill_programs},
    {fill_groups},
    {fill_slowest, true},
    {fill_largest},
    {summary_fill_functions},
    {0},
};

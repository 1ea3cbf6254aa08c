/* A trace in a summary: the tables of its steps, its kernels, and what its compiles cost. */
#include <string.h>

#include "base/text.h"
#include "report/text/summary/cells.h"
#include "report/text/summary/parts.h"
#include "report/wording/training.h"

enum {
    OPERATOR_WIDTH = 32
};

static void share_cell(struct table *table, int64_t part_ns, int64_t whole_ns)
{
    table_cellf(table, "%.0f%%", 100 * (double)part_ns / (double)MAX(whole_ns, 1));
}

/* Ends a row. Where the loop never communicates, those columns stay empty. */
static void add_times(struct table *table, const struct training_loop *loop,
                      const struct gpu_window *window)
{
    bool communicates = loop->whole.time.communication_ns > 0;

    duration_cell(table, gpu_window_ns(window));
    duration_cell(table, window->time.compute_ns);
    duration_cell(table, communicates ? window->time.communication_ns : UNKNOWN);
    duration_cell(table, communicates ? window->time.exposed_ns : UNKNOWN);
    duration_cell(table, window->time.copy_ns);
    duration_cell(table, window->time.idle_ns);
}

static void set_time_titles(struct table *table, const char *first)
{
    const char *titles[] = {first, "wall", "compute", "communication", "exposed", "copies", "idle"};

    memcpy(table->titles, titles, sizeof(titles));
}

/* All of a few steps; of many, the slowest. */
void summary_fill_steps(struct table *table, const struct summary *summary, size_t rows UNUSED)
{
    const struct training_loop *loop = training_critical_loop(&summary->training);
    struct top_tasks shown = {0}; /* by place among the steps */
    bool shows_all = loop && loop->steps.count <= TOP_COUNT;

    for (uint32_t i = 0; loop && i < loop->steps.count; i++)
        top_tasks_offer(&shown, i, shows_all ? 0 : gpu_window_ns(&loop->steps.items[i]));
    set_time_titles(table, shows_all ? "Steps" : "Slowest steps");
    for (size_t i = 0; i < shown.count; i++) {
        const struct gpu_window *step = &loop->steps.items[shown.ids[i]];

        buffer_puts(&table->cells, summary->run->tasks.items[step->task].name);
        say_rank(&table->cells, summary->run, loop->thread);
        table_cell(table, "");
        add_times(table, loop, step);
    }
}

/* Of many, those that communicate least come first, since the others wait for them. */
void summary_fill_loops(struct table *table, const struct summary *summary, size_t rows UNUSED)
{
    const struct training *training = &summary->training;
    struct top_tasks shown = {0}; /* by place among the loops */
    bool shows_all = training->loops.count <= TOP_COUNT;

    for (uint32_t i = 0; i < training->loops.count; i++)
        if (training->loops.items[i].gpu)
            top_tasks_offer(&shown, i,
                            shows_all ? summary->gpus.items - training->loops.items[i].gpu
                                      : -training->loops.items[i].whole.time.communication_ns);
    set_time_titles(table, shows_all ? "By GPU" : "GPUs that communicate least");
    for (size_t i = 0; shown.count > 1 && i < shown.count; i++) {
        const struct training_loop *loop = &training->loops.items[shown.ids[i]];

        say_loop(&table->cells, summary, loop);
        table_cell(table, "");
        add_times(table, loop, &loop->whole);
    }
}

void summary_fill_kernels(struct table *table, const struct summary *summary, size_t rows)
{
    const char *titles[] = {summary->gpus.count > 1 ? "Kernels of the busiest GPU" : "Kernels",
                            "total", "of busy", "count", "launched by"};
    const struct gpu_totals *busiest = NULL;

    ARRAY_EACH(gpu, &summary->gpus)
        if (!busiest || gpu->time.compute_ns > busiest->time.compute_ns)
            busiest = gpu;
    memcpy(table->titles, titles, sizeof(titles));
    for (size_t i = 0; busiest && i < MIN(rows, busiest->top_kernel_count); i++) {
        const struct kernel_total *kernel = &busiest->top_kernels[i];

        say_kernel_name(&table->cells, kernel->name);
        table_cell(table, "");
        duration_cell(table, kernel->total_ns);
        share_cell(table, kernel->total_ns, busiest->busy_ns);
        table_cell(table, units_count(kernel->count).text);
        text_append_fitted(&table->cells, kernel->operator_name ? kernel->operator_name : "",
                           OPERATOR_WIDTH);
        table_cell(table, "");
    }
}

static void fill_compiled(struct table *table, const struct compiles *compiles,
                          enum compiled_kind kind, size_t rows)
{
    static const char *const names[COMPILED_KIND_COUNT] = {"Source files", "Headers", "Templates"};
    const char *titles[] = {names[kind], "total", "share", "times", "compiles"};
    bool is_source = kind == COMPILED_SOURCE, is_build = compiles->count > 1;

    memcpy(table->titles, titles, sizeof(titles));
    for (size_t i = 0; (is_build || !is_source) && i < MIN(rows, compiles->costliest[kind].count);
         i++) {
        const struct compiled *entry = &compiles->costliest[kind].items[i];

        table_cell(table, entry->name);
        duration_cell(table, entry->total_ns);
        share_cell(table, entry->total_ns, compiles->total_ns);
        table_cell(table, kind == COMPILED_TEMPLATE ? units_count(entry->count).text : "");
        table_cell(table, is_build && !is_source ? units_count(entry->compile_count).text : "");
    }
}

void summary_fill_sources(struct table *table, const struct summary *summary, size_t rows)
{
    fill_compiled(table, &summary->compiles, COMPILED_SOURCE, rows);
}

void summary_fill_headers(struct table *table, const struct summary *summary, size_t rows)
{
    fill_compiled(table, &summary->compiles, COMPILED_HEADER, rows);
}

void summary_fill_templates(struct table *table, const struct summary *summary, size_t rows)
{
    fill_compiled(table, &summary->compiles, COMPILED_TEMPLATE, rows);
}

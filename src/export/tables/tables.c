/* The list of tables, and those that come from the summary. */
#include "export/tables/tables.h"
#include "report/wording/finding.h"

#include <string.h>

static int run_rows(const struct run_table_source *source, struct sink *sink)
{
    const struct run *run = source->run;
    const struct totals *totals = &source->summary->totals;

    return SINK_PUT(sink, cell_text(run_fact(run, NO_ID, FACT_TITLE)),
                    cell_text(run_fact(run, NO_ID, FACT_FORMAT)),
                    cell_flag(!(run->outcome.flags & OUTCOME_INCOMPLETE)),
                    cell_integer(run->outcome.exit_code >= 0 ? run->outcome.exit_code : UNKNOWN),
                    cell_integer(run->outcome.signal > 0 ? run->outcome.signal : UNKNOWN),
                    cell_seconds(run->outcome.wall_clock_ns), cell_seconds(totals->duration_ns),
                    cell_seconds(totals->cpu_ns), cell_seconds(totals->attributed_cpu_ns),
                    cell_integer(totals->peak_memory_bytes), cell_integer(totals->read_bytes),
                    cell_integer(totals->write_bytes), cell_integer(totals->task_count),
                    cell_integer(totals->failed_count), cell_integer(totals->unfinished_count),
                    cell_seconds(totals->short_children_cpu_ns), cell_id(source->summary->failure),
                    cell_flag(totals->peak_is_estimated),
                    cell_integer(totals->peak_memory_min_bytes),
                    cell_integer(totals->peak_memory_max_bytes));
}

static const struct run_table whole_run_table = {
    "run",
    true,
    run_rows,
    {{"title", CELL_TEXT},
     {"format", CELL_TEXT},
     {"complete", CELL_INTEGER},
     {"exit_code", CELL_INTEGER},
     {"signal", CELL_INTEGER},
     {"unix_time_s", CELL_SECONDS},
     {"duration_s", CELL_SECONDS},
     {"cpu_s", CELL_SECONDS},
     {"attributed_cpu_s", CELL_SECONDS},
     {"peak_memory_bytes", CELL_INTEGER},
     {"read_bytes", CELL_INTEGER},
     {"write_bytes", CELL_INTEGER},
     {"task_count", CELL_INTEGER},
     {"failed_count", CELL_INTEGER},
     {"unfinished_count", CELL_INTEGER},
     {"short_children_cpu_s", CELL_SECONDS},
     {"failure_task_id", CELL_INTEGER},
     {"peak_memory_estimated", CELL_INTEGER},
     {"peak_memory_min_bytes", CELL_INTEGER},
     {"peak_memory_max_bytes", CELL_INTEGER}},
};

static int phase_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    ARRAY_EACH(phase, &source->summary->phases)
        if (rc == 0)
            rc =
                SINK_PUT(sink, cell_text(phase->name), cell_seconds(phase->start_ns),
                         cell_seconds(phase->end_ns - phase->start_ns), cell_seconds(phase->end_ns),
                         cell_seconds(phase->cpu_ns), cell_integer(phase->peak_memory_bytes),
                         cell_host(source->run, phase->track), cell_rank(source->run, phase->track),
                         cell_integer(phase - source->summary->phases.items),
                         cell_integer(phase->parent == NO_ID ? UNKNOWN : phase->parent),
                         cell_text(phase->thread));
    return rc;
}

static const struct run_table phases_table = {
    "phases",
    true,
    phase_rows,
    {{"name", CELL_TEXT},
     {"start_s", CELL_SECONDS},
     {"duration_s", CELL_SECONDS},
     {"end_s", CELL_SECONDS},
     {"cpu_s", CELL_SECONDS},
     {"peak_memory_bytes", CELL_INTEGER},
     {"host", CELL_TEXT},
     {"rank", CELL_INTEGER},
     {"id", CELL_INTEGER},
     {"parent", CELL_INTEGER},
     {"thread", CELL_TEXT}},
};

static int finding_rows(const struct run_table_source *source, struct sink *sink)
{
    struct finding_words words = {0};
    int rc = 0;

    ARRAY_EACH(finding, &source->summary->findings) {
        finding_words_make(&words, source->summary, finding);
        if (rc == 0)
            rc =
                SINK_PUT(sink, cell_text(finding_kind_name(finding->kind)),
                         cell_text(buffer_text(&words.text)), cell_seconds(finding->start_ns),
                         cell_seconds(finding->end_ns), cell_seconds(finding->cost_ns),
                         cell_id(finding_task(finding)), cell_text(finding_topic(finding->kind)),
                         cell_text(finding_words_advice(&words)), cell_seconds(finding->saving_ns));
    }
    rc = words.text.failed || words.advice.failed ? -ENOMEM : rc;
    finding_words_free(&words);
    return rc;
}

static const struct run_table findings_table = {
    "findings",
    true,
    finding_rows,
    {{"kind", CELL_TEXT},
     {"text", CELL_TEXT},
     {"start_s", CELL_SECONDS},
     {"end_s", CELL_SECONDS},
     {"cost_s", CELL_SECONDS},
     {"task_id", CELL_INTEGER},
     {"topic", CELL_TEXT},
     {"advice", CELL_TEXT},
     {"saving_s", CELL_SECONDS}},
};

static int gpu_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    ARRAY_EACH(gpu, &source->summary->gpus)
        if (rc == 0)
            rc = SINK_PUT(sink, cell_id(gpu->track), cell_integer(gpu->index), cell_text(gpu->name),
                          cell_text(gpu->host), cell_real(gpu->mean_utilization_pct),
                          cell_real(gpu->max_utilization_pct), cell_integer(gpu->peak_memory_bytes),
                          cell_real(gpu->energy_j), cell_flag(gpu->energy_is_estimated),
                          cell_seconds(gpu->busy_ns), cell_integer(gpu->kernel_count),
                          cell_seconds(gpu->time.compute_ns),
                          cell_seconds(gpu->time.communication_ns),
                          cell_seconds(gpu->time.exposed_ns), cell_seconds(gpu->time.copy_ns));
    return rc;
}

static const struct run_table gpus_table = {
    "gpus",
    true,
    gpu_rows,
    {{"track_id", CELL_INTEGER},
     {"gpu", CELL_INTEGER},
     {"name", CELL_TEXT},
     {"host", CELL_TEXT},
     {"mean_utilization_pct", CELL_REAL},
     {"max_utilization_pct", CELL_REAL},
     {"peak_memory_bytes", CELL_INTEGER},
     {"energy_j", CELL_REAL},
     {"energy_estimated", CELL_INTEGER},
     {"busy_s", CELL_SECONDS},
     {"kernel_count", CELL_INTEGER},
     {"compute_s", CELL_SECONDS},
     {"communication_s", CELL_SECONDS},
     {"exposed_communication_s", CELL_SECONDS},
     {"copy_s", CELL_SECONDS}},
};

static int function_rows(const struct run_table_source *source, struct sink *sink)
{
    const struct profile *profile = &source->summary->profile;
    bool is_time = profile_has_unit(source->summary->run, "nanoseconds");
    int rc = 0;

    ARRAY_EACH(function, &profile->functions)
        if (rc == 0)
            rc = SINK_PUT(sink, cell_text(function->name), cell_text(function->module),
                          cell_text(function->program),
                          cell_integer(profile_count(function->self, profile->total)),
                          cell_integer(profile_count(function->inclusive, profile->total)),
                          cell_real(profile_percent(function->self, profile->total)),
                          cell_real(profile_percent(function->inclusive, profile->total)),
                          cell_seconds(is_time ? function->self.weight : UNKNOWN),
                          cell_integer(function->calls));
    return rc;
}

static const struct run_table functions_table = {
    "functions",
    true,
    function_rows,
    {{"name", CELL_TEXT},
     {"module", CELL_TEXT},
     {"program", CELL_TEXT},
     {"self_samples", CELL_INTEGER},
     {"inclusive_samples", CELL_INTEGER},
     {"self_pct", CELL_REAL},
     {"inclusive_pct", CELL_REAL},
     {"self_s", CELL_SECONDS},
     {"calls", CELL_INTEGER}},
};

static int warning_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    ARRAY_EACH(sentence, &source->summary->warnings)
        if (rc == 0)
            rc = SINK_PUT(sink, cell_text(*sentence));
    return rc;
}

static const struct run_table warnings_table = {
    "warnings", true, warning_rows, {{"text", CELL_TEXT}}};

const struct run_table *const run_tables[] = {
    &tasks_table,          &whole_run_table,
    &phases_table,         &findings_table,
    &critical_path_table,  &wall_by_cause_table,
    &waited_for_table,     &scaling_table,
    &sizing_table,         &gpus_table,
    &functions_table,      &readings_table,
    &series_table,         &tracks_table,
    &marks_table,          &gaps_table,
    &facts_table,          &warnings_table,
    &waits_table,          &edges_table,
    &python_lines_table,   &python_stacks_table,
    &python_samples_table, &steps_table,
    &compile_costs_table,  NULL,
};

const struct run_table *run_table_find(const char *name)
{
    const struct run_table *const *table = run_tables;

    while (*table && strcmp((*table)->name, name) != 0)
        table++;
    return *table;
}

void run_tables_append_names(struct buffer *out)
{
    for (size_t i = 0; run_tables[i]; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", run_tables[i]->name);
}

int run_table_write(const struct run_table *table, struct run_table_source *source,
                    struct sink *sink)
{
    struct cell names[TABLE_MAX_COLUMNS];
    size_t count = 0;
    int rc = 0;

    if (table->needs_summary && !source->summary)
        rc = summary_build(source->run, &source->summary, NULL);
    for (; count < TABLE_MAX_COLUMNS && table->columns[count].name; count++)
        names[count] = cell_text(table->columns[count].name);
    if (rc == 0)
        rc = sink->put(sink, names, count);
    return rc == 0 ? table->rows(source, sink) : rc;
}

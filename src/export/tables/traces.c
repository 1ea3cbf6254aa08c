/* The tables that only a trace fills. */
#include "export/tables/tables.h"

static int step_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    ARRAY_EACH(step, &source->summary->training.steps) {
        const struct gpu_window *window = step->window;

        if (rc == 0)
            rc = SINK_PUT(sink, cell_text(source->run->tasks.items[window->task].name),
                          cell_seconds(window->start_ns), cell_seconds(gpu_window_ns(window)),
                          cell_seconds(window->time.compute_ns),
                          cell_seconds(window->time.communication_ns),
                          cell_seconds(window->time.exposed_ns), cell_seconds(window->time.copy_ns),
                          cell_seconds(window->time.idle_ns), cell_id(window->task),
                          cell_integer(step->loop->gpu ? step->loop->gpu->index : UNKNOWN),
                          cell_rank(source->run, step->loop->thread));
    }
    return rc;
}

const struct run_table steps_table = {
    "steps",
    true,
    step_rows,
    {{"name", CELL_TEXT},
     {"start_s", CELL_SECONDS},
     {"duration_s", CELL_SECONDS},
     {"compute_s", CELL_SECONDS},
     {"communication_s", CELL_SECONDS},
     {"exposed_communication_s", CELL_SECONDS},
     {"copy_s", CELL_SECONDS},
     {"idle_s", CELL_SECONDS},
     {"task_id", CELL_INTEGER},
     {"gpu", CELL_INTEGER},
     {"rank", CELL_INTEGER}},
};

static int compile_cost_rows(const struct run_table_source *source, struct sink *sink)
{
    static const char *const kinds[COMPILED_KIND_COUNT] = {"source", "header", "template"};
    int rc = 0;

    for (size_t kind = 0; kind < COMPILED_KIND_COUNT; kind++)
        ARRAY_EACH(entry, &source->summary->compiles.costliest[kind])
            if (rc == 0)
                rc = SINK_PUT(sink, cell_text(kinds[kind]), cell_text(entry->name),
                              cell_seconds(entry->total_ns), cell_integer(entry->count),
                              cell_integer(entry->compile_count), cell_id(entry->task));
    return rc;
}

const struct run_table compile_costs_table = {
    "compile_costs",
    true,
    compile_cost_rows,
    {{"kind", CELL_TEXT},
     {"name", CELL_TEXT},
     {"total_s", CELL_SECONDS},
     {"count", CELL_INTEGER},
     {"compile_count", CELL_INTEGER},
     {"task_id", CELL_INTEGER}},
};

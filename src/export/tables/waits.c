/* The tables of what threads and tasks waited for. */
#include "export/tables/tables.h"

static int wait_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    ARRAY_EACH(wait, &source->run->waits)
        if (rc == 0)
            rc = SINK_PUT(sink, cell_id(wait->task), cell_integer(wait->tid ? wait->tid : UNKNOWN),
                          cell_text(wait_kind_name(wait->kind)), cell_text(wait->on),
                          cell_seconds(wait->start_ns), cell_seconds(wait->end_ns - wait->start_ns),
                          cell_seconds(wait->end_ns), cell_flag(wait->flags & WAIT_OF_PROCESS),
                          cell_flag(wait->flags & WAIT_GUESSED), cell_id(wait->other_task),
                          cell_text(wait->outsider),
                          cell_integer(wait->outsider_pid ? wait->outsider_pid : UNKNOWN),
                          cell_seconds(wait->timeout_ns), cell_integer(wait->wakeups));
    return rc;
}

const struct run_table waits_table = {
    "waits",
    false,
    wait_rows,
    {{"task_id", CELL_INTEGER},
     {"tid", CELL_INTEGER},
     {"kind", CELL_TEXT},
     {"object", CELL_TEXT},
     {"start_s", CELL_SECONDS},
     {"duration_s", CELL_SECONDS},
     {"end_s", CELL_SECONDS},
     {"of_process", CELL_INTEGER},
     {"guessed", CELL_INTEGER},
     {"other_task_id", CELL_INTEGER},
     {"outsider", CELL_TEXT},
     {"outsider_pid", CELL_INTEGER},
     {"timeout_s", CELL_SECONDS},
     {"wakeups", CELL_INTEGER}},
};

static int edge_rows(const struct run_table_source *source, struct sink *sink)
{
    int rc = 0;

    ARRAY_EACH(edge, &source->run->edges)
        if (rc == 0)
            rc = SINK_PUT(sink, cell_id(edge->before), cell_id(edge->after));
    return rc;
}

const struct run_table edges_table = {
    "edges",
    false,
    edge_rows,
    {{"before_task_id", CELL_INTEGER}, {"after_task_id", CELL_INTEGER}},
};

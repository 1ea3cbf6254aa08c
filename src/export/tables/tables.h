/* A run as tables: described once for CSV, SQLite and queries. docs/export.md has the same. */
#ifndef RUNCHART_EXPORT_TABLES_TABLES_H
#define RUNCHART_EXPORT_TABLES_TABLES_H

#include "analyze/summary/summary.h"
#include "export/tables/sink.h"

enum {
    TABLE_MAX_COLUMNS = 32
};

struct run_table_column {
    const char *name;
    enum cell_type type;
};

/* What a table's rows are made from. Start without `summary`, and free it at the end. */
struct run_table_source {
    const struct run *run;
    struct summary *summary; /* built for the first table that needs it */
    bool by_id;              /* tasks come in the order of a database's key, not by start */
    bool without_texts;      /* tasks lack `argv`, `label` and `command`, which take long to make */
};

struct run_table {
    const char *name;
    bool needs_summary;
    int (*rows)(const struct run_table_source *source, struct sink *sink);
    struct run_table_column columns[TABLE_MAX_COLUMNS]; /* up to the first without a name */
};

/* Ends with NULL. The first is `tasks`. */
extern const struct run_table *const run_tables[];

extern const struct run_table tasks_table, tracks_table, series_table, readings_table, marks_table;
extern const struct run_table critical_path_table, wall_by_cause_table, waited_for_table;
extern const struct run_table scaling_table, sizing_table, steps_table, compile_costs_table;
extern const struct run_table gaps_table, facts_table, waits_table, edges_table;
extern const struct run_table python_lines_table, python_stacks_table, python_samples_table;

const struct run_table *run_table_find(const char *name);

/* "tasks, run, ..." for a message. */
void run_tables_append_names(struct buffer *out);

/* Puts the names of the columns, then the rows. Zero, -ENOMEM, or the sink's failure. */
int run_table_write(const struct run_table *table, struct run_table_source *source,
                    struct sink *sink);

#define SINK_PUT(sink, ...)                                 \
    (sink)->put((sink), (const struct cell[]){__VA_ARGS__}, \
                COUNT_OF(((const struct cell[]){__VA_ARGS__})))

static inline struct cell cell_id(uint32_t id)
{
    return cell_integer(id == NO_ID ? UNKNOWN : (int64_t)id);
}

static inline struct cell cell_flag(bool set)
{
    return cell_integer(set);
}

/* Of the host, and of the tree, that a track lies in. */
struct cell cell_host(const struct run *run, uint32_t track);
struct cell cell_rank(const struct run *run, uint32_t track);

/* "process", "build_step", "span", "gpu_kernel" or "gpu_copy". */
const char *task_kind_name(enum task_kind kind);

/* The task's arguments as a list, if it has any. */
void json_argv(struct json_writer *json, const char *key, const struct task *task);

#endif

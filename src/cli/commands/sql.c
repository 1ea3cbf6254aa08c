#include "cli/options/input.h"
#include "export/tables/database.h"

struct sql_settings {
    bool csv, json;
    struct input_settings input;
};

static const struct cli_option options[] = {
    {"csv", 0, OPTION_FLAG, offsetof(struct sql_settings, csv), NULL, "print CSV"},
    {"json", 0, OPTION_FLAG, offsetof(struct sql_settings, json), NULL,
     "print a JSON list with an object for each row"},
    {.type = OPTION_GROUP, .offset = offsetof(struct sql_settings, input), .group = input_options},
    {0},
};

extern const struct command sql_command;

static int run_sql(int argc, char **argv)
{
    struct sql_settings settings = {0};
    struct printer printer;
    struct run *run = NULL;
    struct error err;
    int status, count = options_parse(&sql_command, argc, argv, &settings, &status);

    if (count < 0)
        return status;
    if (count < 2)
        return cli_usage_error(&sql_command, "give an input, and then a query in quotes");
    if (settings.csv && settings.json)
        return cli_usage_error(&sql_command, "give either --csv or --json, not both");
    status = input_load(&sql_command, &settings.input, argv, (size_t)count - 1, &run);
    if (status != STATUS_OK)
        return status;
    input_print_warnings(run);
    printer_init(&printer,
                 settings.csv    ? PRINT_CSV
                 : settings.json ? PRINT_JSON
                                 : PRINT_TABLE,
                 stdout);
    int rc = database_query(run, argv[count - 1], &printer.sink, &err);
    if (printer_finish(&printer, rc == 0) < 0)
        rc = error_no_memory(&err);
    run_free(run);
    return rc < 0 ? cli_fail("%s", err.message) : cli_finish_output(STATUS_OK);
}

const struct command sql_command = {
    .name = "sql",
    .order = 70,
    .summary = "ask a run a question in SQL",
    .usage = "INPUT QUERY [--csv | --json]",
    .about = "Runs one read-only query with SQLite. The tables are tasks, run, phases,\n"
             "findings, gpus, functions, readings, series, tracks, marks, gaps, waits,\n"
             "edges, facts and "
             "warnings. Times are seconds from the start, and what is unknown is NULL.",
    .examples =
        "# The columns of a table\n"
        "runchart sql make.runchart 'PRAGMA table_info(tasks)'\n"
        "# The five processes that used most memory\n"
        "runchart sql make.runchart 'SELECT label, peak_rss_bytes FROM tasks ORDER BY 2 "
        "DESC LIMIT 5'\n"
        "# CPU time by program\n"
        "runchart sql make.runchart 'SELECT name, sum(cpu_s) FROM tasks GROUP BY name' --csv",
    .options = options,
    .run = run_sql,
};

#include "export/formats/exporter.h"
#include "export/tables/tables.h"

static int write_csv(const struct run *run, const struct export_options *options, FILE *out,
                     struct error *err)
{
    const struct run_table *table = options->table ? run_table_find(options->table) : &tasks_table;
    struct run_table_source source = {run};
    struct printer printer;

    if (!table) {
        struct buffer names = {0};
        run_tables_append_names(&names);
        error_describe(err, "there is no table '%s'; the tables are %s", options->table,
                       buffer_text(&names));
        buffer_free(&names);
        return -EINVAL;
    }
    printer_init(&printer, PRINT_CSV, out);
    int rc = run_table_write(table, &source, &printer.sink);
    summary_free(source.summary);
    /* A failed write is the caller's to report, with the file's name. */
    return printer_finish(&printer, rc == 0) < 0 || rc == -ENOMEM ? error_no_memory(err) : 0;
}

const struct exporter csv_exporter = {"csv", .write_stream = write_csv};

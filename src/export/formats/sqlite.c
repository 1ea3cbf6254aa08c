/* A database with every table of the run. */
#include <sqlite3.h>

#include "export/formats/exporter.h"
#include "export/tables/database.h"

static int write_database(const struct run *run, const struct export_options *options UNUSED,
                          const char *path, struct error *err)
{
    struct run_table_source source = {run, .by_id = true};
    struct buffer name = {0};
    sqlite3 *database = NULL;

    /* SQLite would take a name that begins with "file:" for a URI. */
    buffer_printf(&name, "%s%s", *path == '/' ? "" : "./", path);
    int rc =
        name.failed ? error_no_memory(err) : database_create(buffer_text(&name), &database, err);
    for (const struct run_table *const *table = run_tables; *table && rc == 0; table++)
        rc = database_fill(database, *table, &source, err);
    sqlite3_close(database);
    summary_free(source.summary);
    buffer_free(&name);
    return rc;
}

const struct exporter sqlite_exporter = {"sqlite", .binary = true, .write_file = write_database};

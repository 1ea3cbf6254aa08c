#include "export/tables/database.h"

#include <sqlite3.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

struct inserter {
    sqlite3_stmt *statement;
    struct buffer text;
    bool past_names;
};

static int failure(sqlite3 *database, struct error *err)
{
    int cause = sqlite3_system_errno(database);

    /* After a failed write, only the file remembers why. */
    if (cause == 0 && sqlite3_errcode(database) == SQLITE_IOERR)
        sqlite3_file_control(database, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);

    return error_set(err, -EIO, "%s", cause ? strerror(cause) : sqlite3_errmsg(database));
}

static void append_definition(struct buffer *sql, const struct run_table *table)
{
    static const char *const types[] = {[CELL_INTEGER] = "INTEGER",
                                        [CELL_SECONDS] = "REAL",
                                        [CELL_REAL] = "REAL",
                                        [CELL_TEXT] = "TEXT"};

    buffer_printf(sql, "CREATE TABLE %s (", table->name);
    for (size_t i = 0; i < TABLE_MAX_COLUMNS && table->columns[i].name; i++) {
        const struct run_table_column *column = &table->columns[i];
        buffer_printf(sql, "%s%s %s%s", i ? ", " : "", column->name, types[column->type],
                      strcmp(column->name, "id") == 0 ? " PRIMARY KEY" : "");
    }
    buffer_puts(sql, ");");
}

int database_create(const char *path, sqlite3 **out, struct error *err)
{
    struct buffer sql = {0};
    int rc = 0;

    /* The file is new, and is thrown away after a failure, so it needs no journal. */
    buffer_puts(&sql, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                      "PRAGMA cache_size = -16000; PRAGMA user_version = 1;");
    for (const struct run_table *const *table = run_tables; *table; table++)
        append_definition(&sql, *table);
    if (sqlite3_open_v2(path, out, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) !=
            SQLITE_OK ||
        sqlite3_exec(*out, buffer_text(&sql), NULL, NULL, NULL) != SQLITE_OK)
        rc = failure(*out, err);
    if (sql.failed)
        rc = error_no_memory(err);
    buffer_free(&sql);
    return rc;
}

/* Readers expect UTF-8, so any other byte becomes \xNN, as in JSON. */
static int bind_text(struct inserter *inserter, int place, const char *text)
{
    const char *at = text;
    uint32_t character;

    while (*at && !(*at & 0x80))
        at++;
    if (!*at)
        return sqlite3_bind_text(inserter->statement, place, text, (int)(at - text), SQLITE_STATIC);
    buffer_clear(&inserter->text);
    for (size_t size; *text; text += MAX(size, 1)) {
        size = utf8_decode(text, 4, &character);
        if (size > 0)
            buffer_append(&inserter->text, text, size);
        else
            buffer_printf(&inserter->text, "\\x%02x", (unsigned char)*text);
    }
    return sqlite3_bind_text(inserter->statement, place, buffer_text(&inserter->text), -1,
                             SQLITE_TRANSIENT);
}

static int bind(struct inserter *inserter, int place, struct cell cell)
{
    switch (cell.type) {
    case CELL_INTEGER:
        return sqlite3_bind_int64(inserter->statement, place, cell.integer);
    case CELL_SECONDS:
        return sqlite3_bind_double(inserter->statement, place, clock_seconds(cell.integer));
    case CELL_REAL:
        return sqlite3_bind_double(inserter->statement, place, cell.real);
    case CELL_TEXT:
        return bind_text(inserter, place, cell.text);
    default:
        return sqlite3_bind_null(inserter->statement, place);
    }
}

static int insert(struct sink *sink, const struct cell *cells, size_t count)
{
    struct inserter *inserter = sink->context;

    if (!inserter->past_names) {
        inserter->past_names = true;
        return 0;
    }
    for (size_t i = 0; i < count; i++)
        if (bind(inserter, (int)i + 1, cells[i]) != SQLITE_OK)
            return -EIO;
    sqlite3_step(inserter->statement);
    if (sqlite3_reset(inserter->statement) != SQLITE_OK)
        return -EIO;
    return inserter->text.failed ? -ENOMEM : 0;
}

int database_fill(sqlite3 *database, const struct run_table *table, struct run_table_source *source,
                  struct error *err)
{
    struct inserter inserter = {0};
    struct sink sink = {insert, &inserter};
    int rc = -EIO;

    buffer_printf(&inserter.text, "INSERT INTO %s VALUES (?", table->name);
    for (size_t i = 1; i < TABLE_MAX_COLUMNS && table->columns[i].name; i++)
        buffer_puts(&inserter.text, ", ?");
    buffer_putc(&inserter.text, ')');
    if (sqlite3_exec(database, "BEGIN", NULL, NULL, NULL) == SQLITE_OK &&
        sqlite3_prepare_v2(database, buffer_text(&inserter.text), -1, &inserter.statement, NULL) ==
            SQLITE_OK)
        rc = run_table_write(table, source, &sink);
    if (rc == 0 && sqlite3_exec(database, "COMMIT", NULL, NULL, NULL) != SQLITE_OK)
        rc = -EIO;
    if (rc < 0)
        rc = rc == -ENOMEM ? error_no_memory(err) : failure(database, err);
    sqlite3_finalize(inserter.statement);
    buffer_free(&inserter.text);
    return rc;
}

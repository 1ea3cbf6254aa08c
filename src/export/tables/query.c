/* A user's query: checked to be read-only, then run on the tables that it names. */
#include <sqlite3.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "export/tables/database.h"

#define READ_ONLY "a query can only read: use SELECT"

/* What a statement asked for while it was prepared. */
struct requests {
    bool refused;
    bool texts; /* one of the columns that run_table_source.without_texts leaves out */
};

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema UNUSED, const char *trigger UNUSED)
{
    struct requests *requests = context;
    bool allowed = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE;

    if (action == SQLITE_FUNCTION)
        allowed =
            strcasecmp(second, "load_extension") != 0 && strcasecmp(second, "fts3_tokenizer") != 0;
    if (action == SQLITE_PRAGMA)
        allowed = strcasecmp(first, "table_info") == 0 || strcasecmp(first, "table_list") == 0;
    /* SQLite asks this when a query first uses json_each. It refuses real changes there itself. */
    if (action == SQLITE_UPDATE)
        allowed = strcmp(first, "sqlite_master") == 0;
    if (action == SQLITE_READ)
        requests->texts |= strcmp(second, "argv") == 0 || strcmp(second, "label") == 0 ||
                           strcmp(second, "command") == 0;
    requests->refused |= !allowed;
    return allowed ? SQLITE_OK : SQLITE_DENY;
}

static void append_columns(struct buffer *out, const struct run_table *table)
{
    buffer_printf(out, "; %s has ", table->name);
    for (size_t i = 0; i < TABLE_MAX_COLUMNS && table->columns[i].name; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", table->columns[i].name);
}

/* SQLite's message, with the names that could have been meant. */
static int explain(sqlite3 *database, const char *query, struct error *err)
{
    const char *message = sqlite3_errmsg(database);
    struct buffer hint = {0};

    if (text_starts_with(message, "no such table")) {
        buffer_puts(&hint, "; the tables are ");
        run_tables_append_names(&hint);
    }
    for (size_t i = 0; text_starts_with(message, "no such column") && run_tables[i]; i++)
        if (strcasestr(query, run_tables[i]->name))
            append_columns(&hint, run_tables[i]);
    error_describe(err, "in the query: %s%s", message, buffer_text(&hint));
    buffer_free(&hint);
    return -EINVAL;
}

static int prepare(sqlite3 *database, const char *query, const struct requests *requests,
                   sqlite3_stmt **statement, struct error *err)
{
    sqlite3_stmt *second = NULL;
    const char *rest;

    if (sqlite3_prepare_v2(database, query, -1, statement, &rest) != SQLITE_OK)
        return requests->refused ? error_set(err, -EPERM, READ_ONLY)
                                 : explain(database, query, err);
    if (!*statement)
        return error_set(err, -EINVAL, "the query is empty");
    if (!sqlite3_stmt_readonly(*statement) || sqlite3_column_count(*statement) == 0)
        return error_set(err, -EPERM, READ_ONLY);
    bool alone = sqlite3_prepare_v2(database, rest, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return alone ? 0 : error_set(err, -EINVAL, "give one query at a time");
}

/* A text or blob. A cell's text ends at a NUL, so one that has any is spelt out in `spare`. */
static const char *bytes_at(sqlite3_stmt *statement, int column, struct buffer *spare)
{
    const char *bytes = (const char *)sqlite3_column_text(statement, column);
    size_t size = (size_t)sqlite3_column_bytes(statement, column);

    if (!bytes || strlen(bytes) == size)
        return bytes;
    buffer_clear(spare);
    for (size_t i = 0; i < size; i++) {
        if (bytes[i])
            buffer_putc(spare, bytes[i]);
        else
            buffer_puts(spare, "\\x00");
    }
    return buffer_text(spare);
}

static struct cell cell_at(sqlite3_stmt *statement, int column, struct buffer *spare)
{
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER: {
        int64_t value = sqlite3_column_int64(statement, column);
        return known(value) ? cell_integer(value) : cell_real((double)value);
    }
    case SQLITE_FLOAT:
        return cell_real(sqlite3_column_double(statement, column));
    default:
        return cell_text(bytes_at(statement, column, spare));
    }
}

static bool is_taken(const struct cell *cells, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(cells[i].text, name) == 0)
            return true;
    return false;
}

/* Readers of JSON and CSV keep one column of a name, so a second `name` becomes `name:1`. */
static struct cell name_at(sqlite3_stmt *statement, int column, const struct cell *earlier,
                           struct buffer *spare)
{
    const char *given = sqlite3_column_name(statement, column), *name = given ? given : "";

    for (int n = 1; given && !spare->failed && is_taken(earlier, column, name); n++) {
        buffer_clear(spare);
        buffer_printf(spare, "%s:%d", given, n);
        name = buffer_text(spare);
    }
    return cell_text(name);
}

static int put_row(struct sink *sink, const struct cell *cells, const struct buffer *spares,
                   int count)
{
    for (int i = 0; i < count; i++)
        if (spares[i].failed)
            return -ENOMEM;
    return sink->put(sink, cells, (size_t)count);
}

static int put_result(sqlite3_stmt *statement, struct sink *sink, struct error *err)
{
    int count = sqlite3_column_count(statement), step = sqlite3_step(statement);
    struct cell *cells = calloc((size_t)count, sizeof(*cells));
    struct buffer *spares = calloc((size_t)count, sizeof(*spares));
    int rc = cells && spares ? 0 : -ENOMEM;

    if (rc == 0 && (step == SQLITE_ROW || step == SQLITE_DONE)) {
        for (int i = 0; i < count; i++)
            cells[i] = name_at(statement, i, cells, &spares[i]);
        rc = put_row(sink, cells, spares, count);
    }
    for (; rc == 0 && step == SQLITE_ROW; step = sqlite3_step(statement)) {
        for (int i = 0; i < count; i++)
            cells[i] = cell_at(statement, i, &spares[i]);
        rc = put_row(sink, cells, spares, count);
    }
    for (int i = 0; spares && i < count; i++)
        buffer_free(&spares[i]);
    free(spares);
    free(cells);
    if (rc < 0)
        return rc == -ENOMEM ? error_no_memory(err) : error_system(err, "cannot write the result");
    return step == SQLITE_DONE ? 0 : explain(sqlite3_db_handle(statement), "", err);
}

int database_query(const struct run *run, const char *query, struct sink *sink, struct error *err)
{
    struct run_table_source source = {run, .by_id = true};
    struct requests requests = {0};
    sqlite3_stmt *statement = NULL;
    sqlite3 *database = NULL;
    /* A database without a name lives in memory, and spills to a private file when it is large. */
    int rc = database_create("", &database, err);

    if (rc == 0) {
        sqlite3_set_authorizer(database, authorize, &requests);
        rc = prepare(database, query, &requests, &statement, err);
        sqlite3_set_authorizer(database, NULL, NULL);
    }
    /* The authorizer does not hear of the columns that a USING or NATURAL join compares. */
    source.without_texts =
        !requests.texts && !strcasestr(query, "using") && !strcasestr(query, "natural");
    /* There are no views, so a query cannot read a table without spelling its name. */
    for (size_t i = 0; run_tables[i] && rc == 0; i++)
        if (strcasestr(query, run_tables[i]->name))
            rc = database_fill(database, run_tables[i], &source, err);
    if (rc == 0) {
        sqlite3_set_authorizer(database, authorize, &requests);
        rc = put_result(statement, sink, err);
    }
    sqlite3_finalize(statement);
    sqlite3_close(database);
    summary_free(source.summary);
    return rc;
}

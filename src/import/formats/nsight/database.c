#include "import/formats/nsight/database.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    HEADER_BYTES = 100,
    LEAST_ROW_BYTES = 4,
};

struct database {
    sqlite3 *db;
    struct import_job *job;
    unsigned char *bytes;
    size_t size;
    bool is_mapped;
    struct buffer copy; /* of a pipe's or an archive's bytes */
    /* Pages that refer to each other could yield far more than the file holds. */
    int64_t bytes_left;
};

static int fail(const struct database *database, struct error *err)
{
    int code = sqlite3_errcode(database->db);

    if (code == SQLITE_NOMEM)
        return error_no_memory(err);
    if (code == SQLITE_TOOBIG)
        return job_check_line(database->job, (size_t)database->job->settings.limits.line_bytes + 1,
                              err);
    return error_set(err, -EINVAL, "the database cannot be read: %s", sqlite3_errmsg(database->db));
}

/* A file of its own is mapped privately, so that one of any size takes little memory. */
static int load(struct database *database, struct input *in, struct error *err)
{
    struct stat about;

    if (in->fd && fstat(*in->fd, &about) == 0 && S_ISREG(about.st_mode) && about.st_size > 0) {
        int rc = job_check_size(in->job, about.st_size, err);
        void *bytes = rc < 0 ? MAP_FAILED
                             : mmap(NULL, (size_t)about.st_size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_NORESERVE, *in->fd, 0);

        if (bytes == MAP_FAILED)
            return rc < 0 ? rc : error_system(err, "cannot map it");
        database->bytes = bytes;
        database->size = (size_t)about.st_size;
        database->is_mapped = true;
        return 0;
    }
    int rc = input_read_all(in, &database->copy, err);

    database->bytes = (unsigned char *)database->copy.data;
    database->size = database->copy.size;
    return rc;
}

static int64_t big_endian(const unsigned char *bytes, size_t size)
{
    int64_t value = 0;

    while (size-- > 0)
        value = value << 8 | *bytes++;
    return value;
}

static int check_header(const struct database *database, struct error *err)
{
    unsigned char *header = database->bytes;

    if (database->size < HEADER_BYTES)
        return error_set(err, -EINVAL, "it is cut off within the database's header");
    int64_t page_bytes = big_endian(header + 16, 2);
    int64_t stated_bytes = big_endian(header + 28, 4) * (page_bytes == 1 ? 65536 : page_bytes);

    if (stated_bytes > (int64_t)database->size && memcmp(header + 24, header + 92, 4) == 0)
        return error_set(err, -EINVAL,
                         "it is cut off after %zu of %" PRId64
                         " bytes, and a part of a database cannot be read; export or copy it again",
                         database->size, stated_bytes);
    /* SQLite opens no database in memory that asks for a write-ahead log. */
    header[18] = header[19] = 1;
    return 0;
}

static int connect_to(struct database *database, struct error *err)
{
    static const int switches[][2] = {{SQLITE_DBCONFIG_DEFENSIVE, 1},
                                      {SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0},
                                      {SQLITE_DBCONFIG_ENABLE_VIEW, 0},
                                      {SQLITE_DBCONFIG_ENABLE_TRIGGER, 0},
                                      {SQLITE_DBCONFIG_DQS_DML, 0}};
    sqlite3_int64 size = (sqlite3_int64)database->size;
    int code = sqlite3_open_v2(":memory:", &database->db,
                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);

    if (code != SQLITE_OK)
        return error_no_memory(err);
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        sqlite3_db_config(database->db, switches[i][0], switches[i][1], NULL);
    sqlite3_drop_modules(database->db, NULL);
    /* The limit is also on a whole row, and on the statements that define the tables. */
    sqlite3_limit(database->db, SQLITE_LIMIT_LENGTH,
                  (int)CLAMP(database->job->settings.limits.line_bytes, 1 << 16, INT32_MAX));
    code = sqlite3_deserialize(database->db, "main", database->bytes, size, size,
                               SQLITE_DESERIALIZE_READONLY);
    if (code == SQLITE_OK)
        code = sqlite3_exec(database->db, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
    return code == SQLITE_OK ? 0 : fail(database, err);
}

int database_open(struct input *in, struct database **out, struct error *err)
{
    struct database *database = calloc(1, sizeof(*database));

    if (!database)
        return error_no_memory(err);
    database->job = in->job;
    int rc = load(database, in, err);

    rc = rc < 0 ? rc : check_header(database, err);
    rc = rc < 0 ? rc : connect_to(database, err);
    if (rc < 0) {
        database_close(database);
        return rc;
    }
    database->bytes_left = 2 * (int64_t)database->size;
    *out = database;
    return 0;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    sqlite3_close(database->db);
    if (database->is_mapped)
        munmap(database->bytes, database->size);
    buffer_free(&database->copy);
    free(database);
}

static int prepare(struct database *database, struct buffer *sql, sqlite3_stmt **statement,
                   struct error *err)
{
    int rc = sql->failed ? error_no_memory(err)
             : sqlite3_prepare_v2(database->db, buffer_text(sql), -1, statement, NULL) == SQLITE_OK
                 ? 0
                 : fail(database, err);

    buffer_free(sql);
    return rc;
}

/* Gives a bit for each wanted column, and returns how many the table has. None that is computed. */
static int find_columns(struct database *database, const struct database_scan *scan,
                        unsigned *present, struct error *err)
{
    enum {
        NAME_COLUMN = 1
    };
    struct buffer sql = {0};
    sqlite3_stmt *statement = NULL;
    int count = 0, code = SQLITE_DONE;

    buffer_printf(&sql, "PRAGMA table_info(%s)", scan->table);
    int rc = prepare(database, &sql, &statement, err);

    for (; rc == 0 && (code = sqlite3_step(statement)) == SQLITE_ROW; count++) {
        const char *name = (const char *)sqlite3_column_text(statement, NAME_COLUMN);

        for (size_t i = 0; name && i < DATABASE_MOST_COLUMNS && scan->columns[i]; i++)
            *present |= (unsigned)(sqlite3_stricmp(name, scan->columns[i]) == 0) << i;
    }
    if (rc == 0 && code != SQLITE_DONE)
        rc = fail(database, err);
    sqlite3_finalize(statement);
    return rc < 0 ? rc : count;
}

static int take_row(struct database *database, sqlite3_stmt *statement, struct database_row *row,
                    struct error *err)
{
    database->bytes_left -= LEAST_ROW_BYTES;
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        int type = sqlite3_column_type(statement, i);

        row->numbers[i] = type == SQLITE_INTEGER ? sqlite3_column_int64(statement, i)
                          : type == SQLITE_FLOAT
                              ? known_from_double(sqlite3_column_double(statement, i))
                              : UNKNOWN;
        row->texts[i] =
            type == SQLITE_TEXT ? (const char *)sqlite3_column_text(statement, i) : NULL;
        if (type == SQLITE_TEXT || type == SQLITE_BLOB)
            database->bytes_left -= sqlite3_column_bytes(statement, i);
    }
    if (database->bytes_left < 0)
        return error_set(err, -EINVAL,
                         "the database is damaged: it gives more than the file holds");
    return job_count(database->job, 1, err);
}

int database_read(struct database *database, const struct database_scan *scan, void *context,
                  struct error *err)
{
    struct buffer sql = {0};
    sqlite3_stmt *statement = NULL;
    unsigned present = 0;
    int rc = find_columns(database, scan, &present, err), code = SQLITE_DONE;

    if (rc <= 0)
        return rc;
    for (size_t i = 0; i < scan->needed_count; i++)
        if (!(present >> i & 1))
            return error_set(err, -EINVAL, "table %s: expected a column \"%s\"", scan->table,
                             scan->columns[i]);
    for (size_t i = 0; i < DATABASE_MOST_COLUMNS && scan->columns[i]; i++)
        buffer_printf(&sql, present >> i & 1 ? "%s \"%s\"" : "%s NULL AS \"%s\"",
                      i == 0 ? "SELECT" : ",", scan->columns[i]);
    buffer_printf(&sql, " FROM %s NOT INDEXED", scan->table);
    rc = prepare(database, &sql, &statement, err);
    while (rc == 0 && (code = sqlite3_step(statement)) == SQLITE_ROW) {
        struct database_row row;

        rc = take_row(database, statement, &row, err);
        if (rc == 0)
            scan->add(context, &row);
    }
    if (rc == 0 && code != SQLITE_DONE)
        rc = fail(database, err);
    sqlite3_finalize(statement);
    return rc < 0 ? error_prefix(err, rc, "table %s", scan->table) : 1;
}

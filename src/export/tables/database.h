/* A run's tables in SQLite. */
#ifndef RUNCHART_EXPORT_TABLES_DATABASE_H
#define RUNCHART_EXPORT_TABLES_DATABASE_H

#include "export/tables/tables.h"

struct sqlite3;

/* Opens an empty database and creates every table. Close it whatever is returned. */
int database_create(const char *path, struct sqlite3 **out, struct error *err);

int database_fill(struct sqlite3 *database, const struct run_table *table,
                  struct run_table_source *source, struct error *err);

/* Runs one statement that only reads, and puts its result. Only the tables it uses are filled. */
int database_query(const struct run *run, const char *query, struct sink *sink, struct error *err);

#endif

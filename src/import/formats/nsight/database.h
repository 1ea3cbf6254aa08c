/*
 * An SQLite file that anyone may have made. It is never written to, no file beside it is opened,
 * and nothing that it defines is run: only the stored columns of plain tables are read, in one
 * pass.
 */
#ifndef RUNCHART_IMPORT_FORMATS_NSIGHT_DATABASE_H
#define RUNCHART_IMPORT_FORMATS_NSIGHT_DATABASE_H

#include "import/source/input.h"

struct database;

int database_open(struct input *in, struct database **out, struct error *err);
void database_close(struct database *database);

enum {
    DATABASE_MOST_COLUMNS = 10
};

/* Each column is a whole number or UNKNOWN, and a text or NULL. Texts last for the call. */
struct database_row {
    int64_t numbers[DATABASE_MOST_COLUMNS];
    const char *texts[DATABASE_MOST_COLUMNS];
};

struct database_scan {
    const char *table;
    void (*add)(void *context, const struct database_row *row);
    size_t needed_count; /* of the first columns; the table may lack the others */
    const char *columns[DATABASE_MOST_COLUMNS]; /* up to the first NULL */
};

/* Counts each row against the limits. Returns 1, 0 if there is no such table, or a negative errno.
 */
int database_read(struct database *database, const struct database_scan *scan, void *context,
                  struct error *err);

#endif

/* Rows of a table, and the numbers in them, as scripts and spreadsheets save them. */
#ifndef RUNCHART_IMPORT_TEXT_CELLS_H
#define RUNCHART_IMPORT_TEXT_CELLS_H

#include "base/array.h"
#include "base/buffer.h"

/* A zeroed one is empty. The texts last until the next split. */
struct cells {
    ARRAY(char *) texts;
    struct buffer copy;
};

/*
 * Splits a line, trims and unquotes the cells, and drops empty ones at the end. A separator of " "
 * stands for any run of blanks. False if memory ran out or a quote is not closed.
 */
bool cells_split(struct cells *cells, const char *line, const char *separator);
void cells_release(struct cells *cells);

enum cell_reading {
    CELL_NUMBER,
    CELL_MISSING,   /* "N/A", "[Not Supported]", "-" and the like */
    CELL_AMBIGUOUS, /* 1,234 or 1.234, with no way to tell the decimal mark */
    CELL_OTHER,
};

struct cell_number {
    char digits[48]; /* with a decimal point, and without marks between thousands */
    double value;
    const char *unit; /* what follows it in the cell */
    char proven_mark; /* the decimal mark, if only one fits this number; or 0 */
};

/* `mark` is '.' or ',' if the decimal mark is known, 'd' or 't' if a doubtful mark is known to be
 * decimal or between thousands, and otherwise 0. */
enum cell_reading cell_read_number(const char *text, char mark, struct cell_number *out);

#endif

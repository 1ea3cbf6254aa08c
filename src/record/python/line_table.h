/* Decodes the table from which a code object gets the line of each instruction. */
#ifndef RUNCHART_RECORD_PYTHON_LINE_TABLE_H
#define RUNCHART_RECORD_PYTHON_LINE_TABLE_H

#include <stdint.h>

#include "base/array.h"

/* The bytecode from the end of the range before it. */
struct line_range {
    uint32_t end_byte;
    int32_t line;
    uint32_t id; /* for the caller; NO_ID at first */
};

typedef ARRAY(struct line_range) line_table;

/*
 * Replaces `out` with the ranges of a table of Python 3.minor, of which there is at least one. An
 * instruction without a line gets that of the one before. False if memory ran out.
 */
bool line_table_decode(int minor, const unsigned char *bytes, size_t size, int32_t first_line,
                       line_table *out);

/* NULL if the offset lies beyond the code. */
struct line_range *line_table_find(const line_table *table, uint64_t byte);

#endif

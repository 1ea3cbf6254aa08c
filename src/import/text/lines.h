/*
 * Reads text a line at a time, whether lines end in LF, CRLF or CR.
 *
 *     struct line_reader lines = lines_of(in);
 *     while (lines_next(&lines, err))
 *         if (!parse(lines.text))
 *             lines_skip(&lines, "a name and a count");
 *     return lines_close(&lines);
 */
#ifndef RUNCHART_IMPORT_TEXT_LINES_H
#define RUNCHART_IMPORT_TEXT_LINES_H

#include "import/source/input.h"

struct line_reader {
    /* Ends in a NUL, and may be changed. Leading NULs and trailing white space are gone. */
    char *text;
    size_t length;
    int64_t number;  /* from 1 */
    bool terminated; /* false for a last line without an ending, which may have been cut */
    int status;      /* a negative errno stops the reading */

    struct input *in;
    struct buffer line;
    size_t clear_bytes; /* how many of the next bytes are known not to be LF */
    bool after_cr;
    int64_t skipped_count, first_skipped;
    const char *expected;
};

static inline struct line_reader lines_of(struct input *in)
{
    return (struct line_reader){.in = in};
}

/* False at the end, and after an error. Empty lines are returned too. */
bool lines_next(struct line_reader *lines, struct error *err);

/* For text that may come from a terminal or a web page: the line, cleaned and unindented. */
const char *lines_cleaned(struct line_reader *lines);

/*
 * Counts the line as not understood; `expected` is a constant text such as "a row of five cells".
 * An unterminated last line instead marks the input as cut.
 */
void lines_skip(struct line_reader *lines, const char *expected);

/* Stops the reading with "line N: " and the message, and returns -EINVAL. */
int lines_fail(struct line_reader *lines, struct error *err, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Reports the skipped lines, frees the reader, and returns its status. */
int lines_close(struct line_reader *lines);

#endif

#include "import/text/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "import/source/encoding.h"

/* The length of the line that the bytes begin, or `size` if it does not end among them. */
static size_t find_ending(struct line_reader *lines, const char *bytes, size_t size)
{
    /* Remembering this keeps a file with only CRs from being searched once for every line. */
    const char *lf = memchr(bytes + lines->clear_bytes, '\n', size - lines->clear_bytes);
    size_t clear = lf ? (size_t)(lf - bytes) : size;
    const char *cr = memchr(bytes, '\r', clear);
    size_t length = cr ? (size_t)(cr - bytes) : clear;

    lines->clear_bytes = cr ? clear - length - 1 : 0;
    return length;
}

/* Returns 1 with the line in lines->line, 0 at the end, or a negative errno. */
static int gather(struct line_reader *lines, struct error *err)
{
    buffer_clear(&lines->line);
    for (;;) {
        const char *bytes;
        ssize_t size = input_peek(lines->in, 1, &bytes, err);
        if (size <= 0) {
            lines->terminated = false;
            return size < 0 ? (int)size : lines->line.size > 0;
        }
        size_t length = find_ending(lines, bytes, (size_t)size);
        /* CRLF is one ending, and so is the CRCRLF of a file that was converted twice. */
        bool same_ending = lines->after_cr && length == 0;

        buffer_append(&lines->line, bytes, length);
        lines->terminated = length < (size_t)size;
        lines->after_cr = lines->terminated && bytes[length] == '\r';
        input_skip(lines->in, length + lines->terminated);
        if (same_ending && (bytes[0] == '\n' || (size > 1 && bytes[1] == '\n')))
            continue;
        if (lines->line.failed)
            return error_no_memory(err);
        if (job_check_line(lines->in->job, lines->line.size, err) < 0)
            return error_prefix(err, -EFBIG, "line %" PRId64, lines->number + 1);
        if (lines->terminated)
            return 1;
    }
}

bool lines_next(struct line_reader *lines, struct error *err)
{
    int rc = lines->status < 0 ? lines->status : gather(lines, err);

    if (rc > 0 && !buffer_reserve(&lines->line, 0))
        rc = error_no_memory(err);
    if (rc <= 0) {
        lines->status = rc;
        return false;
    }
    char *start = lines->line.data, *end = start + lines->line.size;

    /* NULs come from a log that was truncated while open, and marks from joined files. */
    while (start < end && *start == '\0')
        start++;
    if (end - start >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0)
        start += 3;
    while (end > start && (end[-1] == ' ' || end[-1] == '\t' || end[-1] == '\x1a'))
        end--;
    *end = '\0';
    lines->text = start;
    lines->length = (size_t)(end - start);
    lines->number++;
    return true;
}

const char *lines_cleaned(struct line_reader *lines)
{
    lines->length = encoding_clean(lines->text, lines->length);
    lines->text[lines->length] = '\0';
    return lines->text + strspn(lines->text, " ");
}

void lines_skip(struct line_reader *lines, const char *expected)
{
    if (!lines->terminated) {
        input_mark_cut(lines->in);
    } else if (lines->skipped_count++ == 0) {
        lines->first_skipped = lines->number;
        lines->expected = expected;
    }
}

int lines_fail(struct line_reader *lines, struct error *err, const char *format, ...)
{
    char cause[sizeof(err->message)];
    va_list args;

    va_start(args, format);
    vsnprintf(cause, sizeof(cause), format, args);
    va_end(args);
    lines->status = error_set(err, -EINVAL, "line %" PRId64 ": %s", lines->number, cause);
    return lines->status;
}

int lines_close(struct line_reader *lines)
{
    if (lines->skipped_count == 1)
        job_warn(lines->in->job, "Skipped 1 line of %s, line %" PRId64 ": expected %s.",
                 lines->in->name, lines->first_skipped, lines->expected);
    else if (lines->skipped_count > 1)
        job_warn(lines->in->job, "Skipped %s lines of %s, first line %" PRId64 ": expected %s.",
                 units_count(lines->skipped_count).text, lines->in->name, lines->first_skipped,
                 lines->expected);
    buffer_free(&lines->line);
    return lines->status;
}

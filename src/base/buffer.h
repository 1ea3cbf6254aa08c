/*
 * A growable run of bytes. A zeroed one is empty. If memory runs out it drops what is appended
 * and sets `failed`, so that callers check once, at the end.
 */
#ifndef RUNCHART_BASE_BUFFER_H
#define RUNCHART_BASE_BUFFER_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

/* Makes room for `more` bytes after `size`, and one NUL. */
bool buffer_reserve(struct buffer *buffer, size_t more);

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_putc(struct buffer *buffer, char byte);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args) PRINTF_LIKE(2, 0);

/* The contents with a NUL after them; never NULL. Valid until the next change. */
const char *buffer_text(struct buffer *buffer);

/* Hands the contents to the caller, to free, and empties the buffer. NULL if it had failed. */
char *buffer_take(struct buffer *buffer);

/* Empties it and keeps its memory. `failed` stays. */
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif

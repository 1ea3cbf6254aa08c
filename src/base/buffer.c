#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"

bool buffer_reserve(struct buffer *buffer, size_t more)
{
    if (buffer->capacity - buffer->size > more)
        return true;
    if (more < SIZE_MAX - 1 - buffer->size)
        buffer->data = array_grow(buffer->data, &buffer->capacity, buffer->size + more + 1, 1);
    if (buffer->capacity - buffer->size > more)
        return true;
    buffer->failed = true;
    return false;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size == 0 || !buffer_reserve(buffer, size))
        return;
    memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
}

void buffer_puts(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_putc(struct buffer *buffer, char byte)
{
    if (buffer_reserve(buffer, 1))
        buffer->data[buffer->size++] = byte;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
    for (size_t room = 64; buffer_reserve(buffer, room);) {
        va_list copy;

        room = buffer->capacity - buffer->size;
        va_copy(copy, args);
        int length = vsnprintf(buffer->data + buffer->size, room, format, copy);
        va_end(copy);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)length < room) {
            buffer->size += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

const char *buffer_text(struct buffer *buffer)
{
    if (!buffer->data)
        return "";
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

char *buffer_take(struct buffer *buffer)
{
    char *text = NULL;

    if (buffer_reserve(buffer, 0) && !buffer->failed) {
        text = buffer->data;
        text[buffer->size] = '\0';
        buffer->data = NULL;
    }
    buffer_free(buffer);
    return text;
}

void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

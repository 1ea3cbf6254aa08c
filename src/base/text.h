/*
 * Users' text. Names and arguments are kept as raw bytes everywhere, and pass through one of these
 * on the way out. A byte that is not UTF-8, and a control character, shows as \xNN, \n or \t.
 */
#ifndef RUNCHART_BASE_TEXT_H
#define RUNCHART_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

/* Reads one character, and returns its length in bytes: 0 if the bytes are not valid UTF-8. */
size_t utf8_decode(const char *bytes, size_t size, uint32_t *character);
void utf8_append(struct buffer *out, uint32_t character);

/* Appends valid UTF-8 without controls: for a terminal, a picture or a single line. */
void text_append_plain(struct buffer *out, const char *text);

/* As text_append_plain, and inert inside HTML or XML, attribute values included. */
void text_append_markup(struct buffer *out, const char *text);

/* As text_append_plain, and inert inside Markdown, table cells included. */
void text_append_markdown(struct buffer *out, const char *text);

/* One word that bash reads back as these bytes, quoted only if need be. Safe on a terminal. */
void text_append_shell_word(struct buffer *out, const char *text);

/* NUL-terminated arguments, one after the other, as a command line of such words. */
void text_append_command(struct buffer *out, const char *argv, size_t size);

/* The terminal columns that the text takes once it has passed through text_append_plain. */
size_t text_width(const char *text);

/* As text_append_plain, with an ellipsis for the middle if it is wider. Returns its width. */
size_t text_append_fitted(struct buffer *out, const char *text, size_t max_width);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* What follows the last slash. */
const char *text_base_name(const char *path);

#endif

/* One frame of the view, as pieces of text at places. Every text is made safe for a terminal. */
#ifndef RUNCHART_REPORT_LIVE_SCREEN_H
#define RUNCHART_REPORT_LIVE_SCREEN_H

#include "base/array.h"
#include "base/buffer.h"

enum ink {
    INK_PLAIN,
    INK_FAINT,
    INK_STRONG,
    INK_TITLES,
    INK_GOOD,
    INK_NOTABLE,
    INK_BAD,
    INK_CHART,
    INK_COUNT,
};

struct piece {
    size_t line, column, width;
    size_t offset; /* of its text */
    enum ink ink;
};

#define SCREEN_ENDLESS SIZE_MAX

/* It is written from left to right, and from the top down. Set the size in a zeroed one. */
struct screen {
    size_t width, height; /* with a height of SCREEN_ENDLESS it is for a log, and has no keys */
    size_t line, column;  /* where the next piece goes */
    size_t selected_line; /* or SIZE_MAX */
    ARRAY(struct piece) pieces;
    struct buffer texts; /* its `failed` is the screen's */
};

/* Empties it, and keeps its memory. */
void screen_clear(struct screen *screen);
void screen_free(struct screen *screen);

/* Writes raw bytes, shortened to the rest of the line; or to `most` columns. */
void screen_put(struct screen *screen, enum ink ink, const char *text);
void screen_put_within(struct screen *screen, enum ink ink, const char *text, size_t most);

/* Writes so that the text ends before that column, if there is room. */
void screen_put_before(struct screen *screen, enum ink ink, const char *text, size_t column);
void screen_skip_to(struct screen *screen, size_t column);
void screen_end_line(struct screen *screen);

enum {
    SCREEN_LABEL_WIDTH = 8
};

/* Writes a label and a text that is broken between words, on at most so many lines. */
void screen_put_note(struct screen *screen, enum ink ink, const char *label, const char *text,
                     size_t most_lines);

/* The lines that a whole note takes. */
size_t screen_note_lines(const struct screen *screen, const char *text);

/* Writes all of another screen's lines. */
void screen_put_lines(struct screen *screen, const struct screen *other);

static inline const char *piece_text(const struct screen *screen, const struct piece *piece)
{
    return screen->texts.data + piece->offset;
}

void screen_append_plain(struct buffer *out, const struct screen *screen);

#endif

#include "report/live/screen.h"

#include <string.h>

#include "base/text.h"
#include "report/text/table.h"

void screen_clear(struct screen *screen)
{
    screen->line = screen->column = screen->pieces.count = 0;
    screen->selected_line = SIZE_MAX;
    buffer_clear(&screen->texts);
}

void screen_free(struct screen *screen)
{
    ARRAY_FREE(&screen->pieces);
    buffer_free(&screen->texts);
}

void screen_put_within(struct screen *screen, enum ink ink, const char *text, size_t most)
{
    struct piece piece = {screen->line, screen->column, 0, screen->texts.size, ink};

    if (!*text || screen->line >= screen->height || screen->column >= screen->width)
        return;
    piece.width =
        text_append_fitted(&screen->texts, text, MIN(most, screen->width - screen->column));
    buffer_putc(&screen->texts, '\0');
    if (!screen->texts.failed && !ARRAY_PUSH(&screen->pieces, piece))
        screen->texts.failed = true;
    screen->column += piece.width;
}

void screen_put(struct screen *screen, enum ink ink, const char *text)
{
    screen_put_within(screen, ink, text, SIZE_MAX);
}

void screen_put_before(struct screen *screen, enum ink ink, const char *text, size_t column)
{
    screen_skip_to(screen, column - MIN(column, text_width(text)));
    screen_put(screen, ink, text);
    screen_skip_to(screen, column);
}

void screen_skip_to(struct screen *screen, size_t column)
{
    screen->column = MAX(screen->column, column);
}

void screen_end_line(struct screen *screen)
{
    screen->line++;
    screen->column = 0;
}

/* Two columns are left for the sign that there is more. */
static void wrap(const struct screen *screen, const char *text, struct buffer *wrapped)
{
    paragraph_append(wrapped, text, SCREEN_LABEL_WIDTH, screen->width - MIN(screen->width, 2));
    buffer_text(wrapped);
}

size_t screen_note_lines(const struct screen *screen, const char *text)
{
    struct buffer wrapped = {0};
    size_t count = 0;

    wrap(screen, text, &wrapped);
    for (size_t i = 0; i < wrapped.size; i++)
        count += wrapped.data[i] == '\n';
    buffer_free(&wrapped);
    return count;
}

void screen_put_note(struct screen *screen, enum ink ink, const char *label, const char *text,
                     size_t most_lines)
{
    struct buffer wrapped = {0};

    wrap(screen, text, &wrapped);
    char *line = wrapped.failed ? NULL : wrapped.data;
    for (size_t count = 1; line && *line && count <= most_lines; count++) {
        char *end = strchr(line, '\n');

        *end = '\0';
        screen_put(screen, ink, count == 1 ? label : "");
        screen_skip_to(screen, SCREEN_LABEL_WIDTH);
        screen_put(screen, INK_PLAIN, line + strspn(line, " "));
        line = end + 1;
        screen_put(screen, INK_FAINT, *line && count == most_lines ? " …" : "");
        screen_end_line(screen);
    }
    screen->texts.failed |= wrapped.failed;
    buffer_free(&wrapped);
}

void screen_put_lines(struct screen *screen, const struct screen *other)
{
    size_t first_line = screen->line;

    ARRAY_EACH(piece, &other->pieces) {
        screen->line = first_line + piece->line;
        screen->column = piece->column;
        screen_put(screen, piece->ink, piece_text(other, piece));
    }
    screen->line = first_line + other->line;
    screen->column = 0;
    screen->texts.failed |= other->texts.failed;
}

void screen_append_plain(struct buffer *out, const struct screen *screen)
{
    size_t line = 0, column = 0;

    ARRAY_EACH(piece, &screen->pieces) {
        for (; line < piece->line; line++, column = 0)
            buffer_putc(out, '\n');
        buffer_printf(out, "%*s%s", (int)(piece->column - column), "", piece_text(screen, piece));
        column = piece->column + piece->width;
    }
    buffer_putc(out, '\n');
    out->failed |= screen->texts.failed;
}

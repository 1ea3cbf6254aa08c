/* Measuring, fitting and drawing text. */
#include <string.h>

#include "base/text.h"
#include "report/picture/canvas.h"

#define FONT_FAMILY "DejaVu Sans"
#define MEASURING_SIZE 100.0
#define BASELINE_DROP 0.35    /* from the middle of a line, in font sizes */
#define COLUMN_WIDTH 0.6      /* of a character that the font lacks, in font sizes */
#define NARROWEST_LETTER 0.25 /* likewise */

#ifdef RUNCHART_SANITIZE
/* fontconfig keeps its configuration behind offsets, which LeakSanitizer cannot follow. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_options(void);

const char *__lsan_default_suppressions(void)
{
    return "leak:libfontconfig.so\n";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
#endif

/* Without hinting, widths scale with the size and are the same in every format. */
static cairo_font_options_t *font_options(void)
{
    cairo_font_options_t *options = cairo_font_options_create();

    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    return options;
}

static cairo_scaled_font_t *font_of(struct canvas *canvas, bool bold)
{
    if (canvas->fonts[bold])
        return canvas->fonts[bold];

    cairo_font_face_t *face =
        cairo_toy_font_face_create(FONT_FAMILY, CAIRO_FONT_SLANT_NORMAL,
                                   bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_font_options_t *options = font_options();
    cairo_matrix_t size, identity;

    cairo_matrix_init_scale(&size, MEASURING_SIZE, MEASURING_SIZE);
    cairo_matrix_init_identity(&identity);
    canvas->fonts[bold] = cairo_scaled_font_create(face, &size, &identity, options);
    cairo_font_options_destroy(options);
    cairo_font_face_destroy(face);
    return canvas->fonts[bold];
}

/* In font sizes; NaN if the font has no such character. */
static double advance_of(struct canvas *canvas, bool bold, uint32_t character, const char *bytes,
                         size_t size)
{
    cairo_glyph_t *glyphs = NULL;
    cairo_text_extents_t extents = {.x_advance = NAN};
    int count = 0;

    if (character < 128 && canvas->advances[bold][character] > 0)
        return canvas->advances[bold][character];
    /* One of Unicode's noncharacters would put the font into an error state for good. */
    if ((character >= 0xfdd0 && character <= 0xfdef) || (character & 0xfffe) == 0xfffe)
        return NAN;
    cairo_scaled_font_t *font = font_of(canvas, bold);
    if (!cairo_scaled_font_text_to_glyphs(font, 0, 0, bytes, (int)size, &glyphs, &count, NULL, NULL,
                                          NULL) &&
        count == 1 && (glyphs->index != 0 || character < 128))
        cairo_scaled_font_glyph_extents(font, glyphs, 1, &extents);
    cairo_glyph_free(glyphs);
    if (character < 128)
        canvas->advances[bold][character] = extents.x_advance / MEASURING_SIZE;
    return extents.x_advance / MEASURING_SIZE;
}

/* The picture's own signs have ASCII stand-ins, for a machine without fonts. */
static void spell(char *out, size_t size, uint32_t character)
{
    static const struct {
        uint32_t character;
        const char *ascii;
    } signs[] = {{0xb0, ""},     {0xb5, "u"},    {0xb7, "-"},    {0xd7, "x"},
                 {0x3a3, "sum"}, {0x201c, "\""}, {0x201d, "\""}, {0x2026, "..."}};

    snprintf(out, size, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (signs[i].character == character)
            snprintf(out, size, "%s", signs[i].ascii);
}

/*
 * Appends printable text to the canvas's line, and returns its width in font sizes. A character
 * that the font lacks is left to an SVG's viewer; elsewhere its code replaces an empty box.
 */
static double set_line(struct canvas *canvas, bool bold, const char *plain)
{
    double width = 0;

    for (size_t size; *plain; plain += size) {
        uint32_t character = 0;
        char code[16] = "";

        size = utf8_decode(plain, 4, &character);
        double advance = advance_of(canvas, bold, character, plain, size);
        memcpy(code, plain, size);
        if (isnan(advance) && canvas->format != PICTURE_SVG && character >= 128)
            spell(code, sizeof(code), character);
        buffer_puts(&canvas->line, code);
        width += isnan(advance) ? COLUMN_WIDTH * (double)text_width(code) : advance;
    }
    return width;
}

/* As text_append_fitted, but with the ellipsis at the end. */
static size_t append_start(struct buffer *out, const char *text, size_t most_characters)
{
    size_t count = 0, before_last = 0;

    text_append_plain(out, text);
    for (size_t at = 0; at < out->size; at++) {
        if ((out->data[at] & 0xc0) == 0x80)
            continue;
        if (count == most_characters) {
            out->size = before_last;
            buffer_puts(out, count > 0 ? "…" : "");
            break;
        }
        before_last = at;
        count++;
    }
    return count;
}

/* Leaves the text as it is to be shown in the canvas's line, and returns its width. */
static double fit(struct canvas *canvas, struct pen pen, const char *text)
{
    struct buffer plain = {0};
    size_t columns = SIZE_MAX;
    double width;

    if (pen.max_width > 0)
        columns = (size_t)(pen.max_width / (NARROWEST_LETTER * pen.size));
    for (;;) {
        buffer_clear(&plain);
        buffer_clear(&canvas->line);
        columns = (pen.cut_end ? append_start : text_append_fitted)(&plain, text, columns);
        width = pen.size * set_line(canvas, pen.bold, buffer_text(&plain));
        if (pen.max_width <= 0 || width <= pen.max_width || columns == 0)
            break;
        columns = MIN(columns - 1, (size_t)((double)columns * pen.max_width / width) + 1);
    }
    canvas->failed |= plain.failed;
    buffer_free(&plain);
    return width;
}

double canvas_measure(struct canvas *canvas, struct pen pen, const char *text)
{
    return fit(canvas, pen, text);
}

static void show_as_svg(struct canvas *canvas, double x, double y, struct pen pen)
{
    static const char *const anchors[] = {"", " text-anchor=\"middle\"", " text-anchor=\"end\""};

    buffer_printf(
        &canvas->overlay, "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%g\" fill=\"#%06x\"%s%s>", x, y,
        pen.size, pen.colour, pen.bold ? " font-weight=\"bold\"" : "", anchors[pen.align]);
    text_append_markup(&canvas->overlay, buffer_text(&canvas->line));
    buffer_puts(&canvas->overlay, "</text>\n");
}

static void show_with_cairo(struct canvas *canvas, double x, double y, struct pen pen)
{
    cairo_t *cairo = canvas_path(canvas, pen.colour);
    cairo_font_options_t *options = font_options();

    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
    cairo_set_font_face(cairo, cairo_scaled_font_get_font_face(font_of(canvas, pen.bold)));
    cairo_set_font_size(cairo, pen.size);
    cairo_move_to(cairo, x, y);
    cairo_show_text(cairo, buffer_text(&canvas->line));
}

double canvas_text(struct canvas *canvas, double x, double y, struct pen pen, const char *text)
{
    static const double shifts[] = {[ALIGN_CENTRE] = 0.5, [ALIGN_RIGHT] = 1};
    double width = fit(canvas, pen, text), baseline = y + BASELINE_DROP * pen.size;

    if (!canvas_is_drawing(canvas) || canvas->line.size == 0)
        return width;
    if (canvas->format == PICTURE_SVG)
        show_as_svg(canvas, x, baseline, pen);
    else
        show_with_cairo(canvas, x - width * shifts[pen.align], baseline, pen);
    return width;
}

/* The length of the words that fit on one line: at least the first. */
static size_t break_line(struct canvas *canvas, struct pen pen, char *text)
{
    double room = pen.max_width;
    size_t length = strcspn(text, " ");

    pen.max_width = 0;
    while (text[length]) {
        size_t longer = length + 1 + strcspn(text + length + 1, " ");
        char after = text[longer];

        text[longer] = '\0';
        bool fits = canvas_measure(canvas, pen, text) <= room;
        text[longer] = after;
        if (!fits)
            break;
        length = longer;
    }
    return length;
}

int canvas_paragraph(struct canvas *canvas, double x, double y, double line_height, int max_lines,
                     struct pen pen, const char *text)
{
    char *copy = strdup(text);
    int lines = 0;

    canvas->failed |= !copy;
    for (char *rest = copy; rest && *rest; lines++) {
        char *end = rest + (lines + 1 < max_lines ? break_line(canvas, pen, rest) : strlen(rest));
        bool more = *end != '\0';

        *end = '\0';
        canvas_text(canvas, x, y + lines * line_height, pen, rest);
        rest = end + more;
    }
    free(copy);
    return lines;
}

struct box legend_add(struct canvas *canvas, struct legend *legend, const char *label)
{
    static const double swatch = 9, indent = 13, gap = 11, line_height = 14;
    struct pen pen = {10.5, COLOUR_MUTED,
                      .max_width = MIN(190, legend->right - legend->left - indent)};
    double width = indent + canvas_measure(canvas, pen, label);

    if (legend->x > legend->left && legend->x + width > legend->right) {
        legend->x = legend->left;
        legend->y += line_height;
    }
    struct box box = {legend->x, legend->y - swatch / 2, swatch, swatch};
    canvas_text(canvas, legend->x + indent, legend->y, pen, label);
    legend->x += width + gap;
    return box;
}

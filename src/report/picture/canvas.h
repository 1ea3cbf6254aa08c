/*
 * A cairo surface of any format, with the few shapes that pictures need. Units are pixels. Texts
 * are raw bytes. A failure is remembered, and canvas_finish reports it.
 */
#ifndef RUNCHART_REPORT_PICTURE_CANVAS_H
#define RUNCHART_REPORT_PICTURE_CANVAS_H

#include <cairo.h>
#include <stdio.h>

#include "report/picture/picture.h"

typedef uint32_t colour; /* 0xRRGGBB */

#define COLOUR_PAPER 0xffffffU
#define COLOUR_INK 0x1d2530U
#define COLOUR_MUTED 0x5f6b7aU
#define COLOUR_RULE 0xc9d0d9U
#define COLOUR_GRID 0xe9ecf1U
#define COLOUR_OTHER 0x8793a3U
#define COLOUR_ALARM 0xc62828U

enum {
    PALETTE_SIZE = 8
};

/* Light enough for dark text. The first four differ for colour-blind readers too. */
colour colour_of(size_t index);

/* The colour at a strength from 0, which is the paper, to 1. */
colour colour_tint(colour full, double strength);

struct box {
    double x, y, width, height;
};

enum align {
    ALIGN_LEFT,
    ALIGN_CENTRE,
    ALIGN_RIGHT,
};

struct pen {
    double size;
    colour colour;
    bool bold;
    enum align align;
    double max_width; /* wider text loses its middle; 0 for no limit */
    bool cut_end;     /* or its end, as suits a function's name */
};

struct canvas {
    enum picture_format format;
    cairo_t *cairo;
    FILE *out; /* NULL until canvas_begin: shapes are dropped, so that a layout can be measured */
    bool failed;
    bool filling; /* rectangles of one colour are collected into one path */
    colour fill;
    struct buffer svg, overlay; /* cairo's document; and the text and tooltips to put over it */
    struct buffer line;
    cairo_scaled_font_t *fonts[2]; /* plain and bold, at a large size, for measuring */
    double advances[2][128];
};

void canvas_init(struct canvas *canvas, enum picture_format format);

/* The greatest height that the format can have. */
double canvas_max_height(enum picture_format format);

/* Starts drawing in earnest, on white paper. The title is for screen readers. */
void canvas_begin(struct canvas *canvas, FILE *out, double width, double height, const char *title);

/* Writes the picture, if one was begun, and releases the canvas. See also ferror. */
int canvas_finish(struct canvas *canvas, struct error *err);

static inline bool canvas_is_drawing(const struct canvas *canvas)
{
    return canvas->out != NULL;
}

void canvas_fill(struct canvas *canvas, struct box box, colour fill);
void canvas_outline(struct canvas *canvas, struct box box, colour stroke, double width);
void canvas_dot(struct canvas *canvas, double x, double y, double radius, colour fill);

/* From the box's top left corner to its bottom right one. */
void canvas_dashes(struct canvas *canvas, struct box box, colour stroke);

/* Diagonal lines, which mean that nothing is known there. */
void canvas_hatch(struct canvas *canvas, struct box box);

/* The context, with nothing pending and the colour set, for a path of the caller's own. */
cairo_t *canvas_path(struct canvas *canvas, colour source);

/* What an SVG viewer shows while the pointer is over the box. */
void canvas_tooltip(struct canvas *canvas, struct box box, const char *text);

/* Text is centred vertically on y. These return its width. */
double canvas_measure(struct canvas *canvas, struct pen pen, const char *text);
double canvas_text(struct canvas *canvas, double x, double y, struct pen pen, const char *text);

/* Breaks the text between words at pen.max_width. Returns the number of lines. */
int canvas_paragraph(struct canvas *canvas, double x, double y, double line_height, int max_lines,
                     struct pen pen, const char *text);

/* Where the next entry of a legend goes. It wraps at `right`. */
struct legend {
    double left, right, x, y;
};

/* Makes room for a swatch and writes the label after it. Returns the swatch's box. */
struct box legend_add(struct canvas *canvas, struct legend *legend, const char *label);

#endif

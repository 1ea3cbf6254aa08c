#include "report/picture/canvas.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <string.h>

#include "base/text.h"

#define PNG_MAX_SIDE 32767.0  /* cairo's limit */
#define PNG_SHARP_AREA 6e6    /* up to which a PNG has two dots a pixel, for dense screens */
#define PDF_POINTS 0.75       /* in a pixel */
#define PDF_MAX_POINTS 14400. /* the longest page that readers must open */
#define SVG_MAX_SIDE 4e6      /* half the range of cairo's coordinates */

colour colour_of(size_t index)
{
    static const colour palette[PALETTE_SIZE] = {0x4e94de, 0xefa329, 0x2fb088, 0xdb85b5,
                                                 0x9580d6, 0xd2c440, 0x5cc6d6, 0xb5876b};

    return palette[index % PALETTE_SIZE];
}

colour colour_tint(colour full, double strength)
{
    colour result = 0;

    for (int shift = 0; shift < 24; shift += 8)
        result |= (colour)lround(255 - (255 - (full >> shift & 255)) * strength) << shift;
    return result;
}

void canvas_init(struct canvas *canvas, enum picture_format format)
{
    *canvas = (struct canvas){.format = format};
}

double canvas_max_height(enum picture_format format)
{
    if (format == PICTURE_PDF)
        return PDF_MAX_POINTS / PDF_POINTS;
    return format == PICTURE_PNG ? PNG_MAX_SIDE : SVG_MAX_SIDE;
}

static cairo_status_t write_bytes(void *context, const unsigned char *bytes, unsigned size)
{
    struct canvas *canvas = context;

    if (canvas->format == PICTURE_SVG)
        buffer_append(&canvas->svg, bytes, size);
    else
        fwrite(bytes, 1, size, canvas->out);
    return CAIRO_STATUS_SUCCESS;
}

static cairo_surface_t *create_surface(struct canvas *canvas, double width, double height,
                                       double *scale)
{
    cairo_surface_t *surface;

    if (canvas->format == PICTURE_PNG) {
        *scale = width * height <= PNG_SHARP_AREA ? 2 : 1;
        return cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)(width * *scale),
                                          (int)(height * *scale));
    }
    if (canvas->format == PICTURE_PDF) {
        *scale = PDF_POINTS;
        surface = cairo_pdf_surface_create_for_stream(write_bytes, canvas, width * *scale,
                                                      height * *scale);
        cairo_pdf_surface_set_metadata(surface, CAIRO_PDF_METADATA_CREATOR, "runchart");
        return surface;
    }
    *scale = 1;
    surface = cairo_svg_surface_create_for_stream(write_bytes, canvas, width, height);
    cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
    return surface;
}

void canvas_begin(struct canvas *canvas, FILE *out, double width, double height, const char *title)
{
    double scale;

    canvas->out = out;
    cairo_surface_t *surface = create_surface(canvas, width, height, &scale);
    canvas->cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_scale(canvas->cairo, scale, scale);
    cairo_set_line_join(canvas->cairo, CAIRO_LINE_JOIN_ROUND);
    canvas_fill(canvas, (struct box){0, 0, width, height}, COLOUR_PAPER);

    buffer_puts(&canvas->overlay, "<desc>");
    text_append_markup(&canvas->overlay, title);
    buffer_puts(&canvas->overlay, "</desc>\n<g font-family=\"DejaVu Sans,Verdana,sans-serif\" "
                                  "xml:space=\"preserve\">\n");
}

static void flush(struct canvas *canvas)
{
    if (canvas->filling)
        cairo_fill(canvas->cairo);
    canvas->filling = false;
}

/* cairo draws letters as outlines, which can be neither searched nor copied, so SVG gets text. */
static void write_svg(struct canvas *canvas)
{
    const char *document = buffer_text(&canvas->svg), *end = strstr(document, "</svg>");

    canvas->failed |= !end || canvas->svg.failed || canvas->overlay.failed;
    if (canvas->failed)
        return;
    fwrite(document, 1, (size_t)(end - document), canvas->out);
    fputs(buffer_text(&canvas->overlay), canvas->out);
    fputs("</g>\n</svg>\n", canvas->out);
}

static cairo_status_t write_picture(struct canvas *canvas)
{
    cairo_surface_t *surface = cairo_get_target(canvas->cairo);

    flush(canvas);
    cairo_status_t status = cairo_status(canvas->cairo);
    if (!status && canvas->format == PICTURE_PNG)
        status = cairo_surface_write_to_png_stream(surface, write_bytes, canvas);
    cairo_surface_finish(surface);
    if (!status)
        status = cairo_surface_status(surface);
    if (!status && canvas->format == PICTURE_SVG)
        write_svg(canvas);
    cairo_destroy(canvas->cairo);
    return status;
}

int canvas_finish(struct canvas *canvas, struct error *err)
{
    cairo_status_t status = canvas->cairo ? write_picture(canvas) : CAIRO_STATUS_SUCCESS;
    bool failed = canvas->failed || canvas->line.failed;

    for (size_t i = 0; i < COUNT_OF(canvas->fonts); i++)
        cairo_scaled_font_destroy(canvas->fonts[i]);
    buffer_free(&canvas->svg);
    buffer_free(&canvas->overlay);
    buffer_free(&canvas->line);
    canvas_init(canvas, canvas->format);
    if (status)
        return error_set(err, -EIO, "cannot draw the picture: %s", cairo_status_to_string(status));
    return failed ? error_no_memory(err) : 0;
}

cairo_t *canvas_path(struct canvas *canvas, colour source)
{
    flush(canvas);
    cairo_new_path(canvas->cairo);
    cairo_set_source_rgb(canvas->cairo, (source >> 16) / 255.0, (source >> 8 & 255) / 255.0,
                         (source & 255) / 255.0);
    return canvas->cairo;
}

/* Quarters of a pixel are fine enough, and short to write. */
static double snap(double position)
{
    return round(position * 4) / 4;
}

void canvas_fill(struct canvas *canvas, struct box box, colour fill)
{
    if (!canvas_is_drawing(canvas))
        return;
    if (!canvas->filling || canvas->fill != fill)
        canvas_path(canvas, fill);
    canvas->filling = true;
    canvas->fill = fill;
    cairo_rectangle(canvas->cairo, snap(box.x), snap(box.y), snap(box.x + box.width) - snap(box.x),
                    snap(box.y + box.height) - snap(box.y));
}

void canvas_outline(struct canvas *canvas, struct box box, colour stroke, double width)
{
    if (!canvas_is_drawing(canvas))
        return;
    cairo_t *cairo = canvas_path(canvas, stroke);
    cairo_rectangle(cairo, snap(box.x), snap(box.y), snap(box.width), snap(box.height));
    cairo_set_line_width(cairo, width);
    cairo_stroke(cairo);
}

void canvas_dot(struct canvas *canvas, double x, double y, double radius, colour fill)
{
    if (!canvas_is_drawing(canvas))
        return;
    cairo_t *cairo = canvas_path(canvas, fill);
    cairo_arc(cairo, x, y, radius, 0, 2 * M_PI);
    cairo_fill(cairo);
}

void canvas_dashes(struct canvas *canvas, struct box box, colour stroke)
{
    static const double dashes[] = {4, 3};

    if (!canvas_is_drawing(canvas))
        return;
    cairo_t *cairo = canvas_path(canvas, stroke);
    cairo_move_to(cairo, snap(box.x), snap(box.y));
    cairo_rel_line_to(cairo, box.width, box.height);
    cairo_set_line_width(cairo, 1);
    cairo_set_dash(cairo, dashes, COUNT_OF(dashes), 0);
    cairo_stroke(cairo);
    cairo_set_dash(cairo, NULL, 0, 0);
}

void canvas_hatch(struct canvas *canvas, struct box box)
{
    static const int spacing = 7;

    if (!canvas_is_drawing(canvas))
        return;
    cairo_t *cairo = canvas_path(canvas, COLOUR_RULE);
    for (int reach = spacing / 2; reach < box.width + box.height; reach += spacing) {
        cairo_move_to(cairo, box.x + MIN(reach, box.width), box.y + MAX(0, reach - box.width));
        cairo_line_to(cairo, box.x + MAX(0, reach - box.height), box.y + MIN(reach, box.height));
    }
    cairo_set_line_width(cairo, 0.75);
    cairo_stroke(cairo);
}

void canvas_tooltip(struct canvas *canvas, struct box box, const char *text)
{
    if (!canvas_is_drawing(canvas) || canvas->format != PICTURE_SVG)
        return;
    buffer_printf(&canvas->overlay,
                  "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
                  "fill-opacity=\"0\"><title>",
                  box.x, box.y, box.width, box.height);
    text_append_markup(&canvas->overlay, text);
    buffer_puts(&canvas->overlay, "</title></rect>\n");
}

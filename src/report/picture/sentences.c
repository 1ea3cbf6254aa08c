#include "report/picture/sentences.h"

#include "report/picture/scene.h"
#include "report/wording/finding.h"
#include "report/wording/opening.h"

#define TEXT_X (MARGIN + 70)
#define LINE_HEIGHT 16.0

enum {
    MOST_LINES = 4, /* of one paragraph */
    MOST_WARNINGS = 2
};

static struct buffer *cleared(struct buffer *text)
{
    buffer_clear(text);
    return text;
}

/* Turns the backticks around names into quotation marks. */
static const char *with_quotes(struct buffer *out, const char *sentence)
{
    for (bool open = false; *sentence; sentence++) {
        open ^= *sentence == '`';
        if (*sentence == '`')
            buffer_puts(out, open ? "“" : "”");
        else
            buffer_putc(out, *sentence);
    }
    return buffer_text(out);
}

static double draw_line(const struct heading *heading, double y, const char *label, colour ink,
                        struct buffer *sentence)
{
    struct pen pen = {12, ink, .max_width = heading->width - MARGIN - TEXT_X};
    const char *text = with_quotes(cleared(heading->scratch), buffer_text(sentence));

    heading->canvas->failed |= sentence->failed;
    canvas_text(heading->canvas, MARGIN, y + 10, (struct pen){12, ink, true}, label);
    return y + 3 +
           LINE_HEIGHT * canvas_paragraph(heading->canvas, TEXT_X, y + 10, LINE_HEIGHT, MOST_LINES,
                                          pen, text);
}

static void draw_number(const struct heading *heading, double y, const struct finding *finding)
{
    size_t index = (size_t)(finding - heading->summary->findings.items);

    if (heading->has_timeline && index < MOST_FINDINGS)
        events_draw_badge(heading->canvas, TEXT_X - 14, y + 10, index);
}

static double draw_other_findings(const struct heading *heading, double y,
                                  const struct finding *leading)
{
    const struct summary *summary = heading->summary;
    struct finding_words words = {0};

    for (size_t i = 0; i < MIN(summary->findings.count, MOST_FINDINGS); i++) {
        const struct finding *finding = &summary->findings.items[i];

        if (finding == leading)
            continue;
        finding_words_make(&words, summary, finding);
        if (finding_words_advice(&words)) {
            buffer_printf(&words.text, " %s", buffer_text(&words.advice));
            finding_say_saving(&words.text, summary, finding);
        }
        draw_number(heading, y, finding);
        y = draw_line(heading, y, "Also", COLOUR_INK, &words.text);
    }
    finding_words_free(&words);
    return y;
}

static double draw_warnings(const struct heading *heading, double y)
{
    const struct summary *summary = heading->summary;
    struct pen pen = {10.5, COLOUR_MUTED, .max_width = heading->width - 2 * MARGIN};

    for (size_t i = 0; i < MIN(summary->warnings.count, MOST_WARNINGS); i++) {
        size_t more = i + 1 == MOST_WARNINGS ? summary->warnings.count - MOST_WARNINGS : 0;

        buffer_printf(cleared(heading->scratch), "Note: %s", summary->warnings.items[i]);
        if (more > 0)
            buffer_printf(heading->scratch, " The summary has %zu more.", more);
        y += 15 * canvas_paragraph(heading->canvas, MARGIN, y + 10, 15, 2, pen,
                                   buffer_text(heading->scratch));
    }
    return y;
}

double sentences_draw(const struct heading *heading, double y)
{
    struct opening opening;
    double top = y;

    heading->canvas->failed |= opening_make(heading->summary, &opening) < 0;
    for (enum opening_line line = 0; line < OPENING_LINES; line++) {
        if (opening.lines[line].size == 0)
            continue;
        if (line == OPENING_CAUSE && opening.finding)
            draw_number(heading, y, opening.finding);
        y = draw_line(heading, y, opening_label(line),
                      line == OPENING_FAILED ? COLOUR_ALARM : COLOUR_INK, &opening.lines[line]);
    }
    if (heading->has_timeline)
        y = draw_other_findings(heading, y, opening.finding);
    y = draw_warnings(heading, y);
    opening_free(&opening);
    return y > top ? y + 8 : y;
}

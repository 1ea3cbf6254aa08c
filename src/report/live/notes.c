/* The sentences of a frame: who waits on whom, the findings, and the details of one task. */
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "report/live/chains.h"
#include "report/live/parts.h"
#include "report/live/wait_words.h"

/* Findings that are older than this say so. */
#define FRESH_NS (15 * NS_PER_S)

enum {
    MOST_CHAINS = 3,
    CHIEF_FINDING_LINES = 2,
    COMMAND_LINES = 3,
};

static size_t lines_left(const struct screen *screen)
{
    return screen->height - MIN(screen->height, screen->line);
}

static const char *after(const char *text)
{
    return text + strlen(text) + 1;
}

static void put_buffer(struct screen *screen, enum ink ink, const char *label, struct buffer *text,
                       size_t most_lines)
{
    if (text->size > 0)
        screen_put_note(screen, ink, label, buffer_text(text), MIN(most_lines, lines_left(screen)));
    screen->texts.failed |= text->failed;
    buffer_free(text);
}

static void draw_chains(const struct view *view, struct screen *screen, size_t lines_to_leave)
{
    const struct run *run = view->watched->history.run;
    const char *waits = run_fact(run, NO_ID, FACT_WAITS);
    struct buffer text = {0};

    chains_append(&text, &view->moment, MOST_CHAINS);
    if (run_fact(run, NO_ID, FACT_CAPTURE) && !waits)
        buffer_printf(&text, "This recording does not say what processes waited for.%c", '\0');
    else if (text.size == 0 && waits && strcmp(waits, "1") != 0)
        buffer_printf(&text, "What processes wait for is not known: %s%c", waits, '\0');
    for (const char *sentence = text.data;
         !text.failed && text.size > 0 && sentence < text.data + text.size &&
         lines_left(screen) > lines_to_leave;
         sentence = after(sentence))
        screen_put_note(screen, INK_NOTABLE, "Waiting", sentence,
                        lines_left(screen) - lines_to_leave);
    screen->texts.failed |= text.failed;
    buffer_free(&text);
}

/* The chief ones first, for as long as the lines last. Only the first may be cut short. */
static void draw_findings_so_far(const struct view *view, struct screen *screen, size_t most_lines)
{
    const struct live_findings *findings = &view->watched->findings;
    const struct outcome *outcome = &view->watched->history.run->outcome;
    const struct buffer *notes = &findings->notes;
    size_t end_line = screen->line + MIN(most_lines, lines_left(screen));
    bool is_old = outcome->end_ns - outcome->start_ns - findings->duration_ns > FRESH_NS;

    for (size_t at = 0; at < notes->size && screen->line < end_line;) {
        const char *label = notes->data + at, *sentence = after(label);
        struct buffer text = {0};

        if (at > 0 && screen_note_lines(screen, sentence) > end_line - screen->line)
            break;
        if (at == 0 && (is_old || known(view->time_ns)))
            buffer_printf(&text, "(Up to %s.) ", units_duration(findings->duration_ns).text);
        buffer_puts(&text, sentence);
        put_buffer(screen, INK_STRONG, label, &text, end_line - screen->line);
        at = (size_t)(after(sentence) - notes->data);
    }
}

void draw_notes(const struct view *view, struct screen *screen, size_t spare_lines)
{
    const struct watched_run *watched = view->watched;
    size_t output_lines = watched->output.size > 0;
    size_t finding_lines = watched->findings.notes.size > 0 ? CHIEF_FINDING_LINES : 0;

    draw_chains(view, screen, screen->height > 5 ? finding_lines + output_lines : 0);
    size_t end_line =
        MIN(MAX(spare_lines, screen->line + finding_lines + output_lines), screen->height);

    draw_findings_so_far(view, screen, end_line - MIN(end_line, screen->line + output_lines));
    if (screen->height == SCREEN_ENDLESS)
        ARRAY_EACH(warning, &watched->history.run->warnings)
            screen_put_note(screen, INK_BAD, "Warning", *warning, lines_left(screen));
    if (output_lines > 0 && !watched->output.failed) {
        screen_put(screen, INK_FAINT, "Output");
        screen_skip_to(screen, SCREEN_LABEL_WIDTH);
        screen_put(screen, INK_PLAIN, watched->output.data);
        screen_end_line(screen);
    }
}

void draw_findings(const struct view *view, struct screen *screen)
{
    screen_end_line(screen);
    draw_chains(view, screen, 0);
    draw_findings_so_far(view, screen, SIZE_MAX);
    if (view->watched->findings.notes.size == 0)
        screen_put_note(screen, INK_FAINT, "", "There are no findings so far.", 1);
    ARRAY_EACH(warning, &view->watched->history.run->warnings)
        screen_put_note(screen, INK_BAD, "Warning", *warning, lines_left(screen));
}

/* The innermost first, and of the libraries' lines only that. */
static void draw_python_stack(const struct run *run, const struct python_sample *sample,
                              struct screen *screen)
{
    for (uint32_t id = sample->stack; id != NO_ID && lines_left(screen) > 0;
         id = run->python_stacks.items[id].caller) {
        const struct python_line *line =
            &run->python_lines.items[run->python_stacks.items[id].frame];
        struct buffer text = {0};

        if (id == sample->stack || !(line->flags & PYTHON_LINE_LIBRARY))
            say_python_line(&text, line);
        put_buffer(screen, INK_FAINT, id == sample->stack ? "Python" : "  from", &text, 1);
    }
}

void draw_details(const struct view *view, struct screen *screen)
{
    const struct entry *selection = view_selection(view);
    struct buffer text = {0};

    if (!selection)
        return;
    const struct row *row = selection->row;
    if (row->task->argv)
        text_append_command(&text, row->task->argv, row->task->argv_size);
    else
        buffer_puts(&text, row->task->name);
    put_buffer(screen, INK_FAINT, "Command", &text, COMMAND_LINES);
    chain_append(&text, &view->moment, row);
    put_buffer(screen, INK_FAINT, "State", &text, SIZE_MAX);
    if (known(row->task->start_ns))
        buffer_puts(&text, units_duration(view->moment.time_ns - row->task->start_ns).text);
    put_buffer(screen, INK_FAINT, "Age", &text, 1);
    if (row->python)
        draw_python_stack(view->watched->history.run, row->python, screen);
}

/* The top of a frame: the run and its state, charts of its recent past, and its phases. */
#include <stdio.h>

#include "analyze/tasks/signals.h"
#include "base/text.h"
#include "report/live/parts.h"

enum {
    MOST_CELLS = 120,
    FIGURE_WIDTH = 31,
    MOST_PHASES = 4,
    MOST_NESTED_PHASES = 4,
};

static enum ink say_state(struct buffer *out, const struct view *view)
{
    const struct outcome *outcome = &view->watched->history.run->outcome;
    struct quantity length = units_duration(outcome->end_ns - outcome->start_ns);
    struct quantity status = status_name(outcome->exit_code, outcome->signal);
    enum progress_state state = view->watched->state;

    if (state == RUN_LIVE || state == RUN_SILENT) {
        buffer_printf(out, state == RUN_LIVE ? "live, %s" : "no new data after %s", length.text);
        return state == RUN_LIVE ? INK_GOOD : INK_BAD;
    }
    if (outcome->flags & OUTCOME_INCOMPLETE) {
        buffer_printf(out, "incomplete after %s", length.text);
        return INK_BAD;
    }
    if (run_is_cropped(view->watched->history.run)) {
        buffer_puts(out, "part of a run");
        return INK_PLAIN;
    }
    buffer_printf(out, "ended after %s%s%s", length.text, *status.text ? ", " : "", status.text);
    return outcome->exit_code > 0 || outcome->signal > 0 ? INK_BAD : INK_PLAIN;
}

void draw_heading(const struct view *view, struct screen *screen)
{
    const struct run *run = view->watched->history.run;
    const char *title = run_fact(run, NO_ID, FACT_TITLE);
    int64_t origin_ns = run_is_cropped(run) ? 0 : run->outcome.start_ns;
    struct buffer state = {0};

    if (known(view->time_ns) || view->watched->state == RUN_ENDED)
        buffer_printf(&state, "at %s; ", units_duration(view->moment.time_ns - origin_ns).text);
    enum ink ink = say_state(&state, view);
    size_t state_width = MIN(text_width(buffer_text(&state)) + 2, screen->width);

    screen_put_within(screen, INK_STRONG, title ? title : view->watched->name,
                      screen->width - state_width);
    screen_put_before(screen, known(view->time_ns) ? INK_NOTABLE : ink, buffer_text(&state),
                      screen->width);
    screen_end_line(screen);
    screen->texts.failed |= state.failed;
    buffer_free(&state);
}

/* The latest on the right. */
struct charts {
    double cores[MOST_CELLS], memory_bytes[MOST_CELLS], gpu_pct[MOST_CELLS];
    size_t cells;
};

static void measure(const struct view *view, struct charts *charts)
{
    const struct history *history = &view->watched->history;
    int64_t step_ns = view_step_ns(view);
    struct level_window latest = level_window_before(history, view->moment.time_ns, step_ns);

    for (size_t cell = 0; cell < charts->cells; cell++) {
        int64_t to_ns = latest.to_ns - (int64_t)(charts->cells - 1 - cell) * step_ns;
        struct level_window window = {MAX(to_ns - step_ns, history->run->outcome.start_ns), to_ns};
        struct levels levels =
            window.to_ns > window.from_ns ? levels_of_run(history, window) : LEVELS_UNKNOWN;

        charts->cores[cell] = levels.cores;
        charts->memory_bytes[cell] = levels.memory_bytes;
        charts->gpu_pct[cell] = levels.gpu_pct;
    }
}

/* A full bar is the largest value, but at least `least_top`. A blank is unknown. */
static void draw_chart(struct screen *screen, const char *label, const char *figure,
                       const double *values, size_t cells, double least_top)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct buffer chart = {0};
    double top = least_top;

    for (size_t i = 0; i < cells; i++)
        top = fmax(top, values[i]);
    for (size_t i = 0; i < cells; i++)
        buffer_puts(&chart,
                    isnan(values[i]) ? " " : bars[lround(fmin(fmax(values[i] / top, 0), 1) * 7)]);
    screen_put(screen, INK_FAINT, label);
    screen_skip_to(screen, SCREEN_LABEL_WIDTH);
    screen_put(screen, INK_PLAIN, figure);
    screen_put_before(screen, INK_CHART, buffer_text(&chart), screen->width);
    screen_end_line(screen);
    screen->texts.failed |= chart.failed;
    buffer_free(&chart);
}

void draw_charts(const struct view *view, struct screen *screen)
{
    const struct history *history = &view->watched->history;
    const struct outcome *outcome = &history->run->outcome;
    struct levels now = view->moment.levels;
    size_t room = screen->width - MIN(screen->width, SCREEN_LABEL_WIDTH + FIGURE_WIDTH);
    struct charts charts = {.cells = MIN(room, MOST_CELLS)};
    double limit = levels_core_limit(history);
    char figure[FIGURE_WIDTH];

    measure(view, &charts);
    if (!isnan(now.cores)) {
        snprintf(figure, sizeof(figure), isnan(limit) ? "%.2f cores" : "%.2f of %s core%s",
                 now.cores, units_number(limit).text, limit == 1 ? "" : "s");
        draw_chart(screen, "CPU", figure, charts.cores, charts.cells, 1);
    }
    if (!isnan(now.memory_bytes)) {
        bool has_peak = known(outcome->peak_memory_bytes) && !known(view->time_ns);
        /* A tree's series begins at zero, before its first sample. */
        bool is_unread = now.memory_bytes == 0 && view->moment.rows.count > 0;
        snprintf(figure, sizeof(figure), has_peak ? "%s, peak %s" : "%s",
                 is_unread ? "-" : units_bytes(now.memory_bytes).text,
                 units_bytes(known_to_double(outcome->peak_memory_bytes)).text);
        draw_chart(screen, "Memory", figure, charts.memory_bytes, charts.cells, 1);
    }
    if (!isnan(now.gpu_pct)) {
        snprintf(figure, sizeof(figure), isnan(now.gpu_memory_bytes) ? "%.0f%%" : "%.0f%%, %s",
                 now.gpu_pct, units_bytes(now.gpu_memory_bytes).text);
        draw_chart(screen, "GPU", figure, charts.gpu_pct, charts.cells, 100);
    }
}

/* "train > epoch 3" */
static void say_phase(struct buffer *out, const struct current_phase *phase)
{
    const char *names[MOST_NESTED_PHASES];
    size_t count = 0;

    for (; phase && count < COUNT_OF(names); phase = phase->outer)
        names[count++] = phase->begin->name;
    while (count-- > 0)
        buffer_printf(out, "%s%s", names[count], count > 0 ? " > " : "");
}

void draw_phases(const struct view *view, struct screen *screen)
{
    const char *shown[MOST_PHASES];
    struct buffer text = {0};
    size_t count = 0;

    /* Ranks and threads mostly are in phases of the same names. */
    ARRAY_EACH(phase, &view->moment.phases) {
        bool is_new = !phase->has_inner && count < MOST_PHASES;

        for (size_t i = 0; i < count; i++)
            is_new &= shown[i] != phase->begin->name;
        if (!is_new)
            continue;
        buffer_puts(&text, count > 0 ? ", " : "");
        say_phase(&text, phase);
        buffer_printf(&text, " (%s)",
                      units_duration(view->moment.time_ns - phase->begin->time_ns).text);
        shown[count++] = phase->begin->name;
    }
    if (count > 0)
        screen_put_note(screen, INK_FAINT, "Phase", buffer_text(&text), 1);
    screen->texts.failed |= text.failed;
    buffer_free(&text);
}

#include "report/live/view.h"

#include "analyze/figures/timeline.h"
#include "base/clock.h"
#include "report/live/parts.h"

enum {
    FEWEST_STEPS = 40,
    FEWEST_TABLE_LINES = 4,
};

struct view view_of(const struct watched_run *watched)
{
    return (struct view){watched, UNKNOWN, .selected = NO_ID};
}

void view_free(struct view *view)
{
    moment_free(&view->moment);
    listing_free(&view->listing);
}

int64_t view_latest_ns(const struct view *view)
{
    const struct run *run = view->watched->history.run;
    int64_t duration_ns = run->outcome.end_ns - run->outcome.start_ns;

    /* At the very end nothing is left to see. A finished run's tasks all have ends. */
    if (view->watched->state != RUN_ENDED)
        return run->outcome.end_ns;
    if (run_is_cropped(run))
        return run->outcome.end_ns - 1;
    return run->outcome.end_ns - MIN(2 * run_interval_ns(run), duration_ns / 10);
}

int64_t view_step_ns(const struct view *view)
{
    const struct outcome *outcome = &view->watched->history.run->outcome;

    if (view->watched->state != RUN_ENDED)
        return NS_PER_S;
    return CLAMP((outcome->end_ns - outcome->start_ns) / FEWEST_STEPS, 1, NS_PER_S);
}

bool view_refresh(struct view *view)
{
    return moment_take(&view->moment, &view->watched->history,
                       known_or(view->time_ns, view_latest_ns(view))) &&
           listing_fill(&view->listing, &view->moment);
}

const struct entry *view_selection(const struct view *view)
{
    const struct listing *listing = &view->listing;
    const struct entry *entry = listing_find(listing, &view->moment, view->selected);

    return entry || listing->entries.count == 0 ? entry : listing->entries.items;
}

/* Findings get what the table can spare, or a third of the room. Waits and details get half. */
static void draw_tasks(struct view *view, struct screen *screen, size_t end_line)
{
    size_t room = end_line - MIN(end_line, screen->line);
    size_t wanted_lines = table_wanted_lines(view), table_lines = MIN(wanted_lines, room / 2);
    struct screen notes = {screen->width,
                           room - MIN(room, MAX(table_lines, FEWEST_TABLE_LINES) + 1)};
    bool is_endless = screen->height == SCREEN_ENDLESS;

    if (is_endless)
        notes.height = SCREEN_ENDLESS;
    if (view->page == PAGE_DETAILS)
        draw_details(view, &notes);
    else
        draw_notes(view, &notes, MAX(room - MIN(room, wanted_lines), room / 3));
    notes.line = MIN(notes.line, notes.height);
    draw_table(view, screen, end_line - notes.line);
    if (!is_endless)
        screen->line = end_line - notes.line;
    screen_put_lines(screen, &notes);
    screen_free(&notes);
}

int view_draw(struct view *view, struct screen *screen)
{
    size_t height = screen->height;

    screen_clear(screen);
    if (!history_has_begun(&view->watched->history)) {
        screen_put(screen, INK_FAINT, "Waiting for the first data. Press q to quit.");
        return screen->texts.failed ? -ENOMEM : 0;
    }
    if (!view_refresh(view))
        return -ENOMEM;
    /* The last line is kept for the keys. */
    screen->height -= height != SCREEN_ENDLESS && height > 0;
    draw_heading(view, screen);
    if (view->page == PAGE_HELP) {
        draw_help(screen);
    } else if (view->page == PAGE_FINDINGS) {
        draw_findings(view, screen);
    } else {
        draw_charts(view, screen);
        draw_phases(view, screen);
        draw_tasks(view, screen, screen->height);
    }
    screen->line = screen->height;
    screen->height = height;
    draw_keys(view, screen);
    return screen->texts.failed ? -ENOMEM : 0;
}

#include "watch/show.h"

#include <poll.h>

#include "base/clock.h"
#include "report/live/keys.h"
#include "watch/display.h"

/* Long enough for a rate, and for the waits that were there from the start to be in the file. */
#define FIRST_FRAME_NS (1200 * NS_PER_MS)
#define FIRST_FRAME_PATIENCE_NS (10 * NS_PER_S)
#define UPDATE_NS (350 * NS_PER_MS)
#define FIRST_UPDATE_NS (50 * NS_PER_MS)

static int64_t recorded_ns(const struct watcher *watcher)
{
    const struct history *history = &watcher->watched.history;

    return history_has_begun(history) ? run_duration_ns(history->run) : UNKNOWN;
}

static int await_first_frame(struct watcher *watcher, struct job *job, struct error *err)
{
    int64_t deadline_ns = clock_now_ns() + FIRST_FRAME_PATIENCE_NS;
    int rc = 0;

    while (rc >= 0 && recorded_ns(watcher) < FIRST_FRAME_NS && clock_now_ns() < deadline_ns &&
           watcher->watched.state != RUN_ENDED &&
           (job ? !job_has_ended(job) : watcher->watched.state == RUN_LIVE)) {
        poll(NULL, 0, FIRST_UPDATE_NS / NS_PER_MS);
        rc = watcher_update(watcher, err);
    }
    if (rc >= 0 && job)
        rc = watcher_update(watcher, err);
    if (rc >= 0 && !known(recorded_ns(watcher)))
        return error_set(err, -ENODATA, "%s has no data yet", watcher->watched.name);
    return MIN(rc, 0);
}

int show_once(struct watcher *watcher, struct job *job, size_t width, struct buffer *text,
              struct error *err)
{
    struct view view = view_of(&watcher->watched);
    struct screen screen = {width, SCREEN_ENDLESS};
    int rc = await_first_frame(watcher, job, err);

    if (rc < 0)
        return rc;
    if (watcher_update_findings(watcher, true, err) <= 0)
        live_findings_note_failure(&watcher->watched.findings);
    if (view_draw(&view, &screen) == 0)
        screen_append_plain(text, &screen);
    if (text->size == 0 || text->failed)
        rc = error_no_memory(err);
    screen_free(&screen);
    view_free(&view);
    return rc;
}

struct live_view {
    struct watcher *watcher;
    struct job *job;
    struct view view;
    struct screen screen;
    int64_t update_ns; /* when the file is next looked at */
    bool is_stale;     /* what is on the screen */
};

static int update(struct live_view *live, struct error *err)
{
    struct watcher *watcher = live->watcher;
    int rc = 0;

    if (clock_now_ns() >= live->update_ns) {
        rc = watcher_update(watcher, err);
        live->update_ns =
            clock_now_ns() + (known(recorded_ns(watcher)) ? UPDATE_NS : FIRST_UPDATE_NS);
    }
    if (rc > 0 && live->job && live->job->runs_command)
        job_read_last_line(live->job, &watcher->watched.output);
    live->is_stale |= rc > 0;
    /* Without the means for new findings, the view goes on with the old. */
    live->is_stale |= rc >= 0 && watcher_update_findings(watcher, false, NULL) > 0;
    return MIN(rc, 0);
}

static int draw(struct live_view *live, struct error *err)
{
    live->is_stale = false;
    display_measure(&live->screen);
    if (view_draw(&live->view, &live->screen) < 0)
        return error_no_memory(err);
    display_show(&live->screen);
    return 0;
}

/* Waits for a key or the next update, and takes all keys that are there. False to quit. */
static bool take_keys(struct live_view *live)
{
    const struct findings_helper *helper = &live->watcher->findings_helper;
    int timeout_ms = (int)(MAX(live->update_ns - clock_now_ns(), 0) / NS_PER_MS) + 1;

    for (int key; (key = display_next_key(helper->is_busy ? helper->pipe : -1, timeout_ms)) !=
                  DISPLAY_NO_KEY;
         timeout_ms = 0) {
        live->is_stale = true;
        if (key == DISPLAY_GONE || (key != DISPLAY_REDRAW && !view_press(&live->view, key)))
            return false;
    }
    return true;
}

int show_live(struct watcher *watcher, struct job *job, FILE *terminal, bool wants_colour,
              int *ending_signal, struct error *err)
{
    struct live_view live = {watcher, job, view_of(&watcher->watched), .is_stale = true};
    int rc = display_open(terminal, wants_colour, err);

    for (bool goes_on = rc == 0; goes_on;) {
        rc = update(&live, err);
        if (rc == 0 && live.is_stale)
            rc = draw(&live, err);
        goes_on = rc == 0 && take_keys(&live) && !(job && job->runs_command && job_has_ended(job));
    }
    *ending_signal = display_close();
    screen_free(&live.screen);
    view_free(&live.view);
    return rc;
}

#include "watch/watcher.h"

#include <sys/stat.h>

#include "analyze/figures/timeline.h"
#include "base/clock.h"
#include "base/file.h"
#include "record/destination.h"

/* A recorder writes each sample within a second, and sends that to a file server within two. */
#define SILENCE_NS (5 * NS_PER_S)

bool watcher_can_follow(const char *path)
{
    struct stat about;
    char head[16];

    if (stat(path, &about) < 0 || !S_ISREG(about.st_mode))
        return false;
    ssize_t size = file_read_small(AT_FDCWD, path, head, sizeof(head));
    return size > 0 ? store_recognizes(head, (size_t)size) : destination_is_being_recorded(path);
}

/* Not every file system passes the recorder's lock on to other machines, so growth counts too. */
static enum progress_state state_of(const struct watcher *watcher)
{
    if (store_follower_has_ended(watcher->follower))
        return RUN_ENDED;
    int64_t now_ns = clock_now_ns();
    int64_t silence_ns = SILENCE_NS + run_interval_ns(watcher->watched.history.run);

    if (destination_is_being_recorded(watcher->watched.name))
        return now_ns - watcher->read_ns < silence_ns ? RUN_LIVE : RUN_SILENT;
    return watcher->grew_ns != 0 && now_ns - watcher->grew_ns < silence_ns ? RUN_LIVE
                                                                           : RUN_INCOMPLETE;
}

int watcher_update(struct watcher *watcher, struct error *err)
{
    enum progress_state before = watcher->watched.state;

    if (!watcher->follower || before == RUN_ENDED)
        return 0;
    int grew = store_follower_update(watcher->follower, err);
    if (grew < 0)
        return grew;
    if (grew) {
        watcher->grew_ns = watcher->read_ns = clock_now_ns();
        findings_helper_note_change(&watcher->findings_helper);
    }
    watcher->watched.state = state_of(watcher);
    if (grew && !history_update(&watcher->watched.history))
        return error_no_memory(err);
    return grew || watcher->watched.state != before;
}

int watcher_loaded(struct watcher *watcher, struct run *run, const char *name, struct error *err)
{
    bool is_whole = !(run->outcome.flags & OUTCOME_INCOMPLETE);

    watcher->watched = (struct watched_run){name, {run}, is_whole ? RUN_ENDED : RUN_INCOMPLETE};
    if (run->outcome.flags & OUTCOME_UNTIMED)
        return error_set(err, -EINVAL, "%s has no times to go through; `runchart summary` reads it",
                         name);
    findings_helper_note_change(&watcher->findings_helper);
    return history_update(&watcher->watched.history) ? 0 : error_no_memory(err);
}

int watcher_follow(struct watcher *watcher, const char *path, struct error *err)
{
    struct run *run = run_new();

    watcher->watched = (struct watched_run){path, {run}};
    if (!run)
        return error_no_memory(err);
    watcher->read_ns = clock_now_ns();
    int rc = store_follow(path, &run->writer, &watcher->follower, err);
    if (rc == 0)
        rc = watcher_update(watcher, err);
    /* What was there already does not show that it grows. */
    watcher->grew_ns = 0;
    if (rc >= 0)
        watcher->watched.state = state_of(watcher);
    return MIN(rc, 0);
}

int watcher_update_findings(struct watcher *watcher, bool waits, struct error *err)
{
    struct watched_run *watched = &watcher->watched;

    if (!history_has_begun(&watched->history))
        return 0;
    struct analysis analysis = {watched->history.run, !watcher->follower,
                                waits || watched->state == RUN_ENDED};
    int rc = findings_helper_start_if_due(&watcher->findings_helper, &analysis, err);

    return rc < 0 ? rc
                  : findings_helper_collect(&watcher->findings_helper, waits, &watched->findings);
}

void watcher_close(struct watcher *watcher)
{
    findings_helper_stop(&watcher->findings_helper);
    store_follower_close(watcher->follower);
    history_free(&watcher->watched.history);
    run_free(watcher->watched.history.run);
    buffer_free(&watcher->watched.findings.notes);
    buffer_free(&watcher->watched.output);
    *watcher = (struct watcher){0};
}

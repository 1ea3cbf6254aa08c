/* Keeps what `top` shows up to date: the run, whether it goes on, and its findings. */
#ifndef RUNCHART_WATCH_WATCHER_H
#define RUNCHART_WATCH_WATCHER_H

#include "report/live/view.h"
#include "store/store.h"
#include "watch/findings_helper.h"

/* A zeroed one has nothing open. It must stay at one address. */
struct watcher {
    struct watched_run watched;
    struct store_follower *follower; /* NULL for a run that was loaded whole */
    int64_t read_ns, grew_ns; /* when data was last read; the same, but 0 for the first reading */
    struct findings_helper findings_helper;
};

/* Whether the path is a file that is a recording, or empty since a recorder has just made it. */
bool watcher_can_follow(const char *path);

/* Reads what the file has so far. The path must last. Close the watcher whatever is returned. */
int watcher_follow(struct watcher *watcher, const char *path, struct error *err);

/* The same for a finished run, which it takes. */
int watcher_loaded(struct watcher *watcher, struct run *run, const char *name, struct error *err);

/* Takes up what the file has gained. Returns 1 if there is anything new to show, 0, or an error. */
int watcher_update(struct watcher *watcher, struct error *err);

/* The same for the findings. With `waits`, they are then those of all that has been read. */
int watcher_update_findings(struct watcher *watcher, bool waits, struct error *err);
void watcher_close(struct watcher *watcher);

#endif

/* The two ways in which `top` shows a run. `job` is the recorder that it started, or NULL. */
#ifndef RUNCHART_WATCH_SHOW_H
#define RUNCHART_WATCH_SHOW_H

#include <stdio.h>

#include "watch/job.h"
#include "watch/watcher.h"

/* Appends one frame as text. For a run that has only just begun, it waits until there is one. */
int show_once(struct watcher *watcher, struct job *job, size_t width, struct buffer *text,
              struct error *err);

/*
 * Keeps the view on the terminal until the user quits, the job's command ends, or a signal comes.
 * That is then in *ending_signal, for the caller to end by.
 */
int show_live(struct watcher *watcher, struct job *job, FILE *terminal, bool wants_colour,
              int *ending_signal, struct error *err);

#endif

/* The parts of a frame. Each begins at the screen's line, and leaves it at the next free one. */
#ifndef RUNCHART_REPORT_LIVE_PARTS_H
#define RUNCHART_REPORT_LIVE_PARTS_H

#include "report/live/view.h"

void draw_heading(const struct view *view, struct screen *screen);
void draw_charts(const struct view *view, struct screen *screen);
void draw_phases(const struct view *view, struct screen *screen);

/* The lines that the table takes if nothing is out of sight. */
size_t table_wanted_lines(const struct view *view);

/* Ends before that line, with one that is blank or counts the rows out of sight. Scrolls the view
 * so that the selected task is in sight. */
void draw_table(struct view *view, struct screen *screen, size_t end_line);

/* Who waits on whom, and then the chief findings, for as long as all stays within `spare_lines`. */
void draw_notes(const struct view *view, struct screen *screen, size_t spare_lines);

/* All about the selected task; all the findings. */
void draw_details(const struct view *view, struct screen *screen);
void draw_findings(const struct view *view, struct screen *screen);

void draw_help(struct screen *screen);
void draw_keys(const struct view *view, struct screen *screen);

#endif

/* The bars of the task chart: their colours, lanes and shading. */
#ifndef RUNCHART_REPORT_PICTURE_BARS_H
#define RUNCHART_REPORT_PICTURE_BARS_H

#include "report/picture/scene.h"

/* Gives the heaviest programs or categories a colour each. Zero or -ENOMEM. */
int bars_choose_colours(struct subject *subject);

/* The legend of what the scene's bars use. Returns where the next part begins. */
double bars_draw_legend(struct scene *scene, double y);

/* Draws a row's tasks in lanes from `y` down, and returns the row's height. */
double bars_draw(struct scene *scene, const struct row *row, double y);

/* The task's label, or its command line with --show-all, and its pid with --show-pid. */
void bars_append_label(struct buffer *out, const struct subject *subject, uint32_t id);

#endif

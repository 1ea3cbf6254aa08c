/* The critical path and the waits in a picture: a strip by cause, and marks on the tasks' bars. */
#ifndef RUNCHART_REPORT_PICTURE_CAUSES_H
#define RUNCHART_REPORT_PICTURE_CAUSES_H

#include "report/picture/scene.h"

/* Finds the task that holds the path in each column of the scene. */
void causes_prepare(struct scene *scene);

/* The strip of the path with its legend, if the run has one. Returns where the next part begins. */
double causes_draw_path(struct scene *scene, double y);

/* Draws a line along the top of a task's bar, where the path runs through that task. */
void causes_mark_path(struct scene *scene, uint32_t task, struct box bar);

/* Underlines a task's waits in the colours of their causes. */
void causes_underline(struct scene *scene, uint32_t task, struct box bar);

/* Explains the marks that the scene's bars have. */
void causes_add_to_legend(struct scene *scene, struct legend *legend);

#endif

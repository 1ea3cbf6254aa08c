/* The sentences at the top of a picture: the summary's first lines, more findings, and warnings. */
#ifndef RUNCHART_REPORT_PICTURE_SENTENCES_H
#define RUNCHART_REPORT_PICTURE_SENTENCES_H

#include "analyze/summary/summary.h"
#include "report/picture/canvas.h"

struct heading {
    const struct summary *summary;
    struct canvas *canvas;
    struct buffer *scratch;
    double width;      /* of the picture */
    bool has_timeline; /* on which the findings have numbers */
};

/* Draws from `y` down, and returns where it ended. */
double sentences_draw(const struct heading *heading, double y);

#endif

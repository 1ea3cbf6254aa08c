/* A comparison as text, Markdown and JSON. Write errors are the stream's: see ferror. */
#ifndef RUNCHART_REPORT_TEXT_COMPARE_COMPARE_H
#define RUNCHART_REPORT_TEXT_COMPARE_COMPARE_H

#include <stdio.h>

#include "analyze/compare/limit.h"

struct compare_view {
    const struct comparison *comparison; /* finished */
    const limit_array *limits;           /* judged */
    const char *paths[SIDE_COUNT];
    unsigned explained; /* a bit for each measure whose causes to show; 0 for those that changed */
    bool every_cause;   /* even the small ones, and those within the noise */
    bool markdown;
    size_t width; /* in columns */
    bool colour;
};

/* Zero, or -ENOMEM with a message. */
int compare_print(FILE *out, const struct compare_view *view, struct error *err);
void compare_write_json(FILE *out, const struct compare_view *view);

#endif

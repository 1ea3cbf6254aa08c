/* The sentences on why the wall time changed. They are raw bytes, with names between backticks. */
#ifndef RUNCHART_REPORT_WORDING_WALL_CHANGE_H
#define RUNCHART_REPORT_WORDING_WALL_CHANGE_H

#include "analyze/compare/compare.h"

/* Appends nothing if the change is small or within the noise, or its reasons are not known. */
void say_wall_change(struct buffer *text, const struct comparison *comparison);

/* The same with `lead` in place of its opening words, which give the amount. */
void say_wall_reasons(struct buffer *text, const struct comparison *comparison, const char *lead);

#endif

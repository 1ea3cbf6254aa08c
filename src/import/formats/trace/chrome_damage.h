/* Finds where a trace's JSON makes sense again, after text that its writer did not escape. */
#ifndef RUNCHART_IMPORT_FORMATS_TRACE_CHROME_DAMAGE_H
#define RUNCHART_IMPORT_FORMATS_TRACE_CHROME_DAMAGE_H

#include "import/source/input.h"

struct chrome_skip {
    bool found;    /* or else the input has ended */
    bool had_text; /* more than commas and spaces was skipped */
    char last;     /* of what was skipped, other than a space */
};

/* Whether the text begins with an object that has a phase, as JSON Lines of events do. */
bool chrome_starts_with_event(const char *text, size_t size);

/* Both return zero or a negative errno. To the next event, or to the end of their list. */
int chrome_skip_to_event(struct input *in, struct chrome_skip *out, struct error *err);

/* To the next key that only the outermost object has. */
int chrome_skip_to_section(struct input *in, struct chrome_skip *out, struct error *err);

#endif

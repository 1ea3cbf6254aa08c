/* Tells folded stacks from the prose, logs and tables whose lines also end in numbers. */
#ifndef RUNCHART_IMPORT_FORMATS_PROFILE_FOLDED_SURVEY_H
#define RUNCHART_IMPORT_FORMATS_PROFILE_FOLDED_SURVEY_H

#include <stdbool.h>
#include <stddef.h>

struct folded_survey {
    bool is_folded;
    bool has_other_separator; /* tabs or commas, as after a spreadsheet saved it */
    bool has_two_counts;      /* before and after, for a differential flame graph */
};

/* Judges by the first lines of a file. */
struct folded_survey folded_survey(const char *text, size_t size);

/* Where the number that ends the text begins, if a blank comes before it; or NULL. */
const char *folded_find_count(const char *start, const char *end);

/* The end of the text, less the white space there. */
const char *folded_trim(const char *start, const char *end);

#endif

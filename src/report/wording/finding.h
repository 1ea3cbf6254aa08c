/* A finding's sentence and advice, for every view. Both are raw bytes, with names between
 * backticks. */
#ifndef RUNCHART_REPORT_WORDING_FINDING_H
#define RUNCHART_REPORT_WORDING_FINDING_H

#include "analyze/summary/summary.h"

struct finding_words {
    struct buffer text;   /* what happened, with its evidence */
    struct buffer advice; /* what to try; empty if there is nothing to */
};

/* Replaces the words, which start zeroed. Check the buffers' `failed` once, at the end. */
void finding_words_make(struct finding_words *words, const struct summary *summary,
                        const struct finding *finding);
void finding_words_free(struct finding_words *words);

/* The advice, or NULL. */
const char *finding_words_advice(struct finding_words *words);

/* Appends " That could save up to 4.00 s (40%).", if a saving is known and worth a word. */
void finding_say_saving(struct buffer *text, const struct summary *summary,
                        const struct finding *finding);

#endif

#include "report/live/findings.h"

#include "report/wording/finding.h"
#include "report/wording/opening.h"

enum {
    MOST_FINDINGS = 8
};

static void append_note(struct buffer *notes, const char *label, struct buffer *text)
{
    if (text->size > 0)
        buffer_printf(notes, "%s%c%s%c", label, '\0', buffer_text(text), '\0');
    notes->failed |= text->failed;
}

int live_findings_append(struct buffer *notes, const struct run *run, struct error *err)
{
    static const enum opening_line order[] = {OPENING_FAILED, OPENING_CAUSE, OPENING_TRY,
                                              OPENING_TIME};
    struct summary *summary = NULL;
    struct finding_words words = {0};
    struct opening opening;
    int rc = summary_build(run, &summary, err);

    if (rc < 0)
        return rc;
    notes->failed |= opening_make(summary, &opening) < 0;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (order[i] != OPENING_TRY || opening.finding)
            append_note(notes, opening_label(order[i]), &opening.lines[order[i]]);
    for (size_t i = 0; i < MIN(summary->findings.count, MOST_FINDINGS); i++) {
        if (&summary->findings.items[i] == opening.finding)
            continue;
        finding_words_make(&words, summary, &summary->findings.items[i]);
        append_note(notes, "Also", &words.text);
    }
    finding_words_free(&words);
    opening_free(&opening);
    summary_free(summary);
    return notes->failed ? error_no_memory(err) : 0;
}

void live_findings_note_failure(struct live_findings *findings)
{
    buffer_clear(&findings->notes);
    buffer_printf(&findings->notes, "Warning%cThe findings could not be worked out.%c", '\0', '\0');
}

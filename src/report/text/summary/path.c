/* The critical path in a summary: its largest parts, and the time on other numbers of cores. */
#include "base/clock.h"
#include "base/text.h"
#include "report/text/summary/parts.h"
#include "report/wording/phrases.h"

enum {
    OBJECT_WIDTH = 32
};

void summary_fill_waited_for(struct table *table, const struct summary *summary, size_t rows)
{
    const path_part_array *parts = &summary->waited_for;
    bool knows_causes = !summary->path.is_stated &&
                        summary->path.by_cause_ns[CAUSE_UNKNOWN] < summary->totals.duration_ns;
    const char *titles[] = {summary->path.is_inferred ? "Critical path, inferred" : "Critical path",
                            "wall", "share", "cause", "on"};
    struct buffer object = {0};

    /* The first lines have said all that one part could. */
    if (parts->count < 2 || (!summary->path.is_stated &&
                             parts->items[1].duration_ns < summary->totals.duration_ns / 10))
        return;
    /* Compiles do not wait for each other, and have tables of their own. */
    if (summary->compiles.count > 0)
        return;
    memcpy(table->titles, titles, sizeof(titles));
    for (size_t i = 0; i < MIN(rows, parts->count); i++) {
        const struct path_part *part = &parts->items[i];
        double share = (double)part->duration_ns / (double)summary->totals.duration_ns;
        if (share < 0.03)
            break;
        say_part_name(&table->cells, summary, part);
        table_cell(table, "");
        table_cell(table, units_duration(part->duration_ns).text);
        table_cellf(table, "%.0f%%", 100 * share);
        table_cell(table, knows_causes ? cause_name(part->cause) : "");
        buffer_clear(&object);
        say_wait_object(&object, summary, part->wait);
        text_append_fitted(&table->cells, buffer_text(&object), OBJECT_WIDTH);
        table_cell(table, "");
    }
    table->cells.failed |= object.failed;
    buffer_free(&object);
}

/* On half of its own cores and on twice as many, where that could matter. */
void summary_say_scaling(struct buffer *out, const struct summary *summary)
{
    double own = scaling_own_cores(&summary->timeline),
           duration_ns = (double)summary->totals.duration_ns;
    const struct scaling_row *rows[2] = {0};

    ARRAY_EACH(row, &summary->scaling) {
        if ((double)row->cores <= own / 2 && (double)row->min_ns > 1.1 * duration_ns)
            rows[0] = row;
        if (!rows[1] && (double)row->cores >= 2 * own && (double)row->min_ns < 0.75 * duration_ns)
            rows[1] = row;
    }
    for (size_t i = 0; duration_ns >= NS_PER_S && i < COUNT_OF(rows); i++)
        if (rows[i])
            buffer_printf(out, "%s%s to %s on %s core%s", out->size > 0 ? "; " : "an estimated ",
                          units_duration(rows[i]->min_ns).text,
                          units_duration(rows[i]->max_ns).text, units_count(rows[i]->cores).text,
                          rows[i]->cores == 1 ? "" : "s");
}

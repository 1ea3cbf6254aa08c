/* The page's critical path and waits, as columns, and the tables that follow from the path. */
#include "base/units.h"
#include "report/layout/waits.h"
#include "report/page/table.h"
#include "report/wording/phrases.h"

/* The id of the text that names what a wait was for. */
static uint32_t object_text(struct page *page, struct buffer *text, const struct thread_wait *wait)
{
    buffer_clear(text);
    say_wait_object(text, page->summary, wait);
    page->failed |= text->failed;
    return text_table_add(&page->texts, text->size > 0 ? buffer_text(text) : NULL);
}

static uint32_t part_of(const struct summary *summary, const struct path_segment *segment)
{
    uint64_t key = path_waited_for_key(&summary->path, &summary->steps, segment);

    for (uint32_t i = 0; i < summary->waited_for.count; i++)
        if (summary->waited_for.items[i].key == key)
            return i;
    return NO_ID;
}

static void put_segments(struct page *page, struct buffer *block)
{
    const struct path *path = &page->summary->path;
    struct column columns[5] = {{.as_differences = true}, {.as_differences = true}};
    struct buffer text = {0};

    ARRAY_EACH(segment, &path->segments) {
        column_add(&columns[0], segment->start_ns);
        column_add_id(&columns[1], segment->task);
        column_add(&columns[2], segment->cause);
        column_add_id(&columns[3], object_text(page, &text, path_wait(path, segment)));
        column_add_id(&columns[4], part_of(page->summary, segment));
    }
    if (path->segments.count > 0)
        column_add(&columns[0], page->run->outcome.end_ns);
    block_put_columns(block, columns, COUNT_OF(columns));
    buffer_free(&text);
}

static void put_waits(struct page *page, struct buffer *block)
{
    struct column columns[5] = {
        {.as_differences = true}, {.as_differences = true}, {.as_differences = true}};
    drawn_wait_array waits = {0};
    struct buffer text = {0};

    for (uint32_t task = 0; task < page->run->tasks.count; task++) {
        column_add(&columns[0], (int64_t)columns[1].count);
        page->failed |= waits_to_draw(page->run, task, &waits) < 0;
        ARRAY_EACH(wait, &waits) {
            column_add(&columns[1], wait->start_ns);
            column_add(&columns[2], wait->end_ns);
            column_add(&columns[3], wait->cause);
            column_add_id(&columns[4], object_text(page, &text, wait->wait));
        }
    }
    column_add(&columns[0], (int64_t)columns[1].count);
    block_put_columns(block, columns, COUNT_OF(columns));
    ARRAY_FREE(&waits);
    buffer_free(&text);
}

void page_put_path(struct page *page)
{
    struct buffer block = {0};

    json_bool(&page->meta, "isPathInferred", page->summary->path.is_inferred);
    json_begin_array(&page->meta, "causes");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        json_begin_object(&page->meta, NULL);
        page_text(page, "name", cause_name(cause));
        page_text(page, "activity", cause_in_legend(page->summary, cause));
        json_end_object(&page->meta);
    }
    json_end_array(&page->meta);
    put_segments(page, &block);
    put_waits(page, &block);
    page_put_block(page, "path", &block);
}

void page_put_path_table(struct page *page)
{
    static const struct table_column columns[] = {{"Cause", .is_text = true},
                                                  {"On", .is_text = true},
                                                  {"Wall time", UNIT_NANOSECONDS},
                                                  {"Share", UNIT_PERCENT}};
    const struct summary *summary = page->summary;
    struct buffer name = {0}, object = {0};

    page_table_begin(page, "parts", "Critical path",
                     summary->path.is_inferred
                         ? "its largest parts; it is inferred from the order of tasks"
                         : "its largest parts",
                     columns, COUNT_OF(columns));
    ARRAY_EACH(part, &summary->waited_for) {
        double share = (double)part->duration_ns / (double)summary->totals.duration_ns;

        buffer_clear(&name);
        buffer_clear(&object);
        say_part_name(&name, summary, part);
        say_wait_object(&object, summary, part->wait);
        page_table_put_row(
            page, &(struct table_row){
                      .name = buffer_text(&name),
                      .track = NO_ID,
                      .span = {part->start_ns, part->end_ns},
                      .texts = {cause_in_legend(summary, part->cause), buffer_text(&object)},
                      .values = {(double)part->duration_ns, round(1000 * share) / 10}});
    }
    page_end_list(page);
    page->failed |= name.failed || object.failed;
    buffer_free(&name);
    buffer_free(&object);
}

void page_put_scaling_table(struct page *page)
{
    static const struct table_column columns[] = {{"At least", UNIT_NANOSECONDS},
                                                  {"At most", UNIT_NANOSECONDS}};
    char name[64];

    page_table_begin(page, "scaling", "On other numbers of cores", "the wall time, estimated",
                     columns, COUNT_OF(columns));
    ARRAY_EACH(row, &page->summary->scaling) {
        snprintf(name, sizeof(name), "%s core%s", units_count(row->cores).text,
                 row->cores == 1 ? "" : "s");
        page_table_put_row(
            page,
            &(struct table_row){name, NO_ID, .values = {(double)row->min_ns, (double)row->max_ns}});
    }
    page_end_list(page);
}

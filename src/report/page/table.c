#include "report/page/table.h"

void page_table_begin(struct page *page, const char *key, const char *title, const char *note,
                      const struct table_column *columns, size_t count)
{
    struct json_writer *json = &page->meta;

    page->columns = columns;
    page->column_count = count;
    json_begin_object(json, NULL);
    page_text(page, "key", key);
    page_text(page, "title", title);
    page_text(page, "note", note);
    json_begin_array(json, "columns");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        page_text(page, "title", columns[i].title);
        page_text(page, "unit", columns[i].is_text ? "text" : unit_name(columns[i].unit));
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "rows");
}

void page_table_begin_row(struct page *page, const struct table_row *row)
{
    struct json_writer *json = &page->meta;
    size_t texts = 0, values = 0;

    json_begin_object(json, NULL);
    if (row->track != NO_ID)
        page_track_name(page, "owner", row->track);
    page_text(page, "name", row->name);
    json_int(json, "start", row->span.start_ns);
    json_int(json, "end", row->span.end_ns);
    json_begin_array(json, "values");
    for (size_t i = 0; i < page->column_count; i++) {
        if (page->columns[i].is_text)
            page_text(page, NULL, row->texts[texts++]);
        else
            json_double(json, NULL, row->values[values++]);
    }
    json_end_array(json);
}

void page_table_put_row(struct page *page, const struct table_row *row)
{
    page_table_begin_row(page, row);
    json_end_object(&page->meta);
}

void page_table_put_task_row(struct page *page, const struct table_row *row, uint32_t task)
{
    page_table_begin_row(page, row);
    json_int(&page->meta, "task", task);
    json_end_object(&page->meta);
}

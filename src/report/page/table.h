/* Writes one of the page's small tables into `meta`: page_table_begin, its rows, and page_end_list.
 */
#ifndef RUNCHART_REPORT_PAGE_TABLE_H
#define RUNCHART_REPORT_PAGE_TABLE_H

#include "report/page/parts.h"

enum {
    TABLE_MOST_TEXTS = 3,
    TABLE_MOST_VALUES = 12
};

/* Those after the name. One of which nothing is known is not shown. */
struct table_column {
    const char *title;
    enum unit unit;
    bool is_text;
};

struct table_row {
    const char *name;
    uint32_t track;       /* whose name goes before it, or NO_ID */
    struct interval span; /* which a click selects, unless it is empty */
    /* For the columns of each sort, in their order. NULL and NaN are unknown. */
    const char *texts[TABLE_MOST_TEXTS];
    double values[TABLE_MOST_VALUES];
};

/* The page's script knows a table by its key. The columns must outlive the table's rows. */
void page_table_begin(struct page *page, const char *key, const char *title, const char *note,
                      const struct table_column *columns, size_t count);
void page_table_put_row(struct page *page, const struct table_row *row);

/* The same, for a row on which a click goes to a task. */
void page_table_put_task_row(struct page *page, const struct table_row *row, uint32_t task);

/* The same, but the row's object stays open for further keys. */
void page_table_begin_row(struct page *page, const struct table_row *row);

#endif

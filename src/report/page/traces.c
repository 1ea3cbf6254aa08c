/* What the page has of a trace alone: its steps, what its compiles cost, and who launched what. */
#include "report/page/table.h"

static void put_steps(struct page *page)
{
    static const struct table_column columns[] = {
        {"Start", UNIT_NANOSECONDS},    {"Duration", UNIT_NANOSECONDS},
        {"Compute", UNIT_NANOSECONDS},  {"Communication", UNIT_NANOSECONDS},
        {"Exposed", UNIT_NANOSECONDS},  {"Copies", UNIT_NANOSECONDS},
        {"GPU idle", UNIT_NANOSECONDS},
    };
    const struct training *training = &page->summary->training;

    page_table_begin(page, "steps", "Steps",
                     "communication is exposed while no compute kernel runs", columns,
                     COUNT_OF(columns));
    ARRAY_EACH(step, &training->steps) {
        const struct gpu_window *window = step->window;
        const struct gpu_time *time = &window->time;
        uint32_t tree = run_enclosing_track(page->run, step->loop->thread, TRACK_TREE);
        struct table_row row = {
            page->run->tasks.items[window->task].name,
            training->loops.count == 1 ? NO_ID
            : tree != NO_ID            ? tree
                                       : step->loop->thread,
            {window->start_ns, window->end_ns},
            .values = {(double)window->start_ns, (double)gpu_window_ns(window),
                       known_to_double(time->compute_ns), known_to_double(time->communication_ns),
                       known_to_double(time->exposed_ns), known_to_double(time->copy_ns),
                       known_to_double(time->idle_ns)}};

        page_table_put_task_row(page, &row, window->task);
    }
    page_end_list(page);
}

/* A click on a row goes to the longest of its spans. */
static void put_compiled(struct page *page, enum compiled_kind kind, const char *key,
                         const char *title)
{
    static const struct table_column columns[] = {{"Time", UNIT_NANOSECONDS},
                                                  {"Share", UNIT_PERCENT},
                                                  {"Times", UNIT_COUNT},
                                                  {"Compiles", UNIT_COUNT}};
    const struct compiles *compiles = &page->summary->compiles;

    page_table_begin(page, key, title, "the costliest, summed over all compiles", columns,
                     kind == COMPILED_SOURCE ? 2 : COUNT_OF(columns));
    ARRAY_EACH(entry, &compiles->costliest[kind]) {
        double share = (double)entry->total_ns / (double)MAX(compiles->total_ns, 1);
        struct table_row row = {entry->name, NO_ID,
                                .values = {(double)entry->total_ns, round(1000 * share) / 10,
                                           (double)entry->count, (double)entry->compile_count}};

        page_table_put_task_row(page, &row, entry->task);
    }
    page_end_list(page);
}

void page_put_trace_tables(struct page *page)
{
    put_steps(page);
    put_compiled(page, COMPILED_SOURCE, "sources", "Source files");
    put_compiled(page, COMPILED_HEADER, "headers", "Headers");
    put_compiled(page, COMPILED_TEMPLATE, "templates", "Templates");
}

void page_put_launches(struct page *page)
{
    struct column columns[2] = {{.as_differences = true}, {.as_differences = true}};
    struct buffer block = {0};

    for (uint32_t id = 0; id < page->run->tasks.count; id++) {
        uint32_t launch = training_launch(&page->summary->training, id);

        if (launch == NO_ID)
            continue;
        column_add_id(&columns[0], id);
        column_add_id(&columns[1], launch);
    }
    block_put_columns(&block, columns, COUNT_OF(columns));
    page_put_block(page, "launches", &block);
}

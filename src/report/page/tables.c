/* The small tables of the page: one row for each phase, rank, GPU or kernel. */
#include "report/page/parts.h"

struct table_column {
    const char *title;
    enum unit unit;
};

static void begin_table(struct page *page, const char *title, const struct table_column *columns,
                        size_t count)
{
    struct json_writer *json = &page->meta;

    json_begin_object(json, NULL);
    page_text(page, "title", title);
    json_begin_array(json, "columns");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        page_text(page, "title", columns[i].title);
        page_text(page, "unit", unit_name(columns[i].unit));
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "rows");
}

/* A click on a row that has a span selects it. */
static void put_row(struct page *page, uint32_t track, const char *name, const double *values,
                    size_t count, struct interval span)
{
    struct json_writer *json = &page->meta;

    json_begin_object(json, NULL);
    if (track != NO_ID)
        page_track_name(page, "owner", track);
    page_text(page, "name", name);
    json_int(json, "start", span.start_ns);
    json_int(json, "end", span.end_ns);
    json_begin_array(json, "values");
    for (size_t i = 0; i < count; i++)
        json_double(json, NULL, values[i]);
    json_end_array(json);
    json_end_object(json);
}

static void put_gpus(struct page *page)
{
    bool is_estimate = false;

    ARRAY_EACH(gpu, &page->summary->gpus)
        is_estimate |= gpu->energy_is_estimated;

    const struct table_column columns[] = {
        {"Mean use", UNIT_PERCENT},  {"Peak use", UNIT_PERCENT},
        {"Peak memory", UNIT_BYTES}, {"Capacity", UNIT_BYTES},
        {"Mean power", UNIT_WATTS},  {is_estimate ? "Energy (est.)" : "Energy", UNIT_JOULES},
        {"Hottest", UNIT_CELSIUS},   {"Busy", UNIT_NANOSECONDS},
        {"Kernels", UNIT_COUNT},
    };
    begin_table(page, "GPUs", columns, COUNT_OF(columns));
    ARRAY_EACH(gpu, &page->summary->gpus) {
        double values[] = {gpu->mean_utilization_pct,
                           gpu->max_utilization_pct,
                           known_to_double(gpu->peak_memory_bytes),
                           known_to_double(gpu->memory_bytes),
                           gpu->mean_power_w,
                           gpu->energy_j,
                           gpu->max_temperature_c,
                           known_to_double(gpu->busy_ns),
                           known_to_double(gpu->kernel_count)};
        put_row(page, gpu->track, gpu->name, values, COUNT_OF(values), (struct interval){0});
    }
    page_end_list(page);
}

static void put_kernels(struct page *page)
{
    static const struct table_column columns[] = {{"Time", UNIT_NANOSECONDS},
                                                  {"Launches", UNIT_COUNT}};

    begin_table(page, "Top kernels", columns, COUNT_OF(columns));
    ARRAY_EACH(gpu, &page->summary->gpus) {
        for (size_t i = 0; i < gpu->top_kernel_count; i++) {
            const struct kernel_total *kernel = &gpu->top_kernels[i];
            double values[] = {(double)kernel->total_ns, (double)kernel->count};

            put_row(page, gpu->track, kernel->name, values, COUNT_OF(values), (struct interval){0});
        }
    }
    page_end_list(page);
}

static void put_ranks(struct page *page)
{
    static const struct table_column columns[] = {
        {"Start", UNIT_NANOSECONDS}, {"Duration", UNIT_NANOSECONDS}, {"CPU time", UNIT_NANOSECONDS},
        {"Peak memory", UNIT_BYTES}, {"Processes", UNIT_COUNT},      {"Failed", UNIT_COUNT},
        {"Exit code", UNIT_CODE},    {"Signal", UNIT_CODE},
    };

    begin_table(page, "Ranks", columns, COUNT_OF(columns));
    ARRAY_EACH(rank, &page->summary->ranks) {
        const struct outcome *outcome = &rank->outcome;
        double values[] = {(double)outcome->start_ns,
                           (double)(outcome->end_ns - outcome->start_ns),
                           known_to_double(outcome->cpu_ns),
                           known_to_double(outcome->peak_memory_bytes),
                           known_to_double(rank->task_count),
                           known_to_double(rank->failed_count),
                           known_to_double(outcome->exit_code),
                           outcome->signal > 0 ? (double)outcome->signal : NAN};
        put_row(page, outcome->track, outcome->flags & OUTCOME_INCOMPLETE ? "cut off" : NULL,
                values, COUNT_OF(values), (struct interval){outcome->start_ns, outcome->end_ns});
    }
    page_end_list(page);
}

static void put_phases(struct page *page)
{
    static const struct table_column columns[] = {
        {"Start", UNIT_NANOSECONDS},
        {"Duration", UNIT_NANOSECONDS},
        {"CPU time", UNIT_NANOSECONDS},
        {"Peak memory", UNIT_BYTES},
    };
    const phase_array *phases = &page->summary->phases;
    bool many_owners = false;

    ARRAY_EACH(phase, phases)
        many_owners |= phase->track != phases->items[0].track;
    begin_table(page, "Phases", columns, COUNT_OF(columns));
    ARRAY_EACH(phase, phases) {
        double values[] = {(double)phase->start_ns, (double)(phase->end_ns - phase->start_ns),
                           known_to_double(phase->cpu_ns),
                           known_to_double(phase->peak_memory_bytes)};
        put_row(page, many_owners ? phase->track : NO_ID, phase->name, values, COUNT_OF(values),
                (struct interval){phase->start_ns, phase->end_ns});
    }
    page_end_list(page);
}

void page_put_tables(struct page *page)
{
    json_begin_array(&page->meta, "tables");
    put_phases(page);
    put_ranks(page);
    put_gpus(page);
    put_kernels(page);
    json_end_array(&page->meta);
}

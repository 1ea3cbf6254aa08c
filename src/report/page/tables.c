/* The small tables of the page: one row for each phase, rank or GPU. */
#include "base/units.h"
#include "report/page/table.h"
#include "report/wording/sizing.h"

static void put_gpus(struct page *page)
{
    bool is_estimate = false;

    ARRAY_EACH(gpu, &page->summary->gpus)
        is_estimate |= gpu->energy_is_estimated;

    const struct table_column columns[] = {
        {"Mean use", UNIT_PERCENT},
        {"Peak use", UNIT_PERCENT},
        {"Peak memory", UNIT_BYTES},
        {"Capacity", UNIT_BYTES},
        {"Mean power", UNIT_WATTS},
        {is_estimate ? "Energy (est.)" : "Energy", UNIT_JOULES},
        {"Hottest", UNIT_CELSIUS},
        {"Busy", UNIT_NANOSECONDS},
        {"Kernels", UNIT_COUNT},
        {"Compute", UNIT_NANOSECONDS},
        {"Communication", UNIT_NANOSECONDS},
        {"Exposed", UNIT_NANOSECONDS},
    };
    page_table_begin(page, "gpus", "GPUs", NULL, columns, COUNT_OF(columns));
    ARRAY_EACH(gpu, &page->summary->gpus) {
        page_table_put_row(
            page, &(struct table_row){
                      gpu->name, gpu->track,
                      .values = {gpu->mean_utilization_pct, gpu->max_utilization_pct,
                                 known_to_double(gpu->peak_memory_bytes),
                                 known_to_double(gpu->memory_bytes), gpu->mean_power_w,
                                 gpu->energy_j, gpu->max_temperature_c,
                                 known_to_double(gpu->busy_ns), known_to_double(gpu->kernel_count),
                                 known_to_double(gpu->time.compute_ns),
                                 known_to_double(gpu->time.communication_ns),
                                 known_to_double(gpu->time.exposed_ns)}});
    }
    page_end_list(page);
}

static void put_gpu_processes(struct page *page)
{
    static const struct table_column columns[] = {{"Peak GPU memory", UNIT_BYTES},
                                                  {"Mean use", UNIT_PERCENT}};
    const struct gpu_processes *processes = &page->summary->gpu_processes;
    struct buffer name = {0};

    page_table_begin(page, "gpu-processes", "Processes on GPUs", NULL, columns, COUNT_OF(columns));
    for (size_t i = 0; i < processes->count; i++) {
        const struct gpu_process_totals *process = &processes->top[i];

        buffer_clear(&name);
        labels_append(page->summary->labels, &name, process->task);
        struct table_row row = {
            buffer_text(&name), NO_ID,
            .values = {known_to_double(process->peak_memory_bytes), process->mean_utilization_pct}};
        page_table_put_task_row(page, &row, process->task);
    }
    page_end_list(page);
    page->failed |= name.failed;
    buffer_free(&name);
}

static void put_ranks(struct page *page)
{
    static const struct table_column columns[] = {
        {"Start", UNIT_NANOSECONDS}, {"Duration", UNIT_NANOSECONDS}, {"CPU time", UNIT_NANOSECONDS},
        {"Peak memory", UNIT_BYTES}, {"Processes", UNIT_COUNT},      {"Failed", UNIT_COUNT},
        {"Exit code", UNIT_CODE},    {"Signal", UNIT_CODE},
    };

    page_table_begin(page, "ranks", "Ranks", NULL, columns, COUNT_OF(columns));
    ARRAY_EACH(rank, &page->summary->ranks) {
        const struct outcome *outcome = &rank->outcome;
        struct table_row row = {
            outcome->flags & OUTCOME_INCOMPLETE ? "cut off" : NULL,
            outcome->track,
            {outcome->start_ns, outcome->end_ns},
            .values = {(double)outcome->start_ns, (double)(outcome->end_ns - outcome->start_ns),
                       known_to_double(outcome->cpu_ns),
                       known_to_double(outcome->peak_memory_bytes),
                       known_to_double(rank->task_count), known_to_double(rank->failed_count),
                       known_to_double(outcome->exit_code),
                       outcome->signal > 0 ? (double)outcome->signal : NAN}};

        page_table_begin_row(page, &row);
        page_rank(page, "rank", outcome->track);
        json_end_object(&page->meta);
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
    bool many_owners = false, many_threads = false;

    ARRAY_EACH(phase, phases) {
        many_owners |= phase->track != phases->items[0].track;
        many_threads |= phase->thread != phases->items[0].thread;
    }
    page_table_begin(page, "phases", "Phases", NULL, columns, COUNT_OF(columns));
    ARRAY_EACH(phase, phases) {
        struct table_row row = {
            phase->name,
            many_owners ? phase->track : NO_ID,
            {phase->start_ns, phase->end_ns},
            .values = {(double)phase->start_ns, (double)(phase->end_ns - phase->start_ns),
                       known_to_double(phase->cpu_ns), known_to_double(phase->peak_memory_bytes)}};

        page_table_begin_row(page, &row);
        page_rank(page, "rank", phase->track);
        json_int(&page->meta, "band", phase->row);
        if (phase->parent != NO_ID)
            json_int(&page->meta, "parent", phase->parent);
        if (many_threads && phase->thread)
            page_text(page, "thread", phase->thread);
        json_end_object(&page->meta);
    }
    page_end_list(page);
}

static void put_group(struct page *page, const struct phase_group *group, struct buffer *slowest)
{
    const struct phase *phases = page->summary->phases.items;
    struct table_row row = {group->name,
                            NO_ID,
                            {phases[group->first].start_ns, phases[group->last].end_ns},
                            .values = {(double)group->count, (double)group->wall_ns,
                                       (double)group->median_ns, known_to_double(group->cpu_ns),
                                       known_to_double(group->peak_memory_bytes),
                                       (double)group->slow_count}};

    if (group->slow_count > 0) {
        const struct phase *phase = &phases[group->slowest[0]];

        buffer_clear(slowest);
        if (phase->parent != NO_ID)
            buffer_printf(slowest, "%s › ", phases[phase->parent].name);
        buffer_printf(slowest, "%s, %s", phase->name,
                      units_duration(phase->end_ns - phase->start_ns).text);
        row.texts[0] = buffer_text(slowest);
    }
    page_table_begin_row(page, &row);
    if (group->slow_count > 0)
        json_int(&page->meta, "phase", group->slowest[0]);
    json_end_object(&page->meta);
}

/* A click on a row selects its slowest phase, if one stands out. */
static void put_like_phases(struct page *page)
{
    static const struct table_column columns[] = {
        {"Times", UNIT_COUNT},        {"Duration", UNIT_NANOSECONDS},
        {"Median", UNIT_NANOSECONDS}, {"CPU time", UNIT_NANOSECONDS},
        {"Peak memory", UNIT_BYTES},  {"Slow", UNIT_COUNT},
        {"Slowest", .is_text = true},
    };
    struct buffer slowest = {0};

    page_table_begin(page, "like-phases", "Like phases", NULL, columns, COUNT_OF(columns));
    ARRAY_EACH(group, &page->summary->phase_groups)
        if (group->count >= PHASE_GROUP_LEAST_NAMES)
            put_group(page, group, &slowest);
    page_end_list(page);
    page->failed |= slowest.failed;
    buffer_free(&slowest);
}

static void put_sizing_row(struct page *page, const char *name,
                           void (*say)(struct buffer *text, const struct sizing *sizing))
{
    struct buffer text = {0};

    say(&text, &page->summary->sizing);
    if (text.size > 0)
        page_table_put_row(page, &(struct table_row){name, NO_ID, .texts = {buffer_text(&text)}});
    page->failed |= text.failed;
    buffer_free(&text);
}

static void put_sizing(struct page *page)
{
    static const struct table_column columns[] = {{"Request", .is_text = true}};

    page_table_begin(page, "sizing", "Sizing", "what to ask for next time", columns,
                     COUNT_OF(columns));
    put_sizing_row(page, "In words", say_sizing);
    put_sizing_row(page, "Slurm", say_slurm_options);
    put_sizing_row(page, "Kubernetes", say_kubernetes_fields);
    page_end_list(page);
}

void page_put_tables(struct page *page)
{
    json_begin_array(&page->meta, "tables");
    page_put_python_tables(page);
    page_put_trace_tables(page);
    page_put_path_table(page);
    put_like_phases(page);
    put_phases(page);
    put_ranks(page);
    put_gpus(page);
    put_gpu_processes(page);
    page_put_scaling_table(page);
    put_sizing(page);
    json_end_array(&page->meta);
}

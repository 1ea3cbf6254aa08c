/* `serial` and `idle`: finds the stretches. */
#include "analyze/findings/stretch.h"

#include "base/workers.h"

enum {
    CELLS = 2000,
    MOST_OF_A_KIND = 3,
    INTERRUPTION_WEIGHT = 4,
};

/* A sample catches a process's state at one instant, so it takes several to say anything. */
#define STATE_MARGIN_NS (350 * NS_PER_MS)

enum pace {
    PACE_UNKNOWN,
    PACE_IDLE,
    PACE_SERIAL,
    PACE_PARALLEL,
    PACE_ON_GPU,
};

struct grid {
    double cores[CELLS], running[CELLS], blocked[CELLS];
    double host_busy_pct[CELLS], iowait_pct[CELLS], gpu_pct[CELLS];
    enum pace pace[CELLS];
    double host_cpus;
    size_t margin_cells; /* by which `running` and `blocked` are blurred */
};

struct stretch {
    size_t first, end; /* cells */
};

/* Each cell gets the mean over itself and `margin_ns` on either side. */
struct series_column {
    const struct run *run;
    enum track_kind kind;
    enum metric metric;
    int64_t margin_ns;
    double *means;
    int rc;
};

static void fill_column(void *context)
{
    struct series_column *column = context;
    const struct run *run = column->run;
    struct curve curve = {0};

    column->rc = curve_from_tracks(run, column->kind, column->metric, &curve);
    for (size_t i = 0; i < CELLS; i++)
        column->means[i] = curve_stats(&curve, cell_start_ns(run, i, CELLS) - column->margin_ns,
                                       cell_start_ns(run, i + 1, CELLS) + column->margin_ns)
                               .mean;
    curve_free(&curve);
}

static int fill_gpu_column(const struct evidence *evidence, double *column)
{
    struct curve activity = {0};
    double means[CELLS];
    int rc = curve_from_tracks(evidence->run, TRACK_TREE, METRIC_GPU_MEMORY, &activity);
    bool held_none = curve_whole_stats(&activity).max == 0;

    for (size_t i = 0; i < CELLS; i++)
        column[i] = NAN;
    for (size_t g = 0; rc == 0 && !held_none && g < evidence->gpus->count; g++) {
        if (!evidence->gpus->items[g].may_be_used)
            continue;
        rc = gpu_activity(evidence->run, &evidence->gpus->items[g], &activity);
        cell_means(evidence->run, &activity, means, CELLS);
        for (size_t i = 0; i < CELLS; i++)
            column[i] = fmax(column[i], means[i]);
    }
    curve_free(&activity);
    return rc;
}

static int fill_grid(const struct evidence *evidence, struct grid *grid)
{
    const struct run *run = evidence->run;
    enum track_kind owner =
        evidence->timeline->cores_source == TIMELINE_TREE ? TRACK_TREE : TRACK_HOST;
    uint32_t host = run_find_track(run, TRACK_HOST, 0);
    struct series_column columns[] = {
        {run, owner, METRIC_RUNNING, STATE_MARGIN_NS, grid->running},
        {run, owner, METRIC_BLOCKED, STATE_MARGIN_NS, grid->blocked},
        {run, TRACK_HOST, METRIC_HOST_CPU_BUSY, 0, grid->host_busy_pct},
        {run, TRACK_HOST, METRIC_HOST_CPU_IOWAIT, 0, grid->iowait_pct},
    };
    struct work works[COUNT_OF(columns)];

    for (size_t i = 0; i < COUNT_OF(columns); i++)
        works[i] = (struct work){fill_column, &columns[i]};
    workers_run_all(works, COUNT_OF(works));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (columns[i].rc < 0)
            return columns[i].rc;
    cell_means(run, &evidence->timeline->cores, grid->cores, CELLS);
    grid->margin_cells = (size_t)(STATE_MARGIN_NS * CELLS / evidence->totals->duration_ns);
    grid->host_cpus = host == NO_ID ? NAN : run_fact_number(run, host, FACT_CPUS);
    return fill_gpu_column(evidence, grid->gpu_pct);
}

static double mean_of(const double *column, struct stretch stretch)
{
    double sum = 0, count = 0;

    for (size_t i = stretch.first; i < stretch.end; i++) {
        sum += isnan(column[i]) ? 0 : column[i];
        count += !isnan(column[i]);
    }
    return count > 0 ? sum / count : NAN;
}

static struct load load_of(const struct grid *grid, struct stretch stretch)
{
    size_t margin = MIN(grid->margin_cells, (stretch.end - stretch.first - 1) / 2);
    struct stretch inner = {stretch.first + margin, stretch.end - margin};

    return (struct load){
        .cores = mean_of(grid->cores, stretch),
        .running = mean_of(grid->running, inner),
        .blocked = mean_of(grid->blocked, inner),
        .host_busy_pct = mean_of(grid->host_busy_pct, stretch),
        .iowait_cores = mean_of(grid->iowait_pct, stretch) / 100 * grid->host_cpus,
        .gpu_pct = mean_of(grid->gpu_pct, stretch),
    };
}

static enum pace pace_of(const struct load *load, enum timeline_source source)
{
    if (isnan(load->cores))
        return PACE_UNKNOWN;
    if (load->gpu_pct >= 50)
        return PACE_ON_GPU;
    /* Processes that compete for a full machine are parallel, however little CPU they get. */
    bool is_crowded = source == TIMELINE_TREE && load->host_busy_pct >= 85;
    if (load->cores > 1.3 || (is_crowded && load->running >= 1.75 && load->cores > 0.02))
        return PACE_PARALLEL;
    if (is_crowded && load->running >= 0.75 && load->cores > 0.02)
        return PACE_SERIAL;
    if (load->cores < (load_waits_for_disk(load) ? 0.3 : 0.1))
        return load->gpu_pct >= 10 ? PACE_ON_GPU : PACE_IDLE;
    return PACE_SERIAL;
}

/*
 * The next stretch at a pace, from cell `from` on; empty if there is none. It rides over brief
 * interruptions, which count against it, and ends where its score was highest.
 */
static struct stretch next_stretch(const struct grid *grid, enum pace pace, size_t from,
                                   int64_t patience)
{
    int64_t score = 0, best = 0;

    while (from < CELLS && grid->pace[from] != pace)
        from++;
    struct stretch stretch = {from, from};
    for (size_t i = from; i < CELLS && grid->pace[i] != PACE_UNKNOWN; i++) {
        score += grid->pace[i] == pace ? 1 : -INTERRUPTION_WEIGHT;
        if (score < 0 || best - score > patience * INTERRUPTION_WEIGHT)
            break;
        if (score > best) {
            best = score;
            stretch.end = i + 1;
        }
    }
    return stretch;
}

static bool is_serial(const struct load *load, enum timeline_source source)
{
    if (source == TIMELINE_TASKS)
        return load->cores >= 0.5 && !(load->host_busy_pct >= 60);
    return load->cores <= 1.3 &&
           (load->cores >= 0.5 || (source == TIMELINE_TREE && load->running >= 0.75));
}

/* A program that never uses a second core has no serial step: it is one. */
static bool uses_more_elsewhere(const struct evidence *evidence, const struct grid *grid)
{
    size_t parallel = 0;

    for (size_t i = 0; i < CELLS; i++)
        parallel += grid->pace[i] == PACE_PARALLEL;
    double share = (double)parallel / CELLS;
    double parallel_s = share * clock_seconds(evidence->totals->duration_ns);
    return !(evidence->timeline->core_limit < 1.5) &&
           (parallel_s >= 1 || (parallel_s >= 0.25 && share >= 0.02));
}

static int report_stretches(const struct evidence *evidence, const struct grid *grid,
                            enum pace pace, finding_array *out)
{
    const struct run *run = evidence->run;
    /* In cells: a quarter of a second, or a hundredth of the run. */
    int64_t patience =
        MAX(CELLS * (NS_PER_S / 4) / evidence->totals->duration_ns, (int64_t)CELLS / 100);
    struct top_tasks longest = {0}; /* by first cell */
    size_t first = out->count;
    int rc = 0;

    for (struct stretch stretch = next_stretch(grid, pace, 0, patience); stretch.first < CELLS;
         stretch = next_stretch(grid, pace, stretch.end, patience)) {
        struct load load = load_of(grid, stretch);
        if (pace == PACE_IDLE || is_serial(&load, evidence->timeline->cores_source))
            top_tasks_offer(&longest, (uint32_t)stretch.first,
                            (int64_t)(stretch.end - stretch.first));
    }
    for (size_t i = 0; rc == 0 && i < longest.count && out->count < first + MOST_OF_A_KIND; i++) {
        struct stretch stretch = {longest.ids[i], longest.ids[i] + (size_t)longest.values[i]};
        struct load load = load_of(grid, stretch);
        struct finding finding = {pace == PACE_IDLE ? FINDING_IDLE : FINDING_SERIAL,
                                  cell_start_ns(run, stretch.first, CELLS),
                                  cell_start_ns(run, stretch.end, CELLS)};
        finding.cost_ns = finding.end_ns - finding.start_ns;
        if (worth_naming(evidence, finding.cost_ns) &&
            explained_share(evidence, finding.start_ns, finding.end_ns) < 0.5)
            rc = pace == PACE_IDLE ? explain_idle(evidence, finding, &load, out)
                                   : explain_serial(evidence, finding, &load, out);
    }
    return rc;
}

int find_serial_and_idle(const struct evidence *evidence, finding_array *out)
{
    enum timeline_source source = evidence->timeline->cores_source;

    /* That a process is alive says nothing about whether it runs. */
    if (source == TIMELINE_NONE || !worth_naming(evidence, evidence->totals->duration_ns) ||
        (source == TIMELINE_TASKS && evidence->totals->main_kind == TASK_PROCESS))
        return 0;
    struct grid *grid = malloc(sizeof(*grid));
    int rc = grid ? fill_grid(evidence, grid) : -ENOMEM;

    for (size_t i = 0; rc == 0 && i < CELLS; i++) {
        struct load load = load_of(grid, (struct stretch){i, i + 1});
        grid->pace[i] = pace_of(&load, source);
    }
    /* How many threads have a span says nothing of work on a GPU, or within an operator. */
    bool is_training =
        evidence->training->loops.count > 0 && evidence->totals->main_kind == TASK_SPAN;
    if (rc == 0 && !is_training && uses_more_elsewhere(evidence, grid))
        rc = report_stretches(evidence, grid, PACE_SERIAL, out);
    if (rc == 0)
        rc = report_stretches(evidence, grid, PACE_IDLE, out);
    free(grid);
    return rc;
}

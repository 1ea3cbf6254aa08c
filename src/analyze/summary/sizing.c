#include "analyze/summary/sizing.h"

#include <string.h>

#include "analyze/summary/summary.h"

#define MARGIN (SIZING_MARGIN_PCT / 100.0)
#define LEAST_MEMORY_MARGIN (32 * MIB) /* a cgroup also pays for page tables and the recorder */
#define LEAST_TIME_MARGIN (2 * NS_PER_S)
#define MOST_SLOWDOWN 0.05 /* that asking for fewer CPUs may cost */
#define SLOWER_CORES 1.15  /* as at the upper end of `scaling`, which a merged run's ranks lack */
#define NEAR_LIMIT 0.95

enum {
    MOST_CELLS = 256,
    MOST_CPUS = 1 << 16,
    TIMEOUT_STATUS = 124, /* of timeout(1) */
    SIGNAL_STATUS = 128,  /* a shell adds the signal to it */
};

/* What one command used: the run, or one tree of a merged run. Doubles may be NaN. */
struct usage {
    const struct outcome *outcome;
    uint32_t tree; /* or NO_ID */
    const struct curve *cores;
    const scaling_array *scaling; /* or NULL */
    double wall_ns, cpu_ns, cpu_wait_ns, own_cores;
    double peak_bytes, peak_max_bytes;
    bool peak_is_estimated;
};

const char *resource_key(enum resource resource)
{
    static const char *const keys[] = {"cpus", "memory_bytes", "time_s", "gpu_memory_bytes"};

    return keys[resource];
}

struct sizing sizing_blank(void)
{
    struct sizing sizing = {.rank_count = 1};

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        sizing.of[resource] = (struct request){UNKNOWN, SHORTFALL_NONE, NAN, NAN};
    return sizing;
}

bool sizing_is_known(const struct sizing *sizing)
{
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (known(sizing->of[resource].amount))
            return true;
    return false;
}

void sizing_widen(struct sizing *largest, const struct sizing *other)
{
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        struct request *held = &largest->of[resource], before = *held;
        const struct request *more = &other->of[resource];

        if (more->amount > held->amount ||
            (more->amount == held->amount && more->shortfall < held->shortfall))
            *held = *more;
        const struct request *fuller =
            isnan(before.used_pct) || more->used_pct > before.used_pct ? more : &before;
        held->limit = fuller->limit;
        held->used_pct = fuller->used_pct;
    }
    largest->run_count += other->run_count;
    largest->rank_count = MAX(largest->rank_count, other->rank_count);
    largest->gpu_count = MAX(largest->gpu_count, other->gpu_count);
    largest->gpus_are_nvidia |= other->gpus_are_nvidia;
}

/* Up to a whole number of units that has two digits at most, or zeros after them. */
static int64_t round_up(double amount, int64_t unit)
{
    double step = (double)unit;

    while (amount > 100 * step && isfinite(amount))
        step *= 10;
    return known_from_double(ceil(amount / step) * step);
}

static int64_t memory_with_margin(double bytes)
{
    bytes += fmax(bytes * MARGIN, LEAST_MEMORY_MARGIN);
    return round_up(bytes, bytes > 10 * GIB ? GIB : MIB);
}

static int64_t time_with_margin(double ns)
{
    ns += fmax(ns * MARGIN, LEAST_TIME_MARGIN);
    return round_up(ns, ns > 100 * NS_PER_S ? 60 * NS_PER_S : NS_PER_S);
}

/* How many cores were at work in each of some equal stretches, long enough to even out sampling. */
struct load {
    struct curve_stats cells[MOST_CELLS];
    size_t count;
};

/* The share by which the run would grow if the work beyond so many cores had to queue. */
static double slowdown(const struct load *load, double cores)
{
    double excess = 0;

    for (size_t i = 0; i < load->count; i++)
        excess += fmax(load->cells[i].mean - cores, 0);
    return excess / (double)load->count / cores;
}

static int64_t choose_cpus(const struct usage *usage, const struct load *load)
{
    /* On a busy machine, a run gets fewer cores than it could use. Its wait is known only roughly.
     */
    double wanted = usage->cpu_ns / fmax(usage->wall_ns - 0.95 * usage->cpu_wait_ns, NS_PER_S / 10);
    double most = fmin(ceil(usage->own_cores), MOST_CPUS);
    int64_t cpus = 1;

    while ((double)cpus < most && (wanted > (double)cpus * (1 + 3 * MOST_SLOWDOWN) ||
                                   slowdown(load, (double)cpus) > MOST_SLOWDOWN))
        cpus++;
    return cpus;
}

/* The upper end of the range, which between two rows is a line in 1 / cores. NaN without rows. */
static double longest_on(const scaling_array *scaling, int64_t cores)
{
    ARRAY_EACH(row, scaling) {
        if (row->cores == cores)
            return known_to_double(row->max_ns);
        if (row->cores < cores || row == scaling->items)
            continue;
        double share = (1 / (double)cores - 1 / (double)row->cores) /
                       (1 / (double)row[-1].cores - 1 / (double)row->cores);
        return share * known_to_double(row[-1].max_ns) + (1 - share) * known_to_double(row->max_ns);
    }
    return NAN;
}

static void size_cpus_and_time(const struct usage *usage, struct sizing *out)
{
    struct load load = {.count = (size_t)CLAMP(2 * usage->wall_ns / NS_PER_S, 1, MOST_CELLS)};

    curve_buckets(usage->cores, usage->outcome->start_ns, usage->outcome->end_ns, load.cells,
                  load.count);
    int64_t cpus = choose_cpus(usage, &load);
    double longest_ns = usage->scaling ? longest_on(usage->scaling, cpus) : NAN;

    if (isnan(longest_ns))
        longest_ns = usage->wall_ns * (1 + slowdown(&load, (double)cpus)) * SLOWER_CORES;
    if (!isnan(usage->cpu_ns) || usage->cores->points.count > 1)
        out->of[RESOURCE_CPUS].amount = cpus;
    out->of[RESOURCE_TIME].amount = time_with_margin(fmax(longest_ns, usage->wall_ns));
}

static void note_limit(struct request *request, double limit, double used)
{
    if (!(limit > 0) || isnan(used))
        return;
    request->limit = limit;
    request->used_pct = 100 * used / limit;
}

static void note_limits(const struct run *run, const struct usage *usage, struct sizing *out)
{
    uint32_t host = run_enclosing_track(run, usage->tree, TRACK_HOST);
    double cores = run_fact_number(run, usage->tree, FACT_CPU_LIMIT);
    double bytes = run_fact_number(run, usage->tree, FACT_MEMORY_LIMIT_BYTES);

    if (cores < run_fact_number(run, host, FACT_CPUS) || run_fact(run, usage->tree, FACT_CPU_QUOTA))
        note_limit(&out->of[RESOURCE_CPUS], cores, usage->cpu_ns / fmax(usage->wall_ns, 1));
    if (!(bytes >= run_fact_number(run, host, FACT_MEMORY_BYTES)))
        note_limit(&out->of[RESOURCE_MEMORY], bytes, usage->peak_bytes);
    note_limit(&out->of[RESOURCE_TIME], run_fact_number(run, usage->tree, FACT_TIME_LIMIT_NS),
               usage->wall_ns);
}

static enum shortfall early_end(const struct summary *summary, const struct usage *usage)
{
    const struct outcome *outcome = usage->outcome;
    const struct run *run = summary->run;

    ARRAY_EACH(finding, &summary->findings) {
        if (finding->kind != FINDING_KILLED)
            continue;
        const struct task *task = &run->tasks.items[finding_task(finding)];
        if ((task->flags & TASK_OOM_KILLED) &&
            run_enclosing_track(run, task->track, TRACK_TREE) == usage->tree)
            return SHORTFALL_OUT_OF_MEMORY;
    }
    if (outcome->signal > 0 || outcome->exit_code == TIMEOUT_STATUS ||
        (outcome->exit_code > SIGNAL_STATUS && outcome->exit_code < SIGNAL_STATUS + 32))
        return SHORTFALL_KILLED;
    if (outcome->exit_code > 0 || (outcome == &run->outcome && summary->failure != NO_ID))
        return SHORTFALL_FAILED;
    return (outcome->flags & OUTCOME_INCOMPLETE) || run_is_cropped(run) ? SHORTFALL_PARTIAL
                                                                        : SHORTFALL_NONE;
}

static void fall_short(struct request *request, enum shortfall reason)
{
    if (known(request->amount))
        request->shortfall = MAX(request->shortfall, reason);
}

static void note_shortfalls(const struct summary *summary, const struct usage *usage,
                            struct sizing *out)
{
    struct request *memory = &out->of[RESOURCE_MEMORY];
    enum shortfall end = early_end(summary, usage);

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        fall_short(&out->of[resource], end);
    ARRAY_EACH(finding, &summary->findings)
        if (finding->kind == FINDING_THROTTLED && !finding->throttled.gpu &&
            finding->throttled.tree == usage->tree)
            fall_short(&out->of[RESOURCE_CPUS], SHORTFALL_THROTTLED);
    if (usage->peak_is_estimated && isnan(usage->peak_max_bytes))
        fall_short(memory, SHORTFALL_PEAK_UNBOUNDED);
    if (memory->used_pct >= 100 * NEAR_LIMIT)
        fall_short(memory, SHORTFALL_AT_MEMORY_LIMIT);
    /* The limit was too little, whatever the last sample saw. */
    if (end == SHORTFALL_OUT_OF_MEMORY && !isnan(memory->limit))
        memory->amount = MAX(memory->amount, memory_with_margin(memory->limit));
}

/* A card's figure includes other people's processes, and a tree's adds up all of its cards. */
static int size_gpu_memory(const struct summary *summary, const struct usage *usage,
                           struct sizing *out)
{
    const struct run *run = summary->run;
    bool is_recording = run_fact(run, NO_ID, FACT_CAPTURE) != NULL;
    double card_bytes = NAN;
    struct curve own = {0};
    int rc =
        curve_outline(run, run_series(run, usage->tree, METRIC_GPU_MEMORY), OUTLINE_POINTS, &own);

    ARRAY_EACH(gpu, &summary->gpus) {
        if (gpu->is_instance || (is_recording && !gpu->is_in_use))
            continue;
        card_bytes = fmax(card_bytes, known_to_double(gpu->peak_memory_bytes));
        out->gpu_count += is_recording;
        out->gpus_are_nvidia |=
            gpu->name && (strstr(gpu->name, "NVIDIA") || strstr(gpu->name, "Tesla"));
    }
    double own_bytes = curve_whole_stats(&own).max;
    double bytes = fmax(fmin(card_bytes, own_bytes > 0 ? own_bytes : NAN),
                        known_to_double(summary->allocator.reserved_bytes));
    if (bytes > 0)
        out->of[RESOURCE_GPU_MEMORY].amount = memory_with_margin(bytes);
    curve_free(&own);
    return rc;
}

/* A trace, a boot and a whole machine are no job that a scheduler could be asked to run. */
static bool is_job(const struct summary *summary)
{
    if (summary->totals.task_count == 0)
        return false;
    if (run_fact(summary->run, NO_ID, FACT_CAPTURE))
        return !run_fact(summary->run, NO_ID, FACT_WHOLE_SYSTEM);
    return summary->totals.main_kind == TASK_BUILD_STEP;
}

static int add_usage(const struct summary *summary, const struct usage *usage, struct sizing *out)
{
    struct sizing own = sizing_blank();

    own.run_count = 1;
    if (is_job(summary) && usage->wall_ns >= 0) {
        size_cpus_and_time(usage, &own);
        if (usage->peak_bytes >= 0)
            own.of[RESOURCE_MEMORY].amount =
                memory_with_margin(fmax(usage->peak_bytes, usage->peak_max_bytes));
        note_limits(summary->run, usage, &own);
    }
    int rc = size_gpu_memory(summary, usage, &own);
    note_shortfalls(summary, usage, &own);
    sizing_widen(out, &own);
    return rc;
}

static int add_rank(const struct summary *summary, const struct rank_totals *rank,
                    struct sizing *out)
{
    const struct run *run = summary->run;
    const struct outcome *outcome = &rank->outcome;
    struct curve cores = {0};
    struct usage usage = {outcome,
                          outcome->track,
                          &cores,
                          .wall_ns = known_to_double(rank_wall_ns(rank)),
                          .cpu_ns = known_to_double(outcome->cpu_ns),
                          .own_cores = run_fact_number(run, outcome->track, FACT_CPU_LIMIT),
                          .peak_bytes = known_to_double(outcome->peak_memory_bytes),
                          .peak_max_bytes = known_to_double(outcome->peak_memory_max_bytes),
                          .peak_is_estimated = outcome->flags & OUTCOME_PEAK_ESTIMATED};
    int rc = curve_outline(run, run_series(run, outcome->track, METRIC_CPU_TIME), OUTLINE_POINTS,
                           &cores);

    rc = rc < 0 ? rc : add_usage(summary, &usage, out);
    curve_free(&cores);
    return rc;
}

int sizing_compute(const struct summary *summary, struct sizing *out)
{
    const struct totals *totals = &summary->totals;
    struct usage whole = {&summary->run->outcome,
                          run_find_track(summary->run, TRACK_TREE, 0),
                          &summary->timeline.cores,
                          &summary->scaling,
                          .wall_ns = known_to_double(totals->duration_ns),
                          .cpu_ns = known_to_double(totals->cpu_ns),
                          .cpu_wait_ns = (double)summary->path.by_cause_ns[CAUSE_CPU_WAIT],
                          .own_cores = scaling_own_cores(&summary->timeline),
                          .peak_bytes = known_to_double(totals->peak_memory_bytes),
                          .peak_max_bytes = known_to_double(totals->peak_memory_max_bytes),
                          .peak_is_estimated = totals->peak_is_estimated};

    *out = sizing_blank();
    if (summary->ranks.count < 2)
        return add_usage(summary, &whole, out);
    ARRAY_EACH(rank, &summary->ranks) {
        if (add_rank(summary, rank, out) < 0)
            return -ENOMEM;
        if (known(rank->rank) && rank->rank < INT64_MAX)
            out->rank_count = MAX(out->rank_count, rank->rank + 1);
    }
    return 0;
}

#include <string.h>

#include "analyze/compare/parts.h"

#define NOTABLE_PERCENT 5

static const struct measure_info measures[MEASURE_COUNT] = {
    [MEASURE_WALL] = {"wall", "Wall time", UNIT_NANOSECONDS, 1e7},
    [MEASURE_CPU] = {"cpu", "CPU time", UNIT_NANOSECONDS, 1e7},
    [MEASURE_MEMORY] = {"memory", "Peak memory", UNIT_BYTES, 0x1p22},
    [MEASURE_READ] = {"read", "Read", UNIT_BYTES, 0x1p20},
    [MEASURE_WRITE] = {"write", "Written", UNIT_BYTES, 0x1p20},
    [MEASURE_TASKS] = {"tasks", "Tasks", UNIT_COUNT, 1},
    [MEASURE_GPU_UTILIZATION] = {"gpu-util", "GPU utilization", UNIT_PERCENT, 1},
    [MEASURE_GPU_MEMORY] = {"gpu-memory", "GPU memory", UNIT_BYTES, 0x1p22},
    [MEASURE_ENERGY] = {"energy", "GPU energy", UNIT_JOULES, 1},
    [MEASURE_SAMPLES] = {"samples", "Profile samples", UNIT_COUNT, 1},
    [MEASURE_PROFILE_BYTES] = {"profile-bytes", "Profiled memory", UNIT_BYTES, 1},
};

const struct measure_info *measure_info(enum measure measure)
{
    return &measures[measure];
}

bool measure_find(const char *name, size_t length, enum measure *measure)
{
    for (enum measure each = 0; each < MEASURE_COUNT; each++) {
        if (strlen(measures[each].name) == length &&
            strncmp(measures[each].name, name, length) == 0) {
            *measure = each;
            return true;
        }
    }
    return false;
}

double contributor_size(const struct contributor *cause)
{
    const struct estimate *sides = cause->change.sides;
    double amount = change_amount(&cause->change);

    return isnan(amount) ? fmax(sides[SIDE_BASE].centre, sides[SIDE_NEW].centre) : fabs(amount);
}

const char *contributor_kind_name(enum contributor_kind kind)
{
    static const char *const names[CONTRIBUTOR_KIND_COUNT] = {
        "program",  "task",   "recipe", "category", "phase",
        "function", "kernel", "gpu",    "cause",    "line"};

    return names[kind];
}

const char *contributor_status_name(enum contributor_status status)
{
    static const char *const names[] = {"grew", "shrank", "appeared", "went", "unknown"};

    return names[status];
}

double change_p_value(const struct change *change)
{
    bool grew = change_amount(change) >= 0;

    return estimate_p_value(change->sides[grew ? SIDE_BASE : SIDE_NEW],
                            change->sides[grew ? SIDE_NEW : SIDE_BASE], 0);
}

bool change_is_notable(const struct change *change, enum measure measure)
{
    return fabs(change_amount(change)) >= measures[measure].trifle &&
           fabs(change_percent(change)) >= NOTABLE_PERCENT &&
           !(change_p_value(change) >= NOISE_SIGNIFICANCE);
}

struct amounts amounts_unknown(void)
{
    struct amounts amounts;

    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        amounts.of[measure] = NAN;
    return amounts;
}

const char *comparison_keep(struct comparison *comparison, struct buffer *text)
{
    const char *copy = pool_add_text(&comparison->texts, buffer_text(text));

    comparison->failed |= !copy || text->failed;
    buffer_clear(text);
    return copy ? copy : "";
}

void comparison_warn(struct comparison *comparison, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;

    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    const char *sentence = comparison_keep(comparison, &text);
    buffer_free(&text);
    ARRAY_EACH(earlier, &comparison->warnings)
        if (*earlier == sentence)
            return;
    comparison->failed |= !ARRAY_PUSH(&comparison->warnings, sentence);
}

struct comparison *comparison_new(void)
{
    struct comparison *comparison = calloc(1, sizeof(*comparison));

    if (!comparison)
        return NULL;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        comparison->side_names[side] = side_name(side);
    comparison->costs = costs_new();
    comparison->conditions = conditions_new();
    if (comparison->costs && comparison->conditions)
        return comparison;
    comparison_free(comparison);
    return NULL;
}

static void accumulate(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

/* A trace has no readings of utilization, but says for how long kernels ran. */
static double utilization(const struct summary *summary, const struct gpu_totals *gpu)
{
    if (!isnan(gpu->mean_utilization_pct) || summary->totals.duration_ns <= 0)
        return gpu->mean_utilization_pct;
    return 100 * known_to_double(gpu->busy_ns) / (double)summary->totals.duration_ns;
}

static void add_gpus(struct comparison *comparison, const struct summary *summary,
                     struct amounts *totals)
{
    struct buffer name = {0};
    size_t utilized = 0, number = 0;

    ARRAY_EACH(gpu, &summary->gpus) {
        struct amounts own = amounts_unknown();
        bool is_new;

        if (gpu->is_instance)
            continue;
        own.of[MEASURE_GPU_UTILIZATION] = utilization(summary, gpu);
        own.of[MEASURE_GPU_MEMORY] = known_to_double(gpu->peak_memory_bytes);
        own.of[MEASURE_ENERGY] = gpu->energy_j;
        utilized += !isnan(own.of[MEASURE_GPU_UTILIZATION]);
        for (enum measure measure = MEASURE_GPU_UTILIZATION; measure <= MEASURE_ENERGY; measure++)
            accumulate(&totals->of[measure], own.of[measure]);
        if (summary->gpus.count < 2)
            continue;

        /* Host names change from job to job, so the GPUs of a cluster are counted through. */
        bool by_index = summary->hosts.count < 2 && known(gpu->index);
        buffer_printf(&name, "GPU %zu", by_index ? (size_t)gpu->index : number++);
        const char *kept = comparison_keep(comparison, &name);
        uint32_t item = costs_item(comparison, CONTRIBUTOR_GPU, kept, strlen(kept), &is_new);
        costs_describe(comparison, item, kept, NULL, NO_ID);
        costs_add(comparison, item, &own);
    }
    totals->of[MEASURE_GPU_UTILIZATION] /= (double)MAX(utilized, 1);
    buffer_free(&name);
}

static void add_path_causes(struct comparison *comparison, const struct path *path)
{
    /* A build log's path is unknown throughout, which would only repeat the total. */
    if (path->by_cause_ns[CAUSE_UNKNOWN] == run_duration_ns(path->run))
        return;
    for (enum cause cause = 0; path->segments.count > 0 && cause < CAUSE_COUNT; cause++) {
        const char *name = cause_name(cause);
        struct amounts own = amounts_unknown();
        bool is_new;

        own.of[MEASURE_WALL] = (double)path->by_cause_ns[cause];
        uint32_t item = costs_item(comparison, CONTRIBUTOR_CAUSE, name, strlen(name), &is_new);
        costs_describe(comparison, item, name, NULL, NO_ID);
        costs_add(comparison, item, &own);
    }
}

enum {
    MAX_RUN_WARNINGS = 5
};

/* Repeats tend to have the same warnings, so each is passed on once a side. */
static void pass_on_warnings(struct comparison *comparison, enum side side, const char *name,
                             const struct summary *summary)
{
    const struct run *run = summary->run;

    if (summary->totals.unfinished_count > 0)
        comparison_warn(comparison,
                        "%s has unfinished tasks, whose figures are partial or unknown.",
                        side_name(side));
    if (run->outcome.flags & OUTCOME_INCOMPLETE)
        comparison_warn(comparison,
                        "%s is incomplete: the figures of %s cover only part of its run.",
                        side_name(side), name);
    if (run->gaps.count > 0)
        comparison_warn(comparison, "%s has a gap in its data: %s.", side_name(side),
                        run->gaps.items[0].reason);
    for (size_t i = 0; i < MIN(run->warnings.count, MAX_RUN_WARNINGS); i++)
        comparison_warn(comparison, "%s: %s", side_name(side), run->warnings.items[i]);
}

int comparison_add_summary(struct comparison *comparison, enum side side, const char *name,
                           const struct summary *summary, struct error *err)
{
    struct amounts amounts = amounts_unknown();
    const struct totals *totals = &summary->totals;

    amounts.of[MEASURE_WALL] = known_to_double(totals->duration_ns);
    amounts.of[MEASURE_CPU] = known_to_double(totals->cpu_ns);
    amounts.of[MEASURE_MEMORY] = known_to_double(totals->peak_memory_bytes);
    amounts.of[MEASURE_READ] = known_to_double(totals->read_bytes);
    amounts.of[MEASURE_WRITE] = known_to_double(totals->write_bytes);
    amounts.of[MEASURE_TASKS] = totals->task_count > 0 ? (double)totals->task_count : NAN;
    costs_begin_run(comparison, side);
    add_gpus(comparison, summary, &amounts);
    add_path_causes(comparison, &summary->path);
    comparison->failed |= !wall_side_add(&comparison->walls[side], summary);
    causes_collect(comparison, summary, &amounts);
    costs_add_python_lines(comparison, summary);
    conditions_collect(comparison, side, summary);
    pass_on_warnings(comparison, side, name, summary);

    comparison->run_counts[side]++;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        comparison->failed |= !ARRAY_PUSH(&comparison->values[measure][side], amounts.of[measure]);
    return comparison->failed ? error_no_memory(err) : 0;
}

int comparison_add(struct comparison *comparison, enum side side, const char *name,
                   const struct run *run, struct error *err)
{
    struct summary *summary;
    int rc = summary_build(run, &summary, err);

    if (rc < 0)
        return rc;
    rc = comparison_add_summary(comparison, side, name, summary, err);
    summary_free(summary);
    return rc;
}

int comparison_finish(struct comparison *comparison, size_t top, struct error *err)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        size_t count = comparison->run_counts[side];
        double *sorted = calloc(count + 1, sizeof(*sorted));

        if (!sorted)
            return error_no_memory(err);
        for (enum measure measure = 0; measure < MEASURE_COUNT && count > 0; measure++) {
            memcpy(sorted, comparison->values[measure][side].items, count * sizeof(*sorted));
            comparison->totals[measure].sides[side] = estimate_of(sorted, count);
        }
        free(sorted);
        if (count == 0)
            return error_set(err, -EINVAL, "%s has no runs", side_name(side));
    }
    conditions_warn(comparison);
    comparison->failed |= !wall_change_explain(comparison->walls, &comparison->wall);
    costs_find_causes(comparison, top);
    return comparison->failed ? error_no_memory(err) : 0;
}

void comparison_free(struct comparison *comparison)
{
    if (!comparison)
        return;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        for (enum side side = 0; side < SIDE_COUNT; side++)
            ARRAY_FREE(&comparison->values[measure][side]);
        for (enum contributor_kind kind = 0; kind < CONTRIBUTOR_KIND_COUNT; kind++)
            ARRAY_FREE(&comparison->causes[measure][kind]);
    }
    ARRAY_FREE(&comparison->warnings);
    ARRAY_FREE(&comparison->other_settings);
    wall_side_free(&comparison->walls[SIDE_BASE]);
    wall_side_free(&comparison->walls[SIDE_NEW]);
    wall_change_free(&comparison->wall);
    pool_free(&comparison->texts);
    costs_free(comparison->costs);
    conditions_free(comparison->conditions);
    free(comparison);
}

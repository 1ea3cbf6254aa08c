#include "analyze/trend/machines.h"

#include "analyze/summary/summary.h"

enum {
    FEW_HOSTS = 3,
    LEAST_RUNS_ON_HOST = 8, /* in a row, on average, for more hosts than that to be told apart */
    LEAST_TURNS = 4,        /* from one machine to another, for them to be a pool */
};

static const char *comma(const struct buffer *out)
{
    return out->size > 0 ? ", " : "";
}

void machine_describe(struct buffer *out, const struct summary *summary)
{
    const struct run *run = summary->run;
    const char *model = run_fact(run, run_find_track(run, TRACK_HOST, 0), FACT_CPU_MODEL);
    double cpus = known_to_double(summary->host.cpus), usable = summary->timeline.core_limit;

    buffer_puts(out, model ? model : "");
    if (cpus > 0)
        buffer_printf(out, "%s%.0f CPU%s", comma(out), cpus, cpus == 1 ? "" : "s");
    if (usable < cpus)
        buffer_printf(out, " (%g usable)", usable);
    /* Rounding hides the few pages by which one boot's memory differs from the next. */
    if (summary->host.memory_bytes > 0)
        buffer_printf(out, "%s%.0f GiB", comma(out), (double)summary->host.memory_bytes / GIB);
    if (summary->gpus.count > 0 && summary->gpus.items[0].name)
        buffer_printf(out, "%s%zu × %s", comma(out), summary->gpus.count,
                      summary->gpus.items[0].name);
}

/* Hosted runners and containers have a new name each time, which says nothing about them. */
static int hosts_are_lasting(const struct trend *trend, bool *out)
{
    struct map hosts = {0};
    size_t moves = 0;
    bool ok = true;

    ARRAY_EACH(run, &trend->runs) {
        ok = ok && map_put(&hosts, map_pointer_key(run->host), 0);
        moves += run > trend->runs.items && run->host != run[-1].host;
    }
    *out = hosts.count <= FEW_HOSTS || moves * LEAST_RUNS_ON_HOST <= trend->runs.count;
    map_free(&hosts);
    return ok ? 0 : -ENOMEM;
}

static int number_machines(struct trend *trend)
{
    struct map numbers = {0};
    bool by_name;
    int rc = hosts_are_lasting(trend, &by_name);

    ARRAY_EACH(run, &trend->runs) {
        uint64_t key = hash_number(map_pointer_key(run->hardware)) ^
                       map_pointer_key(by_name ? run->host : NULL);
        const uint64_t *number = map_ensure(&numbers, key, numbers.count);

        rc = number ? rc : -ENOMEM;
        run->pool = run->machine = number ? (uint32_t)*number : 0;
        run->is_new_machine = run > trend->runs.items && run->machine != run[-1].machine;
    }
    map_free(&numbers);
    return rc;
}

/* Joins two pools that took turns often enough. Returns 1 if it did, 0, or -ENOMEM. */
static int join_pools(struct trend *trend)
{
    struct map turns = {0};
    uint32_t low = 0, high = 0;
    int rc = 0;

    for (size_t i = 1; rc == 0 && i < trend->runs.count; i++) {
        low = MIN(trend->runs.items[i - 1].pool, trend->runs.items[i].pool);
        high = MAX(trend->runs.items[i - 1].pool, trend->runs.items[i].pool);
        if (low == high)
            continue;
        uint64_t *count = map_ensure(&turns, map_pair_key(low, high), 0);
        rc = count ? ++*count == LEAST_TURNS : -ENOMEM;
    }
    ARRAY_EACH(run, &trend->runs)
        if (rc == 1 && run->pool == high)
            run->pool = low;
    map_free(&turns);
    return rc;
}

int machines_group(struct trend *trend)
{
    int rc = number_machines(trend);

    if (rc < 0)
        return rc;
    while ((rc = join_pools(trend)) == 1)
        continue;
    return rc;
}

struct pool_series {
    const struct trend_run *runs;
    const size_t *indices;
    double *values;
    size_t count;
    double *scratch;
};

static uint32_t machine_at(const struct pool_series *series, size_t i)
{
    return series->runs[series->indices[i]].machine;
}

/* By the median ratio to the nearest earlier run of `usual`, so that a real step does not count. */
static void scale_machine(const struct pool_series *series, uint32_t machine, uint32_t usual)
{
    size_t nearest = 0, ratio_count = 0;

    while (machine_at(series, nearest) != usual)
        nearest++;
    for (size_t i = 0; i < series->count; i++) {
        if (machine_at(series, i) == usual)
            nearest = i;
        else if (machine_at(series, i) == machine && series->values[i] > 0 &&
                 series->values[nearest] > 0)
            series->scratch[ratio_count++] = series->values[nearest] / series->values[i];
    }
    double factor = ratio_count > 0 ? median_of(series->scratch, ratio_count) : 1;
    for (size_t i = 0; i < series->count; i++)
        if (machine_at(series, i) == machine)
            series->values[i] *= factor;
}

int machines_even_out(const struct trend *trend, const size_t *indices, double *values,
                      size_t count)
{
    struct pool_series series = {trend->runs.items, indices, values, count,
                                 calloc(count + 1, sizeof(double))};
    size_t *run_counts = calloc(trend->runs.count + 1, sizeof(*run_counts));
    int rc = series.scratch && run_counts ? 0 : -ENOMEM;
    uint32_t usual = 0;

    for (size_t i = 0; rc == 0 && i < count; i++)
        if (++run_counts[machine_at(&series, i)] > run_counts[usual])
            usual = machine_at(&series, i);
    for (uint32_t machine = 0; rc == 0 && machine < trend->runs.count; machine++)
        if (machine != usual && run_counts[machine] > 0)
            scale_machine(&series, machine, usual);
    free(series.scratch);
    free(run_counts);
    return rc;
}

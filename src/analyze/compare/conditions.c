/* Warns of what, other than the work, may explain a change. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analyze/compare/parts.h"
#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"

#define MACHINES "machines"
#define SETTINGS "settings"
#define OUTCOMES "outcomes"

enum {
    MAX_VALUES = 4 /* kept of one trait on one side */
};

struct trait {
    const char *group, *title;
    const char *absent; /* what a recording that does not mention it means; NULL if nothing */
    struct trait_side {
        const char *values[MAX_VALUES];
        size_t value_count;
        size_t runs, last_run; /* how many have it, and the number of the latest, from 1 */
    } sides[SIDE_COUNT];
};

struct traits {
    ARRAY(struct trait) items;
    size_t recordings[SIDE_COUNT];
};

static const struct fact_trait {
    const char *key, *group, *title, *absent;
} fact_traits[] = {
    {FACT_CPU_MODEL, MACHINES, "the CPU"},
    {FACT_CPUS, MACHINES, "the number of CPUs"},
    {FACT_MEMORY_BYTES, MACHINES, "memory"},
    {FACT_KERNEL, MACHINES, "the kernel"},
    {FACT_OS, MACHINES, "the system"},
    {FACT_CPU_GOVERNOR, MACHINES, "the CPU governor"},
    {FACT_GPU_DRIVER, MACHINES, "the GPU driver"},
    {FACT_GPU_POWER_LIMIT_W, SETTINGS, "the GPU power limit in watts"},
    {FACT_CPU_LIMIT, SETTINGS, "the number of usable cores"},
    {FACT_MEMORY_LIMIT_BYTES, SETTINGS, "the memory limit", "none"},
    {FACT_FORMAT, SETTINGS, "the format"},
    {FACT_CAPTURE, SETTINGS, "the capture method"},
    {FACT_PROFILER, SETTINGS, "the profiler", "none"},
    {FACT_RANK_COUNT, SETTINGS, "the number of ranks"},
};

struct traits *traits_new(void)
{
    return calloc(1, sizeof(struct traits));
}

void traits_free(struct traits *traits)
{
    if (traits)
        ARRAY_FREE(&traits->items);
    free(traits);
}

static bool has_value(const struct trait_side *side, const char *value)
{
    for (size_t i = 0; i < side->value_count; i++)
        if (strcmp(side->values[i], value) == 0)
            return true;
    return false;
}

static void add_value(struct trait_side *side, const char *value)
{
    if (!has_value(side, value) && side->value_count < MAX_VALUES)
        side->values[side->value_count++] = value;
}

static void note(struct comparison *comparison, enum side side, struct fact_trait about,
                 const char *value)
{
    struct trait wanted = {about.group, pool_add_text(&comparison->texts, about.title),
                           about.absent};
    struct traits *traits = comparison->traits;
    size_t index = 0, run = comparison->run_counts[side] + 1;

    value = pool_add_text(&comparison->texts, value);
    while (index < traits->items.count && traits->items.items[index].title != wanted.title)
        index++;
    if (!value || !wanted.title ||
        (index == traits->items.count && !ARRAY_PUSH(&traits->items, wanted))) {
        comparison->failed = true;
        return;
    }
    struct trait_side *seen = &traits->items.items[index].sides[side];
    add_value(seen, value);
    seen->runs += seen->last_run != run;
    seen->last_run = run;
}

static void note_fact(struct comparison *comparison, enum side side, const struct run *run,
                      const struct fact *fact)
{
    double bytes;

    if (text_starts_with(fact->key, FACT_SETTING_PREFIX))
        note(comparison, side,
             (struct fact_trait){NULL, SETTINGS, fact->key + strlen(FACT_SETTING_PREFIX), "unset"},
             fact->value);
    for (size_t i = 0; i < COUNT_OF(fact_traits); i++) {
        struct fact_trait about = fact_traits[i];

        if (strcmp(fact->key, about.key) != 0)
            continue;
        if (strcmp(about.key, FACT_MEMORY_BYTES) == 0 &&
            run_enclosing_track(run, fact->track, TRACK_GPU) != NO_ID)
            about.title = "the GPU's memory";
        /* Rounding also hides the few pages by which one boot's memory differs from the next. */
        if (text_ends_with(fact->key, "_bytes") && parse_double(fact->value, &bytes))
            note(comparison, side, about, units_bytes(bytes).text);
        else
            note(comparison, side, about, fact->value);
    }
}

static void note_outcome(struct comparison *comparison, enum side side,
                         const struct summary *summary)
{
    const struct outcome *outcome = &summary->run->outcome;
    char text[48] = "";

    if (outcome->signal > 0)
        snprintf(text, sizeof(text), "signal %" PRId64, outcome->signal);
    else if (known(outcome->exit_code))
        snprintf(text, sizeof(text), "%" PRId64, outcome->exit_code);
    if (*text)
        note(comparison, side, (struct fact_trait){NULL, OUTCOMES, "the exit status"}, text);
    if (summary->totals.task_count > 0 && !*text)
        note(comparison, side, (struct fact_trait){NULL, OUTCOMES, "the number of failed tasks"},
             units_count(summary->totals.failed_count).text);
}

void traits_collect(struct comparison *comparison, enum side side, const struct summary *summary)
{
    const struct run *run = summary->run;

    comparison->traits->recordings[side] += run_fact(run, NO_ID, FACT_VERSION) != NULL;
    ARRAY_EACH(host, &summary->hosts)
        if (**host)
            note(comparison, side, (struct fact_trait){NULL, MACHINES, "the host"}, *host);
    ARRAY_EACH(gpu, &summary->gpus)
        if (gpu->name)
            note(comparison, side, (struct fact_trait){NULL, MACHINES, "the GPU"}, gpu->name);
    ARRAY_EACH(fact, &run->facts)
        note_fact(comparison, side, run, fact);
    note_outcome(comparison, side, summary);
}

static bool differ(const struct trait_side *base, const struct trait_side *new)
{
    if (base->value_count == 0 || new->value_count == 0)
        return false;
    for (size_t i = 0; i < base->value_count; i++)
        if (!has_value(new, base->values[i]))
            return true;
    return base->value_count != new->value_count;
}

static void warn_of_trait(struct comparison *comparison, struct trait *trait)
{
    struct buffer text = {0};

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct trait_side *seen = &trait->sides[side];

        if (trait->absent && seen->runs < comparison->traits->recordings[side])
            add_value(seen, trait->absent);
        for (size_t i = 0; i < seen->value_count; i++)
            buffer_printf(&text, "%s%s", i ? " or " : "", seen->values[i]);
        buffer_printf(&text, " in %s%s", side_name(side), side == SIDE_BASE ? " and " : "");
    }
    if (differ(&trait->sides[SIDE_BASE], &trait->sides[SIDE_NEW]))
        comparison_warn(comparison, "The %s differ: %s is %s.", trait->group, trait->title,
                        buffer_text(&text));
    buffer_free(&text);
}

void traits_warn(struct comparison *comparison)
{
    ARRAY_EACH(trait, &comparison->traits->items)
        warn_of_trait(comparison, trait);
}

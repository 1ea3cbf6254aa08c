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
#define HOST "the host"

enum {
    MAX_VALUES = 4 /* kept of one condition on one side */
};

struct condition {
    const char *group, *title;
    const char *absent; /* what a recording that does not mention it means; NULL if nothing */
    struct condition_side {
        const char *values[MAX_VALUES];
        size_t value_count;
        size_t runs, last_run; /* how many have it, and the number of the latest, from 1 */
    } sides[SIDE_COUNT];
};

struct conditions {
    ARRAY(struct condition) items;
    size_t recordings[SIDE_COUNT];
};

static const struct condition_fact {
    const char *key, *group, *title, *absent;
} condition_facts[] = {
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

struct conditions *conditions_new(void)
{
    return calloc(1, sizeof(struct conditions));
}

void conditions_free(struct conditions *conditions)
{
    if (conditions)
        ARRAY_FREE(&conditions->items);
    free(conditions);
}

static bool has_value(const struct condition_side *side, const char *value)
{
    for (size_t i = 0; i < side->value_count; i++)
        if (strcmp(side->values[i], value) == 0)
            return true;
    return false;
}

static void add_value(struct condition_side *side, const char *value)
{
    if (!has_value(side, value) && side->value_count < MAX_VALUES)
        side->values[side->value_count++] = value;
}

static void note(struct comparison *comparison, enum side side, struct condition_fact about,
                 const char *value)
{
    struct condition wanted = {about.group, pool_add_text(&comparison->texts, about.title),
                               about.absent};
    struct conditions *conditions = comparison->conditions;
    size_t index = 0, run = comparison->run_counts[side] + 1;

    value = pool_add_text(&comparison->texts, value);
    while (index < conditions->items.count && conditions->items.items[index].title != wanted.title)
        index++;
    if (!value || !wanted.title ||
        (index == conditions->items.count && !ARRAY_PUSH(&conditions->items, wanted))) {
        comparison->failed = true;
        return;
    }
    struct condition_side *seen = &conditions->items.items[index].sides[side];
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
             (struct condition_fact){NULL, SETTINGS, fact->key + strlen(FACT_SETTING_PREFIX),
                                     "unset"},
             fact->value);
    for (size_t i = 0; i < COUNT_OF(condition_facts); i++) {
        struct condition_fact about = condition_facts[i];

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
        note(comparison, side, (struct condition_fact){NULL, OUTCOMES, "the exit status"}, text);
    if (summary->totals.task_count > 0 && !*text)
        note(comparison, side,
             (struct condition_fact){NULL, OUTCOMES, "the number of failed tasks"},
             units_count(summary->totals.failed_count).text);
}

void conditions_collect(struct comparison *comparison, enum side side,
                        const struct summary *summary)
{
    const struct run *run = summary->run;

    comparison->conditions->recordings[side] += run_fact(run, NO_ID, FACT_VERSION) != NULL;
    ARRAY_EACH(host, &summary->hosts)
        if (**host)
            note(comparison, side, (struct condition_fact){NULL, MACHINES, HOST}, *host);
    ARRAY_EACH(gpu, &summary->gpus)
        if (gpu->name)
            note(comparison, side, (struct condition_fact){NULL, MACHINES, "the GPU"}, gpu->name);
    ARRAY_EACH(fact, &run->facts)
        note_fact(comparison, side, run, fact);
    if (run->events.count > 0)
        note(comparison, side, (struct condition_fact){NULL, SETTINGS, "the profile's event"},
             run->events.items[0].name);
    note_outcome(comparison, side, summary);
}

static bool differ(const struct condition_side *base, const struct condition_side *new)
{
    if (base->value_count == 0 || new->value_count == 0)
        return false;
    for (size_t i = 0; i < base->value_count; i++)
        if (!has_value(new, base->values[i]))
            return true;
    return base->value_count != new->value_count;
}

static void warn_of_condition(struct comparison *comparison, struct condition *condition)
{
    struct buffer text = {0};

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct condition_side *seen = &condition->sides[side];

        if (condition->absent && seen->runs < comparison->conditions->recordings[side])
            add_value(seen, condition->absent);
        for (size_t i = 0; i < seen->value_count; i++)
            buffer_printf(&text, "%s%s", i ? " or " : "", seen->values[i]);
        buffer_printf(&text, " in %s%s", comparison->side_names[side],
                      side == SIDE_BASE ? " and " : "");
    }
    size_t count = comparison->warnings.count;
    if (differ(&condition->sides[SIDE_BASE], &condition->sides[SIDE_NEW]))
        comparison_warn(comparison, "The %s differ: %s is %s.", condition->group, condition->title,
                        buffer_text(&text));
    if (comparison->warnings.count > count && strcmp(condition->title, HOST) != 0)
        comparison->failed |=
            !ARRAY_PUSH(&comparison->other_settings, comparison->warnings.items[count]);
    buffer_free(&text);
}

void conditions_warn(struct comparison *comparison)
{
    ARRAY_EACH(condition, &comparison->conditions->items)
        warn_of_condition(comparison, condition);
}

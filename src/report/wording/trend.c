#include "report/wording/trend.h"

#include <stdio.h>

#include "base/text.h"
#include "report/wording/measure.h"
#include "report/wording/wall_change.h"

#define LEAST_NAMED_SHARE 0.25 /* of the change between the runs that were compared */
#define MOST_OF_IT 0.6

enum {
    NAME_WIDTH = 80,
    MOST_CONDITIONS = 3,
};

struct quantity trend_date(const struct trend_run *run)
{
    struct quantity result = {""};
    time_t seconds = known_or(run->wall_clock_ns, 0) / NS_PER_S;
    struct tm parts;

    if (known(run->wall_clock_ns) && gmtime_r(&seconds, &parts))
        strftime(result.text, sizeof(result.text), "%Y-%m-%d %H:%M", &parts);
    return result;
}

struct quantity trend_commit(const struct trend_run *run)
{
    struct quantity result;

    snprintf(result.text, sizeof(result.text), "%.10s", run->commit ? run->commit : "");
    return result;
}

bool trend_shows(const struct trend *trend, enum measure measure)
{
    ARRAY_EACH(run, &trend->runs)
        if (run->figures[measure] > 0)
            return true;
    return false;
}

static void say_name(struct buffer *text, const char *name)
{
    buffer_putc(text, '`');
    text_append_fitted(text, name, NAME_WIDTH);
    buffer_putc(text, '`');
}

void say_trend_title(struct buffer *text, const struct trend *trend)
{
    const struct trend_run *first = trend->runs.items, *last = first + trend->runs.count - 1;

    buffer_printf(text, "%s run%s", units_count((int64_t)trend->runs.count).text,
                  first == last ? "" : "s");
    if (trend->title) {
        buffer_puts(text, " of ");
        say_name(text, trend->title);
    }
    if (first < last && known(first->wall_clock_ns) && known(last->wall_clock_ns))
        buffer_printf(text, ", from %s to %s UTC", trend_date(first).text, trend_date(last).text);
}

static void say_amounts(struct buffer *text, enum measure measure, const struct change *change)
{
    buffer_printf(text, "from %s to %s",
                  measure_text(measure, change->sides[SIDE_BASE].centre).text,
                  measure_text(measure, change->sides[SIDE_NEW].centre).text);
}

static void say_step(struct buffer *text, const struct trend_change *change)
{
    struct quantity percent = change_percent_text(&change->levels);

    say_amounts(text, change->measure, &change->levels);
    if (*percent.text)
        buffer_printf(text, " (%s)", percent.text);
    buffer_printf(text, " at run %zu", change->index + 1);
}

void say_trend_change(struct buffer *text, const struct trend *trend,
                      const struct trend_change *change)
{
    const struct trend_run *run = &trend->runs.items[change->index];
    const struct trend_run *previous = &trend->runs.items[change->previous];

    buffer_printf(text, "%s %s ", measure_info(change->measure)->title,
                  change_amount(&change->levels) > 0 ? "rose" : "fell");
    say_step(text, change);
    buffer_puts(text, ", ");
    say_name(text, run->input);
    if (run->commit)
        buffer_printf(text, ", commit %s", trend_commit(run).text);
    if (run->commit && previous->commit == run->commit)
        buffer_puts(text, " (as before)");
    else if (run->commit && previous->commit)
        buffer_printf(text, " (after %s)", trend_commit(previous).text);
    buffer_putc(text, '.');
}

/* One that makes up most of the change, or much of it and more than its own size would explain. */
static const struct contributor *main_cause(const struct comparison *comparison,
                                            enum measure measure, enum contributor_kind kind)
{
    const struct change *total = &comparison->totals[measure];

    ARRAY_EACH(cause, &comparison->causes[measure][kind]) {
        double share = change_amount(&cause->change) / change_amount(total);
        double share_before =
            cause->change.sides[SIDE_BASE].centre / total->sides[SIDE_BASE].centre;

        if (share >= MOST_OF_IT || (share >= LEAST_NAMED_SHARE && !(share < 2 * share_before)))
            return cause;
    }
    return NULL;
}

static void say_cause(struct buffer *text, enum measure measure, const char *noun,
                      const struct contributor *cause)
{
    buffer_printf(text, "%s%s ", text->size > 0 ? " " : "", noun);
    say_name(text, cause->name);
    if (cause->versions[SIDE_BASE])
        buffer_printf(text, " (%s → %s)", cause->versions[SIDE_BASE], cause->versions[SIDE_NEW]);
    if (cause->status == CONTRIBUTOR_APPEARED || cause->status == CONTRIBUTOR_WENT) {
        buffer_printf(text, " is %s (%s).", cause->status == CONTRIBUTOR_WENT ? "gone" : "new",
                      change_amount_text(measure, &cause->change).text);
        return;
    }
    buffer_puts(text, " went ");
    say_amounts(text, measure, &cause->change);
    buffer_putc(text, '.');
}

static void say_causes(struct buffer *text, const struct comparison *comparison,
                       enum measure measure)
{
    /* Of the kinds in one group, only the first that explains much is named. */
    static const struct {
        unsigned group;
        enum contributor_kind kind;
        const char *noun;
    } kinds[] = {
        {0, CONTRIBUTOR_TASK, "The task"},         {0, CONTRIBUTOR_PROGRAM, "The program"},
        {0, CONTRIBUTOR_RECIPE, "The recipe"},     {0, CONTRIBUTOR_CATEGORY, "The tasks of kind"},
        {1, CONTRIBUTOR_PHASE, "The phase"},       {2, CONTRIBUTOR_LINE, "The line"},
        {2, CONTRIBUTOR_FUNCTION, "The function"}, {3, CONTRIBUTOR_KERNEL, "The kernel"},
        {3, CONTRIBUTOR_GPU, "The device"},
    };
    bool has_task = main_cause(comparison, measure, CONTRIBUTOR_TASK) != NULL;
    unsigned named = 0;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct contributor *cause = main_cause(comparison, measure, kinds[i].kind);

        if (!cause || (named >> kinds[i].group & 1))
            continue;
        named |= 1u << kinds[i].group;
        say_cause(text, measure, kinds[i].noun, cause);
    }
    if (!has_task && measure <= MEASURE_CPU &&
        comparison->causes[measure][CONTRIBUTOR_TASK].count > 1)
        buffer_printf(text, "%sNo single task stands out.", text->size > 0 ? " " : "");
}

void say_trend_reason(struct buffer *text, const struct trend_change *change,
                      const struct comparison *comparison)
{
    size_t conditions = 0;

    /* The runs nearest to a small step can, by chance, show none. */
    if (change_amount(&comparison->totals[change->measure]) * change_amount(&change->levels) > 0) {
        say_causes(text, comparison, change->measure);
        if (change->measure == MEASURE_WALL)
            say_wall_reasons(text, comparison, text->size > 0 ? " By cause" : "By cause");
    }
    ARRAY_EACH(sentence, &comparison->other_settings)
        if (conditions++ < MOST_CONDITIONS)
            buffer_printf(text, "%s%s", text->size > 0 ? " " : "", *sentence);
}

void say_trend_verdict(struct buffer *text, const struct trend *trend, const struct limit *limit)
{
    const struct trend_change *latest = trend_latest_change(trend, limit->measure);

    buffer_printf(text, "%s: ", limit->text);
    buffer_puts(text, latest ? "the latest change is " : "no change of level was found");
    if (latest)
        say_step(text, latest);
    buffer_putc(text, '.');
}

void say_run_marks(struct buffer *text, const struct trend_run *run)
{
    size_t start = text->size;
    bool has_outlier = false;

    if (run->status != RUN_OK)
        buffer_printf(text, "%s, so left out", run_status_name(run->status));
    if (run->is_new_machine) {
        buffer_printf(text, "%sanother machine", text->size > start ? "; " : "");
        if (run->host)
            buffer_printf(text, ", %s", run->host);
        if (*run->hardware)
            buffer_printf(text, " (%s)", run->hardware);
    }
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (!(run->outliers >> measure & 1))
            continue;
        buffer_puts(text, has_outlier ? ", " : text->size > start ? "; outlier: " : "outlier: ");
        buffer_printf(text, "%s %s", measure_info(measure)->name,
                      measure_text(measure, run->figures[measure]).text);
        has_outlier = true;
    }
}

/* Collects the runs, and puts them in order. */
#include "analyze/trend/trend.h"

#include <string.h>

#include "analyze/summary/summary.h"
#include "analyze/trend/changes.h"
#include "analyze/trend/machines.h"

struct trend *trend_new(void)
{
    struct trend *trend = calloc(1, sizeof(*trend));

    if (trend) {
        trend->sizing = sizing_blank();
        trend->title_ns = UNKNOWN;
    }
    return trend;
}

void trend_free(struct trend *trend)
{
    if (!trend)
        return;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        ARRAY_FREE(&trend->levels[measure]);
    ARRAY_FREE(&trend->runs);
    ARRAY_FREE(&trend->changes);
    ARRAY_FREE(&trend->warnings);
    pool_free(&trend->texts);
    free(trend);
}

const char *run_status_name(enum run_status status)
{
    static const char *const names[] = {"ok", "failed", "killed", "incomplete"};

    return names[status];
}

const char *trend_keep(struct trend *trend, const char *text)
{
    const char *copy = text ? pool_add_text(&trend->texts, text) : NULL;

    trend->failed |= text && !copy;
    return text && !copy ? "" : copy;
}

void trend_warn(struct trend *trend, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;

    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    const char *sentence = trend_keep(trend, buffer_text(&text));
    trend->failed |= text.failed || !ARRAY_PUSH(&trend->warnings, sentence);
    buffer_free(&text);
}

static enum run_status status_of(const struct summary *summary)
{
    const struct outcome *outcome = &summary->run->outcome;

    if (outcome->signal > 0)
        return RUN_KILLED;
    if (outcome->exit_code > 0 || summary->failure != NO_ID)
        return RUN_FAILED;
    return outcome->flags & OUTCOME_INCOMPLETE ? RUN_INCOMPLETE : RUN_OK;
}

/* By way of a comparison, so that each figure is the one that `compare` shows. */
static int take_figures(struct trend_run *run, const struct summary *summary, struct error *err)
{
    struct comparison *comparison = comparison_new();
    int rc = comparison ? comparison_add_summary(comparison, SIDE_BASE, run->input, summary, err)
                        : error_no_memory(err);

    for (enum measure measure = 0; rc == 0 && measure < MEASURE_COUNT; measure++)
        run->figures[measure] = comparison->values[measure][SIDE_BASE].items[0];
    comparison_free(comparison);
    return rc;
}

static int add_summary(struct trend *trend, const char *input, const struct summary *summary,
                       struct error *err)
{
    size_t count = trend->runs.count;
    int64_t wall_clock_ns = summary->run->outcome.wall_clock_ns;
    struct buffer hardware = {0};

    machine_describe(&hardware, summary);
    struct trend_run run = {
        count,
        trend_keep(trend, input),
        trend_keep(trend, run_fact(summary->run, NO_ID, FACT_COMMIT)),
        summary->hosts.count == 1 && *summary->hosts.items[0]
            ? trend_keep(trend, summary->hosts.items[0])
            : NULL,
        run_fact(summary->run, NO_ID, FACT_CAPTURE)
            ? trend_keep(trend, run_fact(summary->run, NO_ID, FACT_TITLE))
            : NULL,
        trend_keep(trend, buffer_text(&hardware)),
        wall_clock_ns,
        known_or(wall_clock_ns, count > 0 ? trend->runs.items[count - 1].order_ns : UNKNOWN),
        .status = status_of(summary),
    };
    trend->failed |= hardware.failed;
    buffer_free(&hardware);
    if (run.order_ns >= trend->title_ns && run.command) {
        trend->title = run.command;
        trend->title_ns = run.order_ns;
    }
    sizing_widen(&trend->sizing, &summary->sizing);
    int rc = take_figures(&run, summary, err);
    return rc == 0 && (trend->failed || !ARRAY_PUSH(&trend->runs, run)) ? error_no_memory(err) : rc;
}

int trend_add(struct trend *trend, const char *input, const struct run *run, struct error *err)
{
    struct summary *summary;
    int rc = summary_build(run, &summary, err);

    if (rc < 0)
        return rc;
    rc = add_summary(trend, input, summary, err);
    summary_free(summary);
    return rc;
}

static int by_start(const void *a, const void *b)
{
    const struct trend_run *left = a, *right = b;

    return left->order_ns != right->order_ns ? COMPARE(left->order_ns, right->order_ns)
                                             : COMPARE(left->number, right->number);
}

static void warn_of_runs(struct trend *trend)
{
    size_t undated = 0, good = 0, unlike = 0;

    ARRAY_EACH(run, &trend->runs) {
        undated += !known(run->wall_clock_ns);
        good += run->status == RUN_OK;
        unlike += run->command && run->command != trend->title;
    }
    if (unlike > 0)
        trend_warn(trend, "The command of %zu of the runs differs from that of the latest.",
                   unlike);
    if (undated > 0 && trend->runs.count > 1)
        trend_warn(trend,
                   "No start time is known for %zu of the runs, so each follows the one that was "
                   "named before it.",
                   undated);
    if (good < (size_t)2 * LEVEL_LEAST_RUNS)
        trend_warn(trend,
                   "A change needs %d good runs on each side, and there %s %zu in all. For so few, "
                   "use runchart compare.",
                   LEVEL_LEAST_RUNS, good == 1 ? "is" : "are", good);
}

int trend_finish(struct trend *trend, const limit_array *limits, struct error *err)
{
    ARRAY_SORT(&trend->runs, by_start);
    warn_of_runs(trend);
    if (machines_group(trend) < 0 || changes_find(trend, limits) < 0 || trend->failed)
        return error_no_memory(err);
    return 0;
}

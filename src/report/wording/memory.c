/* The sentences of `memory-peak` and `memory-growth`. */
#include "report/wording/sentences.h"

enum {
    HOLDERS_NAMED = 3
};

static void say_limit(struct buffer *text, const struct timeline *timeline)
{
    buffer_printf(text, timeline->memory_limit_is_cgroup ? "the %s limit" : "the host's %s",
                  units_bytes(timeline->memory_limit).text);
}

static void say_holders(struct buffer *text, const struct summary *summary,
                        const struct finding *finding)
{
    const struct top_tasks *holders = &finding->tasks;
    /* Far from the limit, the peak is only a remark. */
    bool is_brief = finding->peak.share < 0.1 && holders->count > 2;
    size_t named = 0;

    for (; named < MIN(holders->count, is_brief ? 1 : HOLDERS_NAMED); named++) {
        if (named > 0 && (double)holders->values[named] < finding->peak.bytes / 20)
            break;
        buffer_puts(text, named == 0 ? ": " : ", ");
        say_task(text, summary, holders->ids[named]);
        buffer_printf(text, " %s%s", named == 0 ? "held " : "",
                      units_bytes((double)holders->values[named]).text);
    }
    if (finding->peak.holder_count > (int64_t)named)
        buffer_printf(text, ", the most of %s %s", units_count(finding->peak.holder_count).text,
                      summary->totals.main_kind == TASK_PROCESS ? "processes" : "tasks");
}

void word_memory_peak(struct buffer *text, struct buffer *advice, const struct summary *summary,
                      const struct finding *finding)
{
    const struct peak_evidence *peak = &finding->peak;

    buffer_printf(text, "%s peaked at %s%s, %s in",
                  known(summary->totals.peak_memory_bytes) ? "Memory" : "The host's memory",
                  summary->totals.peak_is_estimated ? "about " : "", units_bytes(peak->bytes).text,
                  units_duration(finding->start_ns).text);
    if (!isnan(peak->share)) {
        buffer_printf(text, peak->share < 0.01 ? ", under 1%% of " : ", %.0f%% of ",
                      100 * peak->share);
        say_limit(text, &summary->timeline);
    }
    say_holders(text, summary, finding);
    buffer_putc(text, '.');
    buffer_puts(
        advice,
        peak->share >= 0.5
            ? "Give the run more memory, run fewer of these at once, or work on smaller pieces."
            : "To need less memory, begin with what held most.");
}

static void say_rate(struct buffer *text, double bytes_per_s)
{
    if (bytes_per_s >= MIB)
        buffer_printf(text, "%s/s", units_bytes(bytes_per_s).text);
    else if (bytes_per_s * 60 >= MIB)
        buffer_printf(text, "%s a minute", units_bytes(bytes_per_s * 60).text);
    else
        buffer_printf(text, "%s an hour", units_bytes(bytes_per_s * 3600).text);
}

void word_memory_growth(struct buffer *text, struct buffer *advice, const struct summary *summary,
                        const struct finding *finding)
{
    const struct growth_evidence *growth = &finding->growth;

    buffer_puts(text, "Memory grew steadily by ");
    say_rate(text, growth->bytes_per_s);
    buffer_printf(text, " for %s, from %s to %s",
                  units_duration(finding->end_ns - finding->start_ns).text,
                  units_bytes(growth->from_bytes).text, units_bytes(growth->to_bytes).text);
    if (finding->tasks.count > 0) {
        bool is_most =
            (double)finding->tasks.values[0] >= (growth->to_bytes - growth->from_bytes) / 2;
        buffer_puts(text, is_most ? ", in " : ", most of all in ");
        say_task(text, summary, finding_task(finding));
    }
    if (growth->until == UNTIL_OOM_KILL) {
        buffer_puts(text, ", until memory ran out");
    } else if (growth->until == UNTIL_LIMIT) {
        buffer_puts(text, ", until it reached ");
        say_limit(text, &summary->timeline);
    } else if (growth->left_ns > 0) {
        buffer_puts(text, "; at that rate it would reach ");
        say_limit(text, &summary->timeline);
        buffer_printf(text, " in another %s", units_duration(growth->left_ns).text);
    }
    buffer_putc(text, '.');
    buffer_puts(advice,
                "Unless it gathers its data on purpose, look for what it keeps from each step.");
}

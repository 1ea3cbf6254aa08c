/* The headline figures of a summary, and the small print under it. */
#include "report/text/summary/parts.h"

#include <string.h>

#include "analyze/tasks/signals.h"
#include "base/clock.h"

const char *summary_title(const struct summary *summary)
{
    const char *title = run_fact(summary->run, NO_ID, FACT_TITLE);
    const char *format = run_fact(summary->run, NO_ID, FACT_FORMAT);

    if (title && *title)
        return title;
    return summary->input_name ? summary->input_name : format ? format : "run";
}

/* Begins the next clause of a line. */
static void clause(struct buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);

static void clause(struct buffer *out, const char *format, ...)
{
    va_list args;

    if (out->size > 0)
        buffer_puts(out, ", ");
    va_start(args, format);
    buffer_vprintf(out, format, args);
    va_end(args);
}

static struct quantity bytes(int64_t count)
{
    return units_bytes(known_to_double(count));
}

bool summary_say_status(struct buffer *out, const struct summary *summary)
{
    const struct outcome *outcome = &summary->run->outcome;

    if (outcome->signal > 0 || outcome->exit_code >= 0)
        clause(out, "%s%s", outcome->signal > 0 ? "killed by " : "",
               status_name(outcome->exit_code, outcome->signal).text);
    if (outcome->flags & OUTCOME_INCOMPLETE)
        clause(out, "incomplete");
    return outcome->signal > 0 || outcome->exit_code > 0 || (outcome->flags & OUTCOME_INCOMPLETE);
}

static void say_wall(struct buffer *out, const struct summary *summary)
{
    const struct run *run = summary->run;
    int64_t whole_ns = known_from_double(run_fact_number(run, NO_ID, FACT_WHOLE_DURATION_NS));

    if (!known(summary->totals.duration_ns))
        return;
    clause(out, "%s", units_duration(summary->totals.duration_ns).text);
    if (known(whole_ns))
        clause(out, "from %s to %s of a run of %s", units_duration(run->outcome.start_ns).text,
               units_duration(run->outcome.end_ns).text, units_duration(whole_ns).text);
}

static void say_cpu(struct buffer *out, const struct summary *summary)
{
    double cores = totals_mean_cores(&summary->totals), limit = summary->timeline.core_limit;

    if (!known(summary->totals.cpu_ns))
        return;
    clause(out, "%s", units_duration(summary->totals.cpu_ns).text);
    if (isnan(cores))
        return;
    clause(out, "%.*f", cores < 10 ? 2 : 1, cores);
    if (!isnan(limit))
        buffer_printf(out, " of %s", units_number(limit).text);
    buffer_printf(out, " core%s on average", limit == 1 ? "" : "s");
}

static void say_memory(struct buffer *out, const struct summary *summary)
{
    const struct totals *totals = &summary->totals;
    const struct timeline *timeline = &summary->timeline;

    if (!known(totals->peak_memory_bytes))
        return;
    clause(out, "%s%s at the peak", totals->peak_is_estimated ? "about " : "",
           bytes(totals->peak_memory_bytes).text);
    if (known(totals->peak_memory_min_bytes) && known(totals->peak_memory_max_bytes))
        buffer_printf(out, " (%s to %s)", bytes(totals->peak_memory_min_bytes).text,
                      bytes(totals->peak_memory_max_bytes).text);
    if (known(totals->peak_memory_time_ns))
        clause(out, "%s in", units_duration(totals->peak_memory_time_ns).text);
    if (timeline->memory_limit_is_cgroup)
        clause(out, "%.0f%% of the %s limit",
               100 * (double)totals->peak_memory_bytes / timeline->memory_limit,
               units_bytes(timeline->memory_limit).text);
}

static void say_allocator(struct buffer *out, const struct summary *summary)
{
    const struct allocator_totals *peaks = &summary->allocator;

    if (peaks->allocated_bytes > 0)
        clause(out, "%s allocated", bytes(peaks->allocated_bytes).text);
    if (peaks->reserved_bytes > 0)
        clause(out, "%s reserved", bytes(peaks->reserved_bytes).text);
    if (out->size > 0)
        buffer_puts(out, " on the GPU at the peak");
}

static void say_transfers(struct buffer *out, int64_t read_bytes, int64_t write_bytes)
{
    if (known(read_bytes))
        clause(out, "%s read", bytes(read_bytes).text);
    if (known(write_bytes))
        clause(out, "%s written", bytes(write_bytes).text);
}

static void say_io(struct buffer *out, const struct summary *summary)
{
    say_transfers(out, summary->totals.read_bytes, summary->totals.write_bytes);
}

static void say_tasks(struct buffer *out, const struct summary *summary)
{
    const struct totals *totals = &summary->totals;
    const char *noun = totals->main_kind == TASK_SPAN         ? "span"
                       : totals->main_kind == TASK_BUILD_STEP ? "build step"
                                                              : "process";

    if (totals->task_count == 0)
        return;
    clause(out, "%s %s", units_count(totals->task_count).text, noun);
    if (totals->task_count != 1)
        buffer_puts(out, totals->main_kind == TASK_PROCESS ? "es" : "s");
    if (summary->ranks.count > 1)
        buffer_printf(out, " in %s %s", units_count((int64_t)summary->ranks.count).text,
                      summary->has_ranks ? "ranks" : "inputs");
    if (totals->failed_count > 0)
        clause(out, "%s failed", units_count(totals->failed_count).text);
    if (totals->unfinished_count > 0)
        clause(out, "%s %s", units_count(totals->unfinished_count).text,
               totals->main_kind == TASK_PROCESS ? "still running at the end" : "unfinished");
}

static void say_host(struct buffer *out, const struct summary *summary)
{
    const struct host_totals *host = &summary->host;

    if (summary->hosts.count > 1)
        clause(out, "%zu hosts", summary->hosts.count);
    if (!isnan(host->cpu_busy_pct) && known(host->cpus))
        clause(out, "%s CPU%s %.0f%% busy", units_count(host->cpus).text,
               host->cpus == 1 ? "" : "s", host->cpu_busy_pct);
    else if (!isnan(host->cpu_busy_pct))
        clause(out, "CPUs %.0f%% busy", host->cpu_busy_pct);
    if (host->cpu_iowait_pct >= 1)
        clause(out, "%.0f%% I/O wait", host->cpu_iowait_pct);
    if (host->cpu_steal_pct >= 1)
        clause(out, "%.0f%% stolen", host->cpu_steal_pct);
    if (known(host->peak_memory_bytes) && known(host->memory_bytes))
        clause(out, "up to %s of %s in use", bytes(host->peak_memory_bytes).text,
               bytes(host->memory_bytes).text);
    else if (known(host->peak_memory_bytes))
        clause(out, "up to %s in use", bytes(host->peak_memory_bytes).text);
}

/* Where the run's own I/O is measured, the whole machine's would only distract from it. */
static void say_disks(struct buffer *out, const struct summary *summary)
{
    if (summary->timeline.cores_source != TIMELINE_TREE || !known(summary->totals.write_bytes))
        say_transfers(out, summary->host.disk_read_bytes, summary->host.disk_write_bytes);
}

const struct summary_figure summary_figures[] = {
    {"Wall", say_wall},
    {"CPU", say_cpu},
    {"Scaling", summary_say_scaling},
    {"Memory", say_memory},
    {"PyTorch", say_allocator},
    {"I/O", say_io},
    {"Tasks", say_tasks},
    {"Host", say_host},
    {"Disks", say_disks},
    {"Profile", summary_say_profile},
    {0},
};

static void say_capture(struct buffer *out, const struct summary *summary)
{
    const struct run *run = summary->run;
    const char *capture = run_fact(run, NO_ID, FACT_CAPTURE);
    int64_t interval_ns = known_from_double(run_fact_number(run, NO_ID, FACT_INTERVAL_NS));

    if (!capture)
        return;
    buffer_printf(out, "Captured with %s", capture);
    if (interval_ns > 0)
        buffer_printf(out, ", sampled every %s", units_duration(interval_ns).text);
    if (known(run->outcome.recorder_cpu_ns))
        buffer_printf(out, "; the recorder used %s of CPU",
                      units_duration(run->outcome.recorder_cpu_ns).text);
    buffer_puts(out, ". ");
}

static void say_unattributed(struct buffer *out, const struct summary *summary)
{
    const struct run *run = summary->run;
    const struct totals *totals = &summary->totals;
    /* A recorder that reaches the end says so itself, in a warning. */
    bool is_told = run_fact(run, NO_ID, FACT_CAPTURE) && !(run->outcome.flags & OUTCOME_INCOMPLETE);

    if (is_told || totals->cpu_ns <= 0 || totals->attributed_cpu_ns < 0)
        return;
    int64_t missing_ns = totals->cpu_ns - totals->attributed_cpu_ns;
    if (missing_ns >= 10 * NS_PER_MS && missing_ns >= totals->cpu_ns / 100)
        buffer_printf(out, "%s of CPU (%.0f%%) is not attributed to any process. ",
                      units_duration(missing_ns).text,
                      100 * (double)missing_ns / (double)totals->cpu_ns);
}

/* What the tiers that only watch did not see. */
static void say_missed(struct buffer *out, const struct summary *summary)
{
    const struct totals *totals = &summary->totals;
    const char *capture = run_fact(summary->run, NO_ID, FACT_CAPTURE), *lead = "Missed";
    size_t size_before = out->size;

    if (!capture || (strcmp(capture, "passive") != 0 && strcmp(capture, "poll") != 0))
        return;
    if (totals->cpu_ns > 0 && totals->short_children_cpu_ns > totals->cpu_ns / 200) {
        buffer_printf(out, "Missed %.0f%% of the CPU time (short children)",
                      100 * (double)totals->short_children_cpu_ns / (double)totals->cpu_ns);
        lead = ",";
    }
    if (totals->without_arguments_count > 0) {
        buffer_printf(out, "%s %s command line%s", lead,
                      units_count(totals->without_arguments_count).text,
                      totals->without_arguments_count == 1 ? "" : "s");
        lead = ",";
    }
    if (totals->without_status_count > 0)
        buffer_printf(out, "%s %s exit status%s", lead,
                      units_count(totals->without_status_count).text,
                      totals->without_status_count == 1 ? "" : "es");
    if (out->size > size_before)
        buffer_printf(out, "; root or --capture ptrace gets them all%s. ",
                      strcmp(capture, "poll") == 0 ? ", except under gVisor" : "");
}

void summary_say_method(struct buffer *out, const struct summary *summary)
{
    const struct totals *totals = &summary->totals;
    bool energy_is_estimated = false;

    say_capture(out, summary);
    say_unattributed(out, summary);
    say_missed(out, summary);
    if (totals->peak_is_estimated)
        buffer_puts(out, "The readings leave the memory peak in doubt, so it is an estimate. ");
    if (totals->estimated_count == totals->task_count && totals->task_count > 1)
        buffer_puts(out, "The tasks' figures are estimates. ");
    else if (totals->estimated_count > 0)
        buffer_printf(out, "The figures of %s task%s are estimates. ",
                      units_count(totals->estimated_count).text,
                      totals->estimated_count == 1 ? "" : "s");
    ARRAY_EACH(gpu, &summary->gpus)
        energy_is_estimated |= gpu->energy_is_estimated;
    if (energy_is_estimated)
        buffer_puts(out, "Energy marked ~ is estimated from power readings. ");
    if (out->size > 0)
        out->size--;
}

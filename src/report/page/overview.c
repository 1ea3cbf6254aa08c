/* The top and the foot of the page: outcome, totals, warnings and facts. */
#include <inttypes.h>

#include "analyze/tasks/signals.h"
#include "base/clock.h"
#include "base/units.h"
#include "report/layout/all_gpus.h"
#include "report/page/parts.h"
#include "report/wording/profile.h"

static void put_badge(struct page *page, const char *tone, const char *text)
{
    json_begin_object(&page->meta, NULL);
    page_text(page, "text", text);
    page_text(page, "tone", tone);
    json_end_object(&page->meta);
}

static void put_status(struct page *page)
{
    const struct outcome *outcome = &page->run->outcome;
    char text[64];

    json_begin_array(&page->meta, "status");
    if (outcome->signal > 0) {
        snprintf(text, sizeof(text), "killed by %s", signal_name(outcome->signal).text);
        put_badge(page, "bad", text);
    } else if (known(outcome->exit_code)) {
        snprintf(text, sizeof(text), "exit %" PRId64, outcome->exit_code);
        put_badge(page, outcome->exit_code ? "bad" : "good", text);
    }
    if (outcome->flags & OUTCOME_INCOMPLETE)
        put_badge(page, "warning", "incomplete");
    if (run_is_cropped(page->run))
        put_badge(page, "warning", "part of a run");
    json_end_array(&page->meta);
}

static void put_about(struct page *page)
{
    const struct run *run = page->run;
    const struct summary *summary = page->summary;
    const char *capture = run_fact(run, NO_ID, FACT_CAPTURE);
    const char *format = run_fact(run, NO_ID, FACT_FORMAT);
    time_t started = (time_t)(run->outcome.wall_clock_ns / NS_PER_S);
    struct tm parts;
    char date[64];

    json_begin_array(&page->meta, "about");
    if (known(run->outcome.wall_clock_ns) && gmtime_r(&started, &parts) &&
        strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S UTC", &parts))
        page_text(page, NULL, date);
    if (summary->hosts.count == 1)
        page_text(page, NULL, summary->hosts.items[0]);
    else if (summary->hosts.count > 1)
        page_textf(page, NULL, "%zu hosts", summary->hosts.count);
    if (summary->ranks.count > 1)
        page_textf(page, NULL, "%zu ranks", summary->ranks.count);
    if (known(summary->host.cpus))
        page_textf(page, NULL, "%" PRId64 " CPU%s", summary->host.cpus,
                   summary->host.cpus == 1 ? "" : "s");
    if (known(summary->host.memory_bytes))
        page_textf(page, NULL, "%s of memory",
                   units_bytes((double)summary->host.memory_bytes).text);
    if (capture)
        page_textf(page, NULL, "captured by %s", capture);
    else if (format)
        page_textf(page, NULL, "read as %s", format);
    json_end_array(&page->meta);
}

static void put_total(struct page *page, const char *label, struct quantity value, const char *note,
                      ...) PRINTF_LIKE(4, 5);

static void put_total(struct page *page, const char *label, struct quantity value, const char *note,
                      ...)
{
    char text[128];
    va_list args;

    va_start(args, note);
    vsnprintf(text, sizeof(text), note, args);
    va_end(args);
    json_begin_object(&page->meta, NULL);
    page_text(page, "label", label);
    page_text(page, "value", value.text);
    page_text(page, "note", text);
    json_end_object(&page->meta);
}

static void put_bytes(struct page *page, const char *label, int64_t bytes, const char *note)
{
    if (known(bytes))
        put_total(page, label, units_bytes((double)bytes), "%s", note);
}

static struct quantity with_unit(double value, const char *unit)
{
    struct quantity result;

    snprintf(result.text, sizeof(result.text), "%s%s", units_number(value).text, unit);
    return result;
}

static void put_peak_memory(struct page *page, const struct totals *totals)
{
    char note[96] = "estimated";

    if (known(totals->peak_memory_min_bytes) && known(totals->peak_memory_max_bytes))
        snprintf(note, sizeof(note), "estimated, %s to %s",
                 units_bytes((double)totals->peak_memory_min_bytes).text,
                 units_bytes((double)totals->peak_memory_max_bytes).text);
    put_bytes(page, "Peak memory", totals->peak_memory_bytes,
              totals->peak_is_estimated ? note : "");
}

static void put_time_totals(struct page *page)
{
    const struct totals *totals = &page->summary->totals;
    const struct host_totals *host = &page->summary->host;

    if (known(totals->duration_ns))
        put_total(page, "Wall time", units_duration(totals->duration_ns), "%s", "");
    if (known(totals->cpu_ns) && totals->duration_ns > 0)
        put_total(page, "CPU time", units_duration(totals->cpu_ns), "%.2f cores on average",
                  (double)totals->cpu_ns / (double)totals->duration_ns);
    else if (known(totals->cpu_ns))
        put_total(page, "CPU time", units_duration(totals->cpu_ns), "%s", "");
    if (!known(page->run->outcome.cpu_ns) && !isnan(host->cpu_busy_pct))
        put_total(page, "Host CPU", with_unit(host->cpu_busy_pct, "%"), "busy on average");
}

static void put_task_total(struct page *page)
{
    const struct totals *totals = &page->summary->totals;
    const char *noun = totals->main_kind == TASK_PROCESS      ? "Processes"
                       : totals->main_kind == TASK_BUILD_STEP ? "Tasks"
                                                              : "Spans";

    /* The page adds how many failed, as links. */
    if (totals->task_count > 0)
        put_total(page, noun, units_count(totals->task_count), "%s", "");
}

static void put_gpu_totals(struct page *page)
{
    struct all_gpus all = gpus_add_up(&page->summary->gpus);

    if (all.measured_count > 0)
        put_total(page, "GPU utilization", with_unit(all.mean_utilization_pct, "%"),
                  "mean of %zu GPU%s", all.measured_count, all.measured_count == 1 ? "" : "s");
    if (known(all.busy_ns))
        put_total(page, "GPU busy", units_duration(all.busy_ns), "running kernels%s",
                  page->summary->gpus.count > 1 ? ", summed over GPUs" : "");
    put_bytes(page, "Peak GPU memory", all.peak_memory_bytes,
              page->summary->gpus.count > 1 ? "on the fullest GPU" : "");
    if (!isnan(all.energy_j))
        put_total(page, "GPU energy", with_unit(all.energy_j, " J"), "%s",
                  all.energy_is_estimated ? "estimated" : "");
}

static void put_sample_total(struct page *page)
{
    const struct run *run = page->run;
    struct profile_amount total = page->summary->profile.total;
    int64_t count = profile_count(total, total);

    if (run->stack_samples.count > 0)
        put_total(page, known(count) ? "Stack samples" : "Profiled",
                  known(count) ? units_count(count) : profile_weight_text(run, total.weight), "%s",
                  run->events.items[0].name);
}

static void put_totals(struct page *page)
{
    const struct totals *totals = &page->summary->totals;
    const struct host_totals *host = &page->summary->host;

    json_begin_array(&page->meta, "totals");
    put_time_totals(page);
    put_peak_memory(page, totals);
    if (!known(totals->peak_memory_bytes))
        put_bytes(page, "Peak memory", host->peak_memory_bytes, "whole host");
    if (known(totals->read_bytes) || known(totals->write_bytes)) {
        put_bytes(page, "Read", totals->read_bytes, "from storage");
        put_bytes(page, "Written", totals->write_bytes, "to storage");
    } else {
        put_bytes(page, "Read", host->disk_read_bytes, "whole host");
        put_bytes(page, "Written", host->disk_write_bytes, "whole host");
    }
    put_task_total(page);
    put_gpu_totals(page);
    put_sample_total(page);
    json_end_array(&page->meta);
}

static void put_facts(struct page *page)
{
    json_begin_array(&page->meta, "facts");
    ARRAY_EACH(fact, &page->run->facts) {
        json_begin_object(&page->meta, NULL);
        page_track_name(page, "owner", fact->track);
        page_text(page, "key", fact->key);
        page_text(page, "value", fact->value);
        json_end_object(&page->meta);
    }
    json_end_array(&page->meta);
}

void page_put_overview(struct page *page)
{
    put_status(page);
    put_about(page);
    put_totals(page);
    put_facts(page);
    json_begin_array(&page->meta, "warnings");
    ARRAY_EACH(warning, &page->summary->warnings)
        page_text(page, NULL, *warning);
    json_end_array(&page->meta);
}

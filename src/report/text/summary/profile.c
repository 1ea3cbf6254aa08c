/* The profile's part of the summary: its figure, its table and its JSON. */
#include "report/wording/profile.h"

#include "base/text.h"
#include "report/text/summary/parts.h"

enum {
    MOST_EVENTS_NAMED = 4,
    WIDEST_CELL = 28,
};

void summary_say_profile(struct buffer *out, const struct summary *summary)
{
    const struct run *run = summary->run;
    const char *profiler = run_fact(run, NO_ID, FACT_PROFILER);

    if (run->events.count == 0)
        return;
    say_profile_total(out, run, summary->profile.total);
    if (profiler)
        buffer_printf(out, ", by %s", profiler);
    for (size_t i = 1; i < MIN(run->events.count, 1 + MOST_EVENTS_NAMED); i++)
        buffer_printf(out, "%s%s", i == 1 ? "; --event shows " : ", ", run->events.items[i].name);
    if (run->events.count > 1 + MOST_EVENTS_NAMED)
        buffer_printf(out, " and %zu more", run->events.count - 1 - MOST_EVENTS_NAMED);
}

static void name_cell(struct table *table, const char *name, size_t others)
{
    text_append_fitted(&table->cells, name ? name : "", WIDEST_CELL);
    if (others > 0)
        buffer_printf(&table->cells, " +%zu", others);
    table_cell(table, "");
}

void summary_fill_functions(struct table *table, const struct summary *summary, size_t rows UNUSED)
{
    const struct run *run = summary->run;
    struct profile_amount total = summary->profile.total;
    bool has_programs = false;

    ARRAY_EACH(function, &summary->profile.functions)
        has_programs |= function->program != summary->profile.functions.items[0].program ||
                        function->program_count > 1 || run->tasks.count > 0;
    *table = (struct table){.titles = {"Hottest functions", "self", "share", "inclusive", "calls",
                                       "main caller", "program"}};
    for (size_t i = 0; i < summary->hottest.count; i++) {
        const struct hot_function *hot = &summary->hottest.functions[i];
        const struct profile_function *function = hot->function;

        if (function->self.weight <= 0)
            break;
        hottest_append_name(&table->cells, function->name, function->module);
        table_cell(table, "");
        table_cell(table, profile_weight_text(run, function->self.weight).text);
        table_cellf(table, "%.1f%%", profile_percent(function->self, total));
        table_cellf(table, "%.1f%%", profile_percent(function->inclusive, total));
        table_cell(table, known(function->calls) ? units_count(function->calls).text : "");
        name_cell(table,
                  hot->caller_count ? run->frames.items[hot->callers[0].frame].function : NULL, 0);
        name_cell(table, has_programs ? function->program : NULL,
                  MAX(function->program_count, 1) - 1);
    }
}

static void write_function(struct json_writer *json, const struct summary *summary,
                           const struct hot_function *hot)
{
    const struct run *run = summary->run;
    const struct profile_function *function = hot->function;
    struct profile_amount total = summary->profile.total;

    json_begin_object(json, NULL);
    json_string(json, "name", function->name);
    json_int(json, "samples", profile_count(function->self, total));
    json_int(json, "weight", function->self.weight);
    json_seconds(json, "self_s",
                 profile_has_unit(run, "nanoseconds") ? function->self.weight : UNKNOWN);
    json_int(json, "calls", function->calls);
    json_double(json, "self_pct", profile_percent(function->self, total));
    json_double(json, "inclusive_pct", profile_percent(function->inclusive, total));
    json_string(json, "program", function->program);
    json_string(json, "module", function->module);
    json_begin_array(json, "callers");
    for (size_t i = 0; i < hot->caller_count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", run->frames.items[hot->callers[i].frame].function);
        json_string(json, "module", run->frames.items[hot->callers[i].frame].module);
        json_int(json, "weight", hot->callers[i].weight);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void summary_write_profile(struct json_writer *json, const struct summary *summary)
{
    const struct run *run = summary->run;
    struct profile_amount total = summary->profile.total;

    if (run->events.count == 0) {
        json_null(json, "profile");
        return;
    }
    json_begin_object(json, "profile");
    json_string(json, "profiler", run_fact(run, NO_ID, FACT_PROFILER));
    json_string(json, "event", run->events.items[0].name);
    json_string(json, "unit", run->events.items[0].unit);
    json_int(json, "samples", profile_count(total, total));
    json_int(json, "weight", total.weight);
    json_begin_array(json, "top_self");
    for (size_t i = 0; i < summary->hottest.count; i++)
        write_function(json, summary, &summary->hottest.functions[i]);
    json_end_array(json);
    json_end_object(json);
}

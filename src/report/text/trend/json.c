#include "report/text/trend/trend.h"

#include "report/text/sizing.h"
#include "report/wording/measure.h"

static void write_run(struct json_writer *json, const struct trend_run *run)
{
    json_begin_object(json, NULL);
    json_string(json, "input", run->input);
    json_seconds(json, "unix_time_s", run->wall_clock_ns);
    json_string(json, "commit", run->commit);
    json_string(json, "status", run_status_name(run->status));
    json_string(json, "host", run->host);
    json_string(json, "hardware", *run->hardware ? run->hardware : NULL);
    json_bool(json, "new_machine", run->is_new_machine);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        json_double(json, measure_info(measure)->name,
                    measure_for_json(measure, run->figures[measure]));
    json_begin_array(json, "outliers");
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (run->outliers >> measure & 1)
            json_string(json, NULL, measure_info(measure)->name);
    json_end_array(json);
    json_end_object(json);
}

static void write_change(struct json_writer *json, const struct trend *trend,
                         const struct trend_change *change, struct buffer *text)
{
    double percent = change_percent(&change->levels);

    buffer_clear(text);
    buffer_printf(text, "%s%s%s", change->text, *change->reason ? " " : "", change->reason);
    json_begin_object(json, NULL);
    json_string(json, "figure", measure_info(change->measure)->name);
    json_int(json, "index", (int64_t)change->index);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        json_double(json, side == SIDE_BASE ? "before" : "after",
                    measure_for_json(change->measure, change->levels.sides[side].centre));
    json_double(json, "change_pct", isfinite(percent) ? percent : NAN);
    json_string(json, "commit", trend->runs.items[change->index].commit);
    json_string(json, "text", buffer_text(text));
    json_end_object(json);
}

int trend_write_json(FILE *out, const struct trend *trend, const limit_array *limits,
                     struct error *err)
{
    struct json_writer json = {.out = out, .indent_depth = 2};
    struct buffer text = {0};

    json_begin_object(&json, NULL);
    json_int(&json, "schema", 1);
    json_bool(&json, "passed", limits_count_failed(limits) == 0);
    json_begin_array(&json, "runs");
    ARRAY_EACH(run, &trend->runs)
        write_run(&json, run);
    json_end_array(&json);
    json_begin_array(&json, "changes");
    ARRAY_EACH(change, &trend->changes)
        write_change(&json, trend, change, &text);
    json_end_array(&json);
    json_begin_array(&json, "limits");
    ARRAY_EACH(limit, limits) {
        json_begin_object(&json, NULL);
        json_string(&json, "limit", limit->text);
        json_string(&json, "metric", measure_info(limit->measure)->name);
        json_string(&json, "verdict", verdict_name(limit->verdict));
        json_end_object(&json);
    }
    json_end_array(&json);
    bool failed = sizing_write_json(&json, &trend->sizing) < 0 || text.failed;
    json_begin_array(&json, "warnings");
    ARRAY_EACH(warning, &trend->warnings)
        json_string(&json, NULL, *warning);
    json_end_array(&json);
    json_end_object(&json);
    buffer_free(&text);
    return failed ? error_no_memory(err) : 0;
}

#include "base/json_writer.h"
#include "report/text/compare/compare.h"
#include "report/wording/measure.h"
#include "report/wording/wall_change.h"

static void write_change(struct json_writer *json, enum measure measure,
                         const struct change *change)
{
    double percent = change_percent(change), p_value = change_p_value(change);

    json_double(json, "base", measure_for_json(measure, change->sides[SIDE_BASE].centre));
    json_double(json, "new", measure_for_json(measure, change->sides[SIDE_NEW].centre));
    json_double(json, "change", measure_for_json(measure, change_amount(change)));
    json_double(json, "change_pct", isfinite(percent) ? percent : NAN);
    json_double(json, "p_value", p_value);
    if (isnan(p_value))
        json_null(json, "beyond_noise");
    else
        json_bool(json, "beyond_noise", p_value < NOISE_SIGNIFICANCE);
}

static void write_causes(struct json_writer *json, const struct comparison *comparison,
                         enum measure measure)
{
    json_begin_array(json, "causes");
    for (enum contributor_kind kind = 0; kind < CONTRIBUTOR_KIND_COUNT; kind++) {
        ARRAY_EACH(cause, &comparison->causes[measure][kind]) {
            json_begin_object(json, NULL);
            json_string(json, "kind", contributor_kind_name(kind));
            json_string(json, "name", cause->name);
            json_string(json, "status", contributor_status_name(cause->status));
            write_change(json, measure, &cause->change);
            if (cause->versions[SIDE_BASE]) {
                json_string(json, "base_version", cause->versions[SIDE_BASE]);
                json_string(json, "new_version", cause->versions[SIDE_NEW]);
            }
            json_end_object(json);
        }
    }
    json_end_array(json);
}

static void write_measure(struct json_writer *json, const struct comparison *comparison,
                          enum measure measure)
{
    const struct measure_info *info = measure_info(measure);

    json_begin_object(json, info->name);
    json_string(json, "unit", info->unit == UNIT_NANOSECONDS ? "seconds" : unit_name(info->unit));
    write_change(json, measure, &comparison->totals[measure]);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        json_begin_array(json, side == SIDE_BASE ? "base_values" : "new_values");
        ARRAY_EACH(value, &comparison->values[measure][side])
            json_double(json, NULL, measure_for_json(measure, *value));
        json_end_array(json);
    }
    write_causes(json, comparison, measure);
    json_end_object(json);
}

static void write_wall_change(struct json_writer *json, const struct comparison *comparison)
{
    const struct wall_change *wall = &comparison->wall;
    struct buffer text = {0};
    double waiting_ns = 0;

    if (!wall->is_known) {
        json_null(json, "wall_change");
        return;
    }
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        waiting_ns += wall->waiting_ns[cause];
    say_wall_change(&text, comparison);
    json_begin_object(json, "wall_change");
    json_string(json, "text", text.size > 0 ? buffer_text(&text) : NULL);
    json_double(json, "waiting_s", waiting_ns / 1e9);
    json_double(json, "work_s", wall->work_ns / 1e9);
    json_double(json, "parallelism_s", wall->parallelism_ns / 1e9);
    json_double(json, "base_cores", wall->at_once[SIDE_BASE]);
    json_double(json, "new_cores", wall->at_once[SIDE_NEW]);
    json_end_object(json);
    buffer_free(&text);
}

void compare_write_json(FILE *out, const struct compare_view *view)
{
    const struct comparison *comparison = view->comparison;
    struct json_writer json = {.out = out, .indent_depth = 4};

    json_begin_object(&json, NULL);
    json_int(&json, "schema", 1);
    json_bool(&json, "passed", limits_count_failed(view->limits) == 0);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        json_begin_object(&json, side == SIDE_BASE ? "base" : "new");
        json_string(&json, "path", view->paths[side]);
        json_int(&json, "runs", (int64_t)comparison->run_counts[side]);
        json_end_object(&json);
    }
    json_begin_array(&json, "limits");
    ARRAY_EACH(limit, view->limits) {
        json_begin_object(&json, NULL);
        json_string(&json, "limit", limit->text);
        json_string(&json, "metric", measure_info(limit->measure)->name);
        json_string(&json, "verdict", verdict_name(limit->verdict));
        json_double(&json, "p_value", limit->p_value);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_begin_array(&json, "warnings");
    ARRAY_EACH(warning, &comparison->warnings)
        json_string(&json, NULL, *warning);
    json_end_array(&json);
    write_wall_change(&json, comparison);
    json_begin_object(&json, "metrics");
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        write_measure(&json, comparison, measure);
    json_end_object(&json);
    json_end_object(&json);
}

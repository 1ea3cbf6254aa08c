#include "report/wording/wall_change.h"

#include "report/wording/phrases.h"

#define LEAST_NAMED_SHARE 0.15 /* of the whole change */

/* After the causes of waiting. */
enum {
    REASON_WORK = CAUSE_COUNT,
    REASON_PARALLELISM,
    REASON_COUNT
};

static double amount_of(const struct wall_change *wall, uint32_t reason)
{
    return reason == REASON_WORK          ? wall->work_ns
           : reason == REASON_PARALLELISM ? wall->parallelism_ns
                                          : wall->waiting_ns[reason];
}

static void say_reason(struct buffer *text, const struct comparison *comparison, uint32_t reason)
{
    const struct wall_change *wall = &comparison->wall;
    double amount = amount_of(wall, reason);
    const char *more = amount > 0 ? "more" : "less";

    buffer_printf(text, "%c%s ", amount > 0 ? '+' : '-',
                  units_duration(known_from_double(fabs(amount))).text);
    if (reason == REASON_PARALLELISM)
        buffer_printf(text, "because %s ran at once (%.1f cores in %s, %.1f in %s)",
                      amount > 0 ? "less" : "more", wall->at_once[SIDE_BASE],
                      comparison->side_names[SIDE_BASE], wall->at_once[SIDE_NEW],
                      comparison->side_names[SIDE_NEW]);
    else if (reason == REASON_WORK)
        buffer_printf(text, "from %s work", more);
    else if (reason == CAUSE_UNKNOWN)
        buffer_puts(text, "for an unknown reason");
    else
        buffer_printf(text, "from %s time %s", more, cause_activity(reason));
}

static void say_arguments(struct buffer *text, const struct comparison *comparison)
{
    const struct wall_change *wall = &comparison->wall;

    buffer_printf(text, " The arguments of `%.*s` differ: ", (int)wall->program.size,
                  wall->program.data);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct buffer *words = &wall->arguments[side];
        if (words->size > 0 && wall->arguments[!side].size == 0)
            buffer_printf(text, "only %s had `%.*s`.", comparison->side_names[side],
                          (int)words->size, words->data);
        else if (words->size > 0)
            buffer_printf(text, "`%.*s` in %s%s", (int)words->size, words->data,
                          comparison->side_names[side], side == SIDE_BASE ? " and " : ".");
    }
}

static bool is_explained(const struct comparison *comparison)
{
    return comparison->wall.is_known &&
           change_is_notable(&comparison->totals[MEASURE_WALL], MEASURE_WALL);
}

void say_wall_reasons(struct buffer *text, const struct comparison *comparison, const char *lead)
{
    const struct wall_change *wall = &comparison->wall;
    double change_ns = change_amount(&comparison->totals[MEASURE_WALL]);
    struct top_tasks largest = {0}; /* by reason */

    if (!is_explained(comparison))
        return;
    for (uint32_t reason = 0; reason < REASON_COUNT; reason++)
        if (fabs(amount_of(wall, reason)) >= LEAST_NAMED_SHARE * fabs(change_ns))
            top_tasks_offer(&largest, reason, known_from_double(fabs(amount_of(wall, reason))));
    buffer_puts(text, lead);
    for (size_t i = 0; i < MIN(largest.count, 3); i++) {
        buffer_puts(text, i == 0 ? ": " : "; ");
        say_reason(text, comparison, largest.ids[i]);
    }
    buffer_putc(text, '.');
    if (wall->arguments[SIDE_BASE].size > 0 || wall->arguments[SIDE_NEW].size > 0)
        say_arguments(text, comparison);
}

void say_wall_change(struct buffer *text, const struct comparison *comparison)
{
    double change_ns = change_amount(&comparison->totals[MEASURE_WALL]);

    if (!is_explained(comparison))
        return;
    buffer_printf(text, "Wall time %s by %s", change_ns > 0 ? "grew" : "fell",
                  units_duration(known_from_double(fabs(change_ns))).text);
    say_wall_reasons(text, comparison, "");
}

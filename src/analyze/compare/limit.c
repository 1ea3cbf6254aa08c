#include "analyze/compare/limit.h"

#include <string.h>

#include "base/parse.h"
#include "base/text.h"

/* A number that ends with the suffix, times the factor. */
static bool parse_scaled(const char *text, const char *suffix, double factor, double *out)
{
    char number[64];

    if (!text_ends_with(text, suffix) || strlen(text) >= sizeof(number))
        return false;
    size_t length = strlen(text) - strlen(suffix);
    memcpy(number, text, length);
    number[length] = '\0';
    if (!parse_double(number, out))
        return false;
    *out *= factor;
    return true;
}

static bool parse_amount(const char *text, enum unit unit, double *out)
{
    int64_t whole;

    if (unit == UNIT_JOULES)
        return parse_scaled(text, "kWh", 3.6e6, out) || parse_scaled(text, "Wh", 3600, out) ||
               parse_scaled(text, "MJ", 1e6, out) || parse_scaled(text, "kJ", 1e3, out) ||
               parse_scaled(text, "J", 1, out) || parse_double(text, out);
    if (unit != UNIT_NANOSECONDS && unit != UNIT_BYTES)
        return parse_double(text, out);
    if (!(unit == UNIT_BYTES ? parse_size(text, &whole) : parse_duration(text, &whole)))
        return false;
    *out = (double)whole;
    return true;
}

static const char *example_amount(enum unit unit)
{
    switch (unit) {
    case UNIT_NANOSECONDS:
        return "a duration such as 5s";
    case UNIT_BYTES:
        return "a size such as 100MiB";
    case UNIT_JOULES:
        return "an energy such as 50kJ";
    case UNIT_PERCENT:
        return "a number of percentage points";
    default:
        return "a number";
    }
}

/* `text` has no blanks. */
static int parse_compact(const char *text, struct limit *out, struct error *err)
{
    size_t length = strcspn(text, "<>");

    if (!text[length])
        return error_set(err, -EINVAL,
                         "a limit looks like 'cpu>10%%', in quotes so that the shell leaves the > "
                         "alone");
    if (!measure_find(text, length, &out->measure))
        return error_set(err, -EINVAL, "there is no metric '%.*s'; choose from %s", (int)length,
                         text, MEASURE_NAMES);
    const struct measure_info *info = measure_info(out->measure);
    const char *signed_amount = text + length + 1;
    const char *amount = signed_amount + (*signed_amount == '-' || *signed_amount == '+');

    out->is_ceiling = text[length] == '>';
    out->is_percent = text_ends_with(amount, "%");
    if (strspn(amount, "0123456789.") == 0 ||
        !(out->is_percent ? parse_scaled(amount, "%", 1, &out->amount)
                          : parse_amount(amount, info->unit, &out->amount)))
        return error_set(err, -EINVAL, "%s needs a percentage such as 10%% or %s, not '%s'",
                         info->name, example_amount(info->unit), signed_amount);
    out->amount *= *signed_amount == '-' ? -1 : 1;
    return 0;
}

int limit_parse(const char *text, struct limit *out, struct error *err)
{
    struct buffer compact = {0};

    *out = (struct limit){.text = text, .p_value = NAN};
    for (const char *at = text; *at; at++)
        if (*at != ' ' && *at != '\t')
            buffer_putc(&compact, *at);
    int rc = compact.failed ? error_no_memory(err) : parse_compact(buffer_text(&compact), out, err);
    buffer_free(&compact);
    return rc < 0 ? error_prefix(err, rc, "--fail-if '%s'", text) : 0;
}

int limits_parse(const char *const *texts, size_t count, limit_array *out, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct limit limit;
        int rc = limit_parse(texts[i], &limit, err);

        if (rc < 0)
            return rc;
        if (!ARRAY_PUSH(out, limit))
            return error_no_memory(err);
    }
    return 0;
}

/* Mirrored, a floor is a ceiling. */
static double mirror(const struct limit *limit, double amount)
{
    return limit->is_ceiling ? amount : -amount;
}

static double allowed_amount(const struct limit *limit, const struct change *change)
{
    double base = change->sides[SIDE_BASE].centre;

    return mirror(limit, limit->is_percent ? base * limit->amount / 100 : limit->amount);
}

bool limit_is_exceeded(const struct limit *limit, const struct change *change)
{
    return mirror(limit, change_amount(change)) > allowed_amount(limit, change);
}

int limit_judge(struct limit *limit, const struct comparison *comparison, struct error *err)
{
    const struct change *change = &comparison->totals[limit->measure];
    struct estimate base = change->sides[SIDE_BASE], new = change->sides[SIDE_NEW];

    if (isnan(base.centre) || isnan(new.centre)) {
        enum side side = isnan(base.centre) ? SIDE_BASE : SIDE_NEW;

        return error_set(err, -ENODATA, "--fail-if '%s' cannot be judged: %s is unknown in %s%s",
                         limit->text, measure_info(limit->measure)->name,
                         comparison->run_counts[side] > 1 ? "a run of " : "", side_name(side));
    }
    /* A limit that demands an improvement is missed by no change at all, so noise counts from it.
     */
    double margin = fmin(allowed_amount(limit, change), 0);
    limit->p_value = limit->is_ceiling ? estimate_p_value(base, new, margin)
                                       : estimate_p_value(new, base, margin);
    if (!limit_is_exceeded(limit, change))
        limit->verdict = VERDICT_PASSED;
    else
        limit->verdict =
            limit->p_value >= NOISE_SIGNIFICANCE ? VERDICT_WITHIN_NOISE : VERDICT_FAILED;
    return 0;
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"passed", "within-noise", "failed"};

    return names[verdict];
}

size_t limits_count_failed(const limit_array *limits)
{
    size_t count = 0;

    ARRAY_EACH(limit, limits)
        count += limit->verdict == VERDICT_FAILED;
    return count;
}

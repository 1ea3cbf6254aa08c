#include "report/wording/profile.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    WIDEST_NAME = 60,
    MOST_NAMED = 3,
    LEAST_NAMED_PCT = 10,
};

static bool is_in_bytes(const struct run *run)
{
    return profile_has_unit(run, "bytes");
}

struct quantity profile_weight_text(const struct run *run, int64_t weight)
{
    if (profile_has_unit(run, "nanoseconds"))
        return units_duration(weight);
    return is_in_bytes(run) ? units_bytes((double)weight) : units_count(weight);
}

static bool counts_samples(const struct run *run)
{
    const char *event = run->events.items[0].name;

    /* Python's samples are stretches of time. */
    return strcmp(event, PYTHON_WALL_EVENT) != 0 && strcmp(event, PYTHON_CPU_EVENT) != 0 &&
           strcmp(event, "calls") != 0 && !text_ends_with(event, "_objects") &&
           !text_ends_with(event, "_space");
}

void say_profile_amount(struct buffer *text, const struct run *run, struct profile_amount amount)
{
    /* Folded stacks can count microseconds, and no sampler is that fast. */
    bool is_too_fast =
        profile_has_unit(run, "nanoseconds") && amount.weight / NS_PER_US <= amount.count;
    bool has_count =
        amount.weight == 0 || (amount.count > 0 && !is_too_fast && counts_samples(run));

    if (has_count)
        buffer_printf(text, "%s sample%s", units_count(amount.count).text,
                      amount.count == 1 ? "" : "s");
    if (!has_count || amount.weight != amount.count)
        buffer_printf(text, "%s%s", has_count ? ", " : "",
                      profile_weight_text(run, amount.weight).text);
}

void say_profile_total(struct buffer *text, const struct run *run, struct profile_amount total)
{
    const char *event = run->events.items[0].name;
    bool is_plain_time = strcmp(event, "wall") == 0 || strcmp(event, "cpu") == 0;
    bool ends_in_unit =
        is_in_bytes(run) || (counts_samples(run) &&
                             (total.weight == total.count || profile_has_unit(run, "nanoseconds")));

    say_profile_amount(text, run, total);
    if (*event && strcmp(event, "samples") != 0)
        buffer_printf(text, " %s%s%s", ends_in_unit ? "of " : "",
                      strcmp(event, "cpu") == 0 ? "CPU" : event, is_plain_time ? " time" : "");
}

static void say_frame(struct buffer *text, const struct run *run, uint32_t frame)
{
    struct buffer name = {0};

    hottest_append_name(&name, run->frames.items[frame].function, run->frames.items[frame].module);
    buffer_putc(text, '`');
    size_t start = text->size;
    text_append_fitted(text, buffer_text(&name), WIDEST_NAME);
    /* As in "libc.so`read", a backtick of the name's own would end it. */
    for (size_t i = start; i < text->size; i++)
        text->data[i] = (char)(text->data[i] == '`' ? '\'' : text->data[i]);
    buffer_putc(text, '`');
    text->failed |= name.failed;
    buffer_free(&name);
}

static void say_callers(struct buffer *text, const struct run *run, const struct hot_function *hot)
{
    for (size_t i = 0; i < MIN(hot->caller_count, 2); i++) {
        double percent =
            100.0 * (double)hot->callers[i].weight / (double)hot->function->self.weight;

        if (i > 0 && percent < LEAST_NAMED_PCT)
            break;
        buffer_puts(text, i == 0 ? ", called from " : " and ");
        say_frame(text, run, hot->callers[i].frame);
        if (percent < 99.5)
            buffer_printf(text, " (%.0f%%)", percent);
    }
}

static void say_outside(struct buffer *text, const struct summary *summary)
{
    const struct hottest *hottest = &summary->hottest;
    size_t said = 0;

    for (; said < hottest->outside_count; said++) {
        double percent = profile_percent(hottest->outside[said]->self, summary->profile.total);

        if (!(percent >= 3))
            break;
        buffer_printf(text, "%s%.0f%% %s", said ? ", " : "Outside any function: ", percent,
                      hottest->outside[said]->name);
    }
    buffer_puts(text, said ? ". " : "");
}

void say_hottest(struct buffer *text, const struct summary *summary)
{
    const struct run *run = summary->run;
    size_t start = text->size;

    for (size_t i = 0; i < MIN(summary->hottest.count, MOST_NAMED); i++) {
        const struct hot_function *hot = &summary->hottest.functions[i];
        struct profile_amount self = hot->function->self;
        double percent = profile_percent(self, summary->profile.total);

        if (!(percent >= (i == 0 ? 0 : LEAST_NAMED_PCT)))
            break;
        /* Python's lines say what the interpreter's loop was running. */
        if (summary->python.meanings && text_starts_with(hot->function->name, "_PyEval_"))
            continue;
        say_frame(text, run, hot->function->frame);
        buffer_printf(text, " has %.*f%% (", percent < 1 ? 1 : 0, percent);
        if (profile_has_unit(run, "nanoseconds") || is_in_bytes(run))
            self.count = 0;
        say_profile_amount(text, run, self);
        if (self.count > 0 && self.weight != self.count)
            buffer_printf(text, " %s", run->events.items[0].name);
        if (known(hot->function->calls) && hot->function->calls != self.weight)
            buffer_printf(text, " in %s call%s", units_count(hot->function->calls).text,
                          hot->function->calls == 1 ? "" : "s");
        buffer_putc(text, ')');
        say_callers(text, run, hot);
        buffer_puts(text, ". ");
    }
    say_outside(text, summary);
    text->size -= text->size > start;
}

#include "report/text/sizing.h"

#include <string.h>

#include "base/array.h"
#include "report/text/document.h"
#include "report/wording/sizing.h"

enum {
    LABEL_WIDTH = 8
};

static const struct {
    const char *name, *key;
    void (*say)(struct buffer *text, const struct sizing *sizing);
} schedulers[] = {
    {"Slurm", "slurm", say_slurm_options},
    {"Kubernetes", "kubernetes", say_kubernetes_fields},
};

static void append_line(struct buffer *out, const char *label,
                        void (*say)(struct buffer *text, const struct sizing *sizing),
                        const struct sizing *sizing, struct document_style style)
{
    struct buffer line = {0};

    say(&line, sizing);
    if (line.size > 0) {
        style_append(out, style.colour, STYLE_DIM);
        buffer_printf(out, "%-*s ", LABEL_WIDTH, label);
        style_append(out, style.colour, STYLE_RESET);
        paragraph_append(out, buffer_text(&line), MAX(strlen(label), LABEL_WIDTH) + 1, style.width);
    }
    out->failed |= line.failed;
    buffer_free(&line);
}

void sizing_append_text(struct buffer *out, const struct sizing *sizing, size_t width, bool colour)
{
    struct document_style style = {false, width, colour};

    append_line(out, "Sizing", say_sizing, sizing, style);
    for (size_t i = 0; i < COUNT_OF(schedulers); i++)
        append_line(out, schedulers[i].name, schedulers[i].say, sizing, style);
}

/* None of these texts holds anything of the user's. */
void sizing_append_markdown(struct buffer *out, const struct sizing *sizing)
{
    struct buffer line = {0};

    if (!sizing_is_known(sizing))
        return;
    buffer_puts(out, "\n#### Sizing\n\n");
    say_sizing(out, sizing);
    buffer_putc(out, '\n');
    for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
        buffer_clear(&line);
        schedulers[i].say(&line, sizing);
        if (line.size > 0)
            buffer_printf(out, "%s- **%s:** `%s`\n", i == 0 ? "\n" : "", schedulers[i].name,
                          buffer_text(&line));
    }
    out->failed |= line.failed;
    buffer_free(&line);
}

static void write_text(struct json_writer *json, const char *key, struct buffer *text)
{
    json_string(json, key, text->size > 0 ? buffer_text(text) : NULL);
    buffer_clear(text);
}

int sizing_write_json(struct json_writer *json, const struct sizing *sizing)
{
    struct buffer text = {0};

    if (!sizing_is_known(sizing)) {
        json_null(json, "sizing");
        return 0;
    }
    json_begin_object(json, "sizing");
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        (resource == RESOURCE_TIME ? json_seconds : json_int)(json, resource_key(resource),
                                                              sizing->of[resource].amount);
    json_int(json, "margin_pct", SIZING_MARGIN_PCT);
    json_int(json, "ranks", sizing->rank_count);
    json_begin_array(json, "lower_bounds");
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (sizing->of[resource].shortfall != SHORTFALL_NONE)
            json_string(json, NULL, resource_key(resource));
    json_end_array(json);
    json_begin_object(json, "limits_used_pct");
    json_double(json, "cpus", sizing->of[RESOURCE_CPUS].used_pct);
    json_double(json, "memory", sizing->of[RESOURCE_MEMORY].used_pct);
    json_double(json, "time", sizing->of[RESOURCE_TIME].used_pct);
    json_end_object(json);
    say_sizing(&text, sizing);
    write_text(json, "text", &text);
    for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
        schedulers[i].say(&text, sizing);
        write_text(json, schedulers[i].key, &text);
    }
    json_end_object(json);
    bool failed = text.failed;
    buffer_free(&text);
    return failed ? -ENOMEM : 0;
}

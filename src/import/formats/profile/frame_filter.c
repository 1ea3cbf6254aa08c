#include "import/formats/profile/frame_filter.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* regcomp copies whatever is repeated, so a short pattern could otherwise take all memory. */
enum {
    LONGEST_PATTERN = 4096,
    MOST_REPEATED_GROUPS = 6,
    MOST_QUANTIFIERS = 128,
};

/* From RE2's syntax to that of POSIX. False for what has no cheap translation. */
static bool translate(const char *pattern, struct buffer *out)
{
    size_t repeated_groups = 0, quantifiers = 0;
    bool in_class = false;

    for (const char *at = pattern; *at; at++) {
        if (*at == '\\') {
            const char *class = *++at == 'd' ? "0-9"
                                : *at == 'w' ? "[:alnum:]_"
                                : *at == 's' ? "[:space:]"
                                             : NULL;
            if (class)
                buffer_printf(out, in_class ? "%s" : "[%s]", class);
            else if (!*at || isalnum((unsigned char)*at) || (in_class && strchr("]-^", *at)))
                return false;
            else
                buffer_printf(out, in_class || strchr("<>`'", *at) ? "%c" : "\\%c", *at);
            continue;
        }
        buffer_putc(out, *at);
        in_class = in_class ? *at != ']' : *at == '[';
        if (*at == '{')
            return false;
        if (text_starts_with(at, "(?:"))
            at += 2;
        if (strchr("*+?", *at) && at > pattern) {
            quantifiers++;
            repeated_groups += *at != '?' && strchr(")*+?", at[-1]);
        }
    }
    return repeated_groups <= MOST_REPEATED_GROUPS && quantifiers <= MOST_QUANTIFIERS;
}

static bool compile(regex_t *out, const char *pattern)
{
    struct buffer whole = {0};

    buffer_puts(&whole, "^(");
    bool fine = strlen(pattern) <= LONGEST_PATTERN && translate(pattern, &whole);
    buffer_puts(&whole, ")$");
    fine =
        fine && !whole.failed && regcomp(out, buffer_text(&whole), REG_EXTENDED | REG_NOSUB) == 0;
    buffer_free(&whole);
    return fine;
}

bool frame_filter_open(struct frame_filter *filter, const char *drop, const char *keep)
{
    *filter = (struct frame_filter){0};
    filter->has_keep = drop && keep && compile(&filter->keep, keep);
    filter->has_drop = drop && (filter->has_keep || !keep) && compile(&filter->drop, drop);
    return filter->has_drop || !drop;
}

void frame_filter_close(struct frame_filter *filter)
{
    if (filter->has_drop)
        regfree(&filter->drop);
    if (filter->has_keep)
        regfree(&filter->keep);
    map_free(&filter->is_dropped);
}

/* The patterns are for names without their lists of parameters. */
static size_t bare_length(const char *name)
{
    const char *at = name;

    while ((at = strchr(at, '(')) && (text_starts_with(at, "(anonymous namespace)") ||
                                      (at - name >= 8 && text_starts_with(at - 8, "operator()"))))
        at++;
    return at ? (size_t)(at - name) : strlen(name);
}

void frame_filter_judge(struct frame_filter *filter, uint32_t frame, const char *function)
{
    if (!filter->has_drop || map_find(&filter->is_dropped, frame))
        return;
    function += *function == '.';
    char *name = strndup(function, bare_length(function));

    if (name)
        map_put(&filter->is_dropped, frame,
                regexec(&filter->drop, name, 0, NULL, 0) == 0 &&
                    !(filter->has_keep && regexec(&filter->keep, name, 0, NULL, 0) == 0));
    free(name);
}

void frame_filter_apply(const struct frame_filter *filter, struct stack_sink *sink)
{
    uint32_t *frames = sink->frames.items;
    size_t cut = filter->has_drop ? sink->frames.count : 0;

    while (cut > 0 && map_get(&filter->is_dropped, frames[cut - 1], false))
        cut--;
    while (cut > 0 && !map_get(&filter->is_dropped, frames[cut - 1], false))
        cut--;
    if (cut == 0)
        return;
    sink->frames.count -= cut;
    memmove(frames, frames + cut, sink->frames.count * sizeof(*frames));
    job_count(sink->in->job, -(int64_t)cut, NULL);
}

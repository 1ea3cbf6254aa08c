#include "import/formats/trace/chrome_damage.h"

#include <ctype.h>
#include <string.h>

enum {
    WINDOW_BYTES = 256 * 1024,
    EVENT_BYTES = 64 * 1024, /* within which an event shows its phase */
    MOST_DEPTH = 16,         /* of the arguments before it */
};

struct window {
    const char *start, *end;
    bool is_last;
};

static const char *after_spaces(const char *at, const char *end)
{
    while (at < end && isspace((unsigned char)*at))
        at++;
    return at;
}

static bool is_key(const char *at, const char *end, const char *quoted)
{
    size_t length = strlen(quoted);

    if ((size_t)(end - at) < length || memcmp(at, quoted, length) != 0)
        return false;
    at = after_spaces(at + length, end);
    return at < end && *at == ':';
}

/* An object with a key "ph" of its own, which those among the arguments lack. */
static bool starts_event(const struct window *window, const char *at)
{
    const char *end = at + MIN(window->end - at, EVENT_BYTES);
    bool in_string = false;
    int depth = 1;

    if (*at != '{' || (at = after_spaces(at + 1, end)) == end || *at != '"')
        return false;
    for (; at < end && depth > 0 && depth < MOST_DEPTH; at++) {
        if (in_string && *at == '\\' && at + 1 < end)
            at++;
        else if (in_string && *at == '{' && at + 1 < end && at[1] == '"')
            return false;
        else if (in_string)
            in_string = *at != '"';
        else if (*at == '"' && depth == 1 && is_key(at, end, "\"ph\""))
            return true;
        else if (*at == '"')
            in_string = true;
        else
            depth += (*at == '{') - (*at == '}');
    }
    return false;
}

bool chrome_starts_with_event(const char *text, size_t size)
{
    const char *first = after_spaces(text, text + size);

    return first < text + size && starts_event(&(struct window){text, text + size}, first);
}

static bool ends_list(const struct window *window, const char *at)
{
    const char *before = at;

    if (*at != ']')
        return false;
    while (before > window->start && before[-1] != '\n' && isspace((unsigned char)before[-1]))
        before--;
    if (before > window->start && before[-1] != '}' && before[-1] != '\n' && before[-1] != ',')
        return false;
    const char *next = after_spaces(at + 1, window->end);
    const char *second = next < window->end ? after_spaces(next + 1, window->end) : next;

    if (second == window->end)
        return window->is_last && (next == window->end || *next == '}');
    return *next == ',' && *second == '"';
}

static bool starts_section(const struct window *window, const char *at)
{
    static const char *const keys[] = {
        "\"traceEvents\"",     "\"systemTraceEvents\"",   "\"deviceProperties\"",
        "\"distributedInfo\"", "\"baseTimeNanoseconds\"", "\"beginningOfTime\"",
        "\"stackFrames\"",     "\"host_name\"",           "\"traceName\"",
    };

    for (size_t i = 0; *at == '"' && i < COUNT_OF(keys); i++)
        if (is_key(at, window->end, keys[i]))
            return true;
    return false;
}

typedef bool place_test(const struct window *window, const char *at);

static const char *find(const struct window *window, const char *limit, place_test *fits)
{
    const char *at = window->start;

    while (at < limit && !fits(window, at))
        at++;
    return at;
}

static int skip_to(struct input *in, place_test *fits, place_test *or_else, struct chrome_skip *out,
                   struct error *err)
{
    struct window window = {0};

    *out = (struct chrome_skip){0};
    while (!out->found && !window.is_last) {
        ssize_t size = input_peek(in, WINDOW_BYTES, &window.start, err);

        if (size <= 0)
            return (int)size;
        window.is_last = size < WINDOW_BYTES;
        window.end = window.start + MIN(size, WINDOW_BYTES);
        const char *limit = window.end - (window.is_last ? 0 : EVENT_BYTES);
        const char *place = find(&window, limit, fits);

        if (place == limit && or_else)
            place = find(&window, limit, or_else);
        out->found = place < limit;
        for (const char *at = window.start; at < place; at++) {
            out->had_text |= *at != ',' && !isspace((unsigned char)*at);
            if (!isspace((unsigned char)*at))
                out->last = *at;
        }
        input_skip(in, (size_t)(place - window.start));
    }
    return 0;
}

int chrome_skip_to_event(struct input *in, struct chrome_skip *out, struct error *err)
{
    return skip_to(in, starts_event, ends_list, out, err);
}

int chrome_skip_to_section(struct input *in, struct chrome_skip *out, struct error *err)
{
    return skip_to(in, starts_section, NULL, out, err);
}

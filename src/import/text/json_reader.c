/* The one file that uses yajl. */
#include "import/text/json_reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <yajl/yajl_parse.h>

#include "base/units.h"
#include "import/text/json_damage.h"

enum {
    LONGEST_WORD = sizeof("-Infinity"),
    LONGEST_MENDED_VALUE = 16 * 1024,
};

struct parser {
    struct json_reader *reader;
    const struct import_job *job;
    struct input *in;
    struct error *err;
    yajl_handle yajl;
    struct buffer open;  /* "{" or "[" for each container that has not ended */
    size_t silent_depth; /* tokens from this depth on are skipped; SIZE_MAX if none are */
    bool after_key, progressed, replaying;
    int64_t value_count; /* of whole outermost values */
    int64_t mended_at;   /* the offset of the latest repair */
    int64_t string_end; /* the offset of the latest string's closing quote, if strings are mended */
    int64_t mended_count;
    bool after_string;
    int status;
};

static inline int emit(struct parser *parser, enum json_token token, const void *bytes, size_t size)
{
    struct json_reader *reader = parser->reader;
    size_t depth = parser->open.size;

    parser->progressed = true;
    parser->after_key = token == JSON_KEY;
    parser->after_string = token == JSON_STRING;
    if (depth >= parser->silent_depth) {
        if (depth == parser->silent_depth && token != JSON_OBJECT && token != JSON_ARRAY)
            parser->silent_depth = SIZE_MAX;
        return true;
    }
    parser->status = reader->on_token(reader, token, (struct json_text){bytes, size}, depth);
    if (reader->skip) {
        reader->skip = false;
        parser->silent_depth = depth;
    }
    return parser->status == 0;
}

static int on_null(void *context)
{
    return ((struct parser *)context)->replaying || emit(context, JSON_LITERAL, "null", 4);
}

static int on_boolean(void *context, int value)
{
    return emit(context, JSON_LITERAL, value ? "true" : "false", value ? 4 : 5);
}

static int on_number(void *context, const char *text, size_t size)
{
    return emit(context, JSON_NUMBER, text, size);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    struct parser *parser = context;

    if (parser->reader->mends_values)
        parser->string_end =
            parser->in->offset + (int64_t)yajl_get_bytes_consumed(parser->yajl) - 1;
    return emit(parser, JSON_STRING, text, size);
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    return ((struct parser *)context)->replaying || emit(context, JSON_KEY, text, size);
}

static int begin(struct parser *parser, enum json_token token, char bracket)
{
    struct buffer *open = &parser->open;

    if (parser->replaying || !emit(parser, token, "", 0))
        return parser->replaying;
    if (open->size >= (uint64_t)parser->job->settings.limits.depth)
        parser->status = job_check_depth(parser->job, open->size + 1, parser->err);
    else if (open->size + 1 >= open->capacity && !buffer_reserve(open, 1))
        parser->status = error_no_memory(parser->err);
    else
        open->data[open->size++] = bracket;
    return parser->status == 0;
}

static int on_object(void *context)
{
    return begin(context, JSON_OBJECT, '{');
}

static int on_array(void *context)
{
    return begin(context, JSON_ARRAY, '[');
}

static int on_end(void *context)
{
    struct parser *parser = context;

    parser->value_count += --parser->open.size == 0;
    return emit(parser, JSON_END, "", 0) && !parser->reader->pause;
}

static bool feed(struct parser *parser, const char *bytes, size_t size)
{
    return yajl_parse(parser->yajl, (const unsigned char *)bytes, size) == yajl_status_ok;
}

/* yajl cannot go on after an error, so a new parser is led to where a key or a value is due. */
static int restart_at(struct parser *parser, bool is_at_key)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };

    if (parser->yajl)
        yajl_free(parser->yajl);
    parser->yajl = yajl_alloc(&callbacks, NULL, parser);
    if (!parser->yajl)
        return error_no_memory(parser->err);
    yajl_config(parser->yajl, yajl_dont_validate_strings, 1);
    yajl_config(parser->yajl, yajl_allow_multiple_values, 1);
    parser->replaying = true;
    for (size_t i = 0; i < parser->open.size; i++) {
        feed(parser, &parser->open.data[i], 1);
        if (parser->open.data[i] == '{' && !(is_at_key && i + 1 == parser->open.size))
            feed(parser, "\"\":", 3);
    }
    parser->replaying = false;
    return 0;
}

static int restart(struct parser *parser)
{
    return restart_at(parser, false);
}

/* The same, to just after a value. */
static int restart_after_value(struct parser *parser)
{
    int rc = restart(parser);

    parser->replaying = true;
    if (rc == 0)
        feed(parser, "null ", 5);
    parser->replaying = false;
    return rc;
}

static bool is_word_byte(char byte)
{
    return isalpha((unsigned char)byte) || byte == '-';
}

/* If the error at `at` is in NaN or an infinity, the offset of the word's end; otherwise 0. */
static size_t skip_non_finite(const char *bytes, size_t size, size_t at)
{
    static const char *const words[] = {"nan", "inf", "infinity"};
    size_t start = at, end = at;

    while (start > 0 && is_word_byte(bytes[start - 1]))
        start--;
    while (end < size && is_word_byte(bytes[end]))
        end++;
    start += start < end && bytes[start] == '-';
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (end - start == strlen(words[i]) &&
            strncasecmp(bytes + start, words[i], end - start) == 0)
            return end;
    return 0;
}

static int describe_error(struct parser *parser, size_t at)
{
    char *message = (char *)yajl_get_error(parser->yajl, 0, NULL, 0);
    const char *cause = message && strchr(message, ':') ? strchr(message, ':') + 2 : "bad syntax";

    error_describe(parser->err, "offset %" PRId64 ": expected valid JSON: %.*s",
                   parser->in->offset + (int64_t)at - (at > 0), (int)strcspn(cause, "\n"), cause);
    yajl_free_error(parser->yajl, (unsigned char *)message);
    return -EINVAL;
}

/* Lets the reader skip past the error at `at`. */
static int recover(struct parser *parser, size_t at)
{
    struct json_reader *reader = parser->reader;
    int rc = describe_error(parser, at);

    if (!reader->on_damage || (parser->open.size == 0 && parser->value_count == 0))
        return rc;
    rc = reader->on_damage(reader, at, &parser->open.size);
    parser->silent_depth = SIZE_MAX;
    parser->after_key = false;
    parser->progressed = true;
    return rc < 0 ? rc : restart_at(parser, true);
}

/* After yajl has stopped in the bytes: how many of them are dealt with, or a negative errno. */
static ssize_t mend(struct parser *parser, const char *bytes, size_t size)
{
    size_t at = MIN(yajl_get_bytes_consumed(parser->yajl), size), depth = parser->open.size;
    bool in_array = depth > 0 && parser->open.data[depth - 1] == '[';
    int last = at > 0 ? bytes[at - 1] : 0;
    size_t word_end = in_array || parser->after_key ? skip_non_finite(bytes, size, at) : 0;
    bool lacks_value = parser->after_key && (last == ',' || last == '}');
    bool spare_comma = depth > 0 && !parser->after_key && last == (in_array ? ']' : '}');
    int64_t offset = parser->in->offset + (int64_t)at;

    if ((!word_end && !lacks_value && !spare_comma) || offset == parser->mended_at)
        return recover(parser, at);
    parser->mended_at = offset;
    if (!word_end && !lacks_value)
        return restart_after_value(parser) < 0 ? -ENOMEM : (ssize_t)at - 1;
    if (restart(parser) < 0)
        return -ENOMEM;
    feed(parser, "null ", 5);
    return parser->status < 0 ? parser->status : (ssize_t)(word_end ? word_end : at - 1);
}

/* Past the closing quote of the unescaped string that caused the error; NULL if none did. */
static const char *mend_string(struct parser *parser, const char *bytes, const char *at,
                               const char *limit)
{
    bool in_array = parser->open.data[parser->open.size - 1] == '[';

    /* yajl has either taken a quote inside for the end, or stopped before it gave the string. */
    if (parser->after_string && parser->string_end >= parser->in->offset) {
        const char *closed = bytes + (parser->string_end - parser->in->offset);
        const char *end = json_string_end(closed, limit, in_array);

        if (end && end > closed)
            return end + 1;
    }
    const char *start = in_array || parser->after_key ? json_string_start(bytes, at) : NULL;
    const char *end = start ? json_string_end(at, limit, in_array) : NULL;

    if (end)
        emit(parser, JSON_STRING, start, (size_t)(end - start));
    return end ? end + 1 : NULL;
}

/* As `mend`, for an error that is described already. */
static ssize_t mend_value(struct parser *parser, size_t at)
{
    const char *bytes;
    ssize_t size = input_peek(parser->in, at + LONGEST_MENDED_VALUE, &bytes, parser->err);

    if (size < 0)
        return size;
    const char *limit = bytes + MIN((size_t)size, at + LONGEST_MENDED_VALUE);
    const char *end = mend_string(parser, bytes, bytes + at, limit);
    bool in_array = parser->open.data[parser->open.size - 1] == '[';

    if (!end && in_array && at > 0 && bytes[at - 1] == ',')
        return restart(parser) < 0 ? -ENOMEM : (ssize_t)at;
    if (!end && !in_array && (end = json_member_end(bytes + at, limit)) && parser->after_key)
        emit(parser, JSON_LITERAL, "null", 4);
    if (!end || parser->status < 0)
        return end ? parser->status : -EINVAL;
    parser->after_string = false;
    parser->mended_count++;
    return restart_after_value(parser) < 0 ? -ENOMEM : end - bytes;
}

/* Keeps a word that may be NaN in one piece. */
static size_t without_split_word(const char *bytes, size_t size)
{
    size_t end = size;

    while (end > 0 && size - end < LONGEST_WORD && is_word_byte(bytes[end - 1]))
        end--;
    return end > 0 && size - end < LONGEST_WORD ? end : size;
}

static int hand_over(struct parser *parser)
{
    input_skip(parser->in, yajl_get_bytes_consumed(parser->yajl));
    parser->reader->pause = false;
    int rc = parser->reader->on_pause(parser->reader, parser->in);
    return rc < 0 ? rc : restart_after_value(parser);
}

/* As `mend`, whatever made yajl stop. */
static ssize_t handle_stop(struct parser *parser, const char *bytes, size_t size)
{
    if (parser->status < 0)
        return error_prefix(parser->err, parser->status, "offset %" PRId64,
                            parser->in->offset + (int64_t)yajl_get_bytes_consumed(parser->yajl));
    if (parser->reader->pause)
        return hand_over(parser);
    size_t at = MIN(yajl_get_bytes_consumed(parser->yajl), size);
    ssize_t taken = mend(parser, bytes, size);
    bool is_bad_syntax = taken == -EINVAL && parser->status == 0 && parser->open.size > 0;

    return is_bad_syntax && parser->reader->mends_values ? mend_value(parser, at) : taken;
}

/* After yajl has stopped in the bytes: whether only something that is no JSON follows. */
static bool ends_here(struct parser *parser, const char *bytes, size_t size)
{
    size_t at = MIN(yajl_get_bytes_consumed(parser->yajl), size);

    if (parser->status < 0 || parser->open.size > 0 || parser->value_count == 0)
        return false;
    /* A closing fence, and the end-of-file byte of DOS, are not data. */
    if (at > 0 && (bytes[at - 1] == '`' || bytes[at - 1] == '\x1a'))
        return true;
    if (!parser->reader->on_damage)
        job_warn(parser->in->job, "Skipped what follows the JSON in %s.", parser->in->name);
    return !parser->reader->on_damage;
}

static bool is_remark(const char *line)
{
    return *line == '#' || *line == '`' || *line == '/';
}

const char *json_skip_remarks(const char *text)
{
    for (text += strspn(text, " \t\n"); is_remark(text); text += strspn(text, " \t\n"))
        text += strcspn(text, "\n");
    return text;
}

static int skip_remarks(struct input *in, struct error *err)
{
    for (bool in_remark = false;; input_skip(in, 1)) {
        const char *next;
        ssize_t size = input_peek(in, 1, &next, err);
        if (size <= 0 || in->offset > IMPORT_HEAD_BYTES)
            return (int)MIN(size, 0);
        in_remark = (in_remark || is_remark(next)) && *next != '\n' && *next != '\r';
        if (!in_remark && !isspace((unsigned char)*next))
            return 0;
    }
}

/* Points at the next bytes for yajl. A string can be mended only if it lies in one piece. */
static ssize_t next_piece(struct parser *parser, size_t token_bytes, const char **bytes)
{
    size_t least = parser->reader->mends_values ? 2 * LONGEST_MENDED_VALUE : LONGEST_WORD;
    /* yajl reads an unfinished token again with each piece, so pieces grow with the token. */
    ssize_t size = input_peek(parser->in, MAX(token_bytes, least), bytes, parser->err);

    if (size <= 0)
        return size;
    if (parser->reader->mends_values && (size_t)size >= least)
        size = json_last_break(*bytes + size - LONGEST_MENDED_VALUE, *bytes + size) - *bytes;
    return (ssize_t)without_split_word(*bytes, (size_t)size);
}

static int parse(struct parser *parser)
{
    size_t token_bytes = 0;

    for (;;) {
        const char *bytes;
        ssize_t size = next_piece(parser, token_bytes, &bytes);
        if (size <= 0)
            return (int)size;
        parser->progressed = false;
        if (!feed(parser, bytes, (size_t)size)) {
            if (ends_here(parser, bytes, (size_t)size))
                return 0;
            if ((size = handle_stop(parser, bytes, (size_t)size)) < 0)
                return (int)size;
        }
        input_skip(parser->in, (size_t)size);
        token_bytes = parser->progressed ? 0 : token_bytes + (size_t)size;
        if (job_check_line(parser->in->job, token_bytes, parser->err) < 0)
            return error_prefix(parser->err, -EFBIG, "offset %" PRId64, parser->in->offset);
    }
}

static void release(struct parser *parser)
{
    if (parser->yajl)
        yajl_free(parser->yajl);
    buffer_free(&parser->open);
}

int json_read(struct input *in, struct json_reader *reader, struct error *err)
{
    struct parser parser = {.reader = reader,
                            .job = in->job,
                            .in = in,
                            .err = err,
                            .silent_depth = SIZE_MAX,
                            .mended_at = -1};
    int rc = restart(&parser);

    rc = rc < 0 ? rc : skip_remarks(in, err);
    if (rc == 0)
        rc = parse(&parser);
    if (rc == 0 && parser.open.size > 0)
        input_mark_cut(in);
    if (parser.mended_count > 0)
        job_warn(in->job, "Cut short or left out %s of the values in %s, which are no valid JSON.",
                 units_count(parser.mended_count).text, in->name);
    release(&parser);
    return rc;
}

struct json_unescaper {
    yajl_handle yajl;
    struct buffer text;
};

static int keep_string(void *text, const unsigned char *bytes, size_t size)
{
    buffer_append(text, bytes, size);
    return true;
}

static struct json_unescaper *unescaper_new(void)
{
    static const yajl_callbacks callbacks = {.yajl_string = keep_string};
    struct json_unescaper *unescaper = calloc(1, sizeof(*unescaper));

    if (!unescaper || !(unescaper->yajl = yajl_alloc(&callbacks, NULL, &unescaper->text))) {
        free(unescaper);
        return NULL;
    }
    yajl_config(unescaper->yajl, yajl_dont_validate_strings, 1);
    yajl_config(unescaper->yajl, yajl_allow_multiple_values, 1);
    return unescaper;
}

bool json_unescape(struct json_unescaper **unescaper, struct json_text *text)
{
    if (!*unescaper && !(*unescaper = unescaper_new()))
        return false;
    struct buffer *plain = &(*unescaper)->text;

    buffer_clear(plain);
    bool is_valid = yajl_parse((*unescaper)->yajl, (const unsigned char *)text->bytes,
                               text->size) == yajl_status_ok;
    *text = (struct json_text){buffer_text(plain), plain->size};
    return is_valid && !plain->failed;
}

void json_unescaper_free(struct json_unescaper *unescaper)
{
    if (!unescaper)
        return;
    yajl_free(unescaper->yajl);
    buffer_free(&unescaper->text);
    free(unescaper);
}

#include "import/text/json_fields.h"

#include <string.h>

#include "base/parse.h"

/* The paths that begin with the way to a value, and that way's length. */
struct place {
    uint64_t paths;
    size_t length;
};

struct container {
    struct place inner; /* an object's own, or that of a list's items */
    int field, item_field;
    bool is_list;
};

struct field_reader {
    struct json_reader json; /* first, so that the handler can find the rest */
    const struct json_fields *fields;
    ARRAY(struct container) open;
    struct place after_key;
    struct error *err;
};

static struct place step(const struct json_fields *fields, struct place from, char mark,
                         struct json_text name)
{
    struct place to = {0, from.length + 1 + name.size};

    for (uint64_t rest = from.paths; rest; rest &= rest - 1) {
        int field = __builtin_ctzll(rest);
        const char *path = fields->paths[field] + from.length;

        if (*path++ == mark && strcspn(path, ".[") == name.size &&
            memcmp(path, name.bytes, name.size) == 0)
            to.paths |= UINT64_C(1) << field;
    }
    return to;
}

static int field_at(const struct json_fields *fields, struct place place)
{
    for (uint64_t rest = place.paths; rest; rest &= rest - 1)
        if (fields->paths[__builtin_ctzll(rest)][place.length] == '\0')
            return __builtin_ctzll(rest);
    return 0;
}

static struct place place_of(const struct json_fields *fields, const char *path)
{
    struct place place = {0, strlen(path)};

    for (size_t field = 1; field < fields->count; field++)
        if (strncmp(fields->paths[field], path, place.length) == 0)
            place.paths |= UINT64_C(1) << field;
    return place;
}

static bool enter(struct field_reader *reader, struct place place, int field, bool is_list)
{
    const struct json_fields *fields = reader->fields;

    if (fields->same_as && fields->same_as[field])
        place = place_of(fields, fields->paths[fields->same_as[field]]);
    if (is_list)
        place = step(fields, place, '[', (struct json_text){"]", 1});
    return ARRAY_PUSH(&reader->open,
                      (struct container){place, field, field_at(fields, place), is_list});
}

static int on_token(struct json_reader *json, enum json_token token, struct json_text text,
                    size_t depth UNUSED)
{
    struct field_reader *reader = (struct field_reader *)json;
    const struct json_fields *fields = reader->fields;
    const struct container *around = &reader->open.items[reader->open.count - 1];
    int field = around->is_list ? around->item_field : 0;

    if (token == JSON_KEY) {
        reader->after_key = step(fields, around->inner, '.', text);
        json->skip = reader->after_key.paths == 0;
        return 0;
    }
    if (token == JSON_END) {
        field = around->field;
        reader->open.count--;
    } else if (!around->is_list) {
        field = field_at(fields, reader->after_key);
    }
    if ((token == JSON_OBJECT || token == JSON_ARRAY) &&
        !enter(reader, around->is_list ? around->inner : reader->after_key, field,
               token == JSON_ARRAY))
        return error_no_memory(reader->err);
    return field ? fields->on_field(fields->context, field, token, text) : 0;
}

int json_read_fields(struct input *in, const struct json_fields *fields, struct error *err)
{
    struct field_reader reader = {
        .json = {.on_token = on_token, .mends_values = true}, .fields = fields, .err = err};
    struct container file = {.inner = place_of(fields, ""), .is_list = true};
    int rc =
        ARRAY_PUSH(&reader.open, file) ? json_read(in, &reader.json, err) : error_no_memory(err);

    ARRAY_FREE(&reader.open);
    return rc;
}

double json_number(enum json_token token, struct json_text text)
{
    char digits[64];
    int64_t whole;
    double value;

    if ((token != JSON_NUMBER && token != JSON_STRING) || text.size >= sizeof(digits))
        return NAN;
    memcpy(digits, text.bytes, text.size);
    digits[text.size] = '\0';
    return parse_int(digits, &whole) ? (double)whole : parse_double(digits, &value) ? value : NAN;
}

bool json_head_has_key(const char *head, const char *key)
{
    const char *at = json_skip_remarks(head);
    size_t length = strlen(key);

    if (*at++ != '{')
        return false;
    for (size_t depth = 1; *at && depth > 0; at += *at != '\0') {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (*at != '"')
            continue;
        const char *text = ++at;
        while (*at && *at != '"')
            at += *at == '\\' && at[1] ? 2 : 1;
        if (depth == 1 && *at && (size_t)(at - text) == length && memcmp(text, key, length) == 0 &&
            at[1 + strspn(at + 1, " \t\n")] == ':')
            return true;
    }
    return false;
}

#include "base/json_writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/unknown.h"

static void put_string(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    while (*text) {
        uint32_t character;
        size_t length = utf8_decode(text, 4, &character);

        if (length == 0) {
            fprintf(out, "\\\\x%02x", (unsigned char)*text++);
        } else if (character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
                   character == 0x2028 || character == 0x2029) {
            fprintf(out, "\\u%04x", character);
            text += length;
        } else {
            if (character == '"' || character == '\\')
                putc_unlocked('\\', out);
            while (length-- > 0)
                putc_unlocked(*text++, out);
        }
    }
    putc_unlocked('"', out);
}

static void begin_value(struct json_writer *json, const char *key)
{
    bool spaced = json->depth > 0 && json->depth <= json->indent_depth;

    if (json->has_items)
        putc_unlocked(',', json->out);
    if (spaced)
        fprintf(json->out, "\n%*s", json->depth * 2, "");
    if (key) {
        put_string(json->out, key);
        fputs(spaced ? ": " : ":", json->out);
    }
    json->has_items = true;
}

static void begin_container(struct json_writer *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->depth++;
    json->has_items = false;
}

static void end_container(struct json_writer *json, char bracket)
{
    if (json->depth-- <= json->indent_depth && json->has_items)
        fprintf(json->out, "\n%*s", json->depth * 2, "");
    putc_unlocked(bracket, json->out);
    json->has_items = json->depth > 0;
    if (json->depth == 0)
        putc_unlocked('\n', json->out);
}

void json_begin_object(struct json_writer *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
    end_container(json, ']');
}

static void put_literal(struct json_writer *json, const char *key, const char *literal)
{
    begin_value(json, key);
    fputs(literal, json->out);
}

void json_null(struct json_writer *json, const char *key)
{
    put_literal(json, key, "null");
}

void json_bool(struct json_writer *json, const char *key, bool value)
{
    put_literal(json, key, value ? "true" : "false");
}

void json_string(struct json_writer *json, const char *key, const char *text)
{
    if (!text) {
        json_null(json, key);
        return;
    }
    begin_value(json, key);
    put_string(json->out, text);
}

void json_int(struct json_writer *json, const char *key, int64_t value)
{
    json_decimal(json, key, value, 0);
}

void json_decimal(struct json_writer *json, const char *key, int64_t value, int decimals)
{
    char digits[48] = "", *at = digits + sizeof(digits) - 1;

    if (!known(value)) {
        json_null(json, key);
        return;
    }
    int64_t rest = value < 0 ? -value : value;
    for (; decimals > 0 && rest % 10 == 0; decimals--)
        rest /= 10;
    for (int place = 0; place <= decimals || rest > 0; place++, rest /= 10) {
        if (place == decimals && place > 0)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (value < 0)
        *--at = '-';
    put_literal(json, key, at);
}

void json_double(struct json_writer *json, const char *key, double value)
{
    char text[40] = "null";

    /* The fewest digits that read back as the same value. */
    for (int digits = 15; digits <= 17 && isfinite(value); digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    put_literal(json, key, text);
}

#include "import/formats/profile/marshal.h"

#include <inttypes.h>
#include <string.h>

enum {
    FLAG_NUMBERED = 0x80, /* a later reference may stand for it */
    DIGIT_BITS = 15,
    DEEPEST = 16,
    DICT_END = 1, /* as a result */
    CUT = -ERANGE,
};

typedef ARRAY(struct marshal_value) value_array;

struct parser {
    struct input *in;
    struct marshal *out;
    value_array pending; /* members of the containers that have not ended */
    value_array numbered, interned;
    struct error *err;
};

/* The bytes last until the next call. */
static int take(struct parser *parser, size_t size, const char **bytes)
{
    ssize_t got = input_peek(parser->in, size, bytes, parser->err);

    if (got < (ssize_t)size)
        return got < 0 ? (int)got : CUT;
    input_skip(parser->in, size);
    return 0;
}

static int take_unsigned(struct parser *parser, size_t size, uint64_t *out)
{
    const char *bytes;
    int rc = take(parser, size, &bytes);

    for (*out = 0; rc == 0 && size-- > 0;)
        *out = *out << 8 | (uint8_t)bytes[size];
    return rc;
}

static int read_number(struct parser *parser, int code, struct marshal_value *value)
{
    uint64_t bits;
    int rc = take_unsigned(parser, code == 'g' || code == 'I' ? 8 : 4, &bits);

    *value = (struct marshal_value){MARSHAL_NUMBER,
                                    .number = code == 'I' ? (double)(int64_t)bits : (int32_t)bits};
    if (code == 'g')
        memcpy(&value->number, &bits, sizeof(bits));
    if (code != 'l')
        return rc;
    double digits = value->number, scale = digits < 0 ? -1 : 1;

    value->number = 0;
    for (int64_t i = (int64_t)fabs(digits); rc == 0 && i > 0; i--, scale *= 1 << DIGIT_BITS) {
        rc = take_unsigned(parser, 2, &bits);
        value->number += (double)bits * scale;
    }
    return rc;
}

static int read_text(struct parser *parser, int code, struct marshal_value *value)
{
    const char *bytes = "";
    uint64_t size;
    int rc = take_unsigned(parser, code == 'z' || code == 'Z' ? 1 : 4, &size);

    rc = rc < 0 ? rc : job_check_line(parser->in->job, size, parser->err);
    if (rc < 0 || (size > 0 && (rc = take(parser, size, &bytes)) < 0))
        return rc;
    *value =
        (struct marshal_value){MARSHAL_TEXT, .text = pool_add(&parser->out->texts, bytes, size)};
    return value->text && (code != 't' || ARRAY_PUSH(&parser->interned, *value))
               ? 0
               : error_no_memory(parser->err);
}

static int read_reference(struct parser *parser, const value_array *known_values,
                          struct marshal_value *value)
{
    uint64_t index;
    int rc = take_unsigned(parser, 4, &index);

    if (rc == 0 && index >= known_values->count)
        return error_set(parser->err, -EINVAL, "a reference to nothing");
    if (rc == 0)
        *value = known_values->items[index];
    return rc;
}

static int read_value(struct parser *parser, int depth, struct marshal_value *value);

/* Even after an error, the value holds the members that were whole. */
static int read_container(struct parser *parser, int code, int depth, struct marshal_value *value)
{
    size_t first = parser->pending.count;
    uint64_t count = UINT32_MAX;
    int rc = code == '{' ? 0 : take_unsigned(parser, code == ')' ? 1 : 4, &count);

    if (depth > DEEPEST)
        return error_set(parser->err, -EINVAL, "nested more deeply than a profile is");
    for (struct marshal_value member; rc == 0 && count > 0; count--) {
        if ((rc = read_value(parser, depth + 1, &member)) == 0)
            rc = ARRAY_PUSH(&parser->pending, member) ? job_count(parser->in->job, 1, parser->err)
                                                      : error_no_memory(parser->err);
    }
    *value = (struct marshal_value){code == '{' ? MARSHAL_DICT : MARSHAL_TUPLE,
                                    .first = parser->out->members.count};
    for (size_t i = first; i < parser->pending.count; i++, value->count++)
        if (!ARRAY_PUSH(&parser->out->members, parser->pending.items[i]))
            return error_no_memory(parser->err);
    parser->pending.count = first;
    return MIN(rc, 0);
}

static int read_value(struct parser *parser, int depth, struct marshal_value *value)
{
    uint64_t byte;
    int rc = take_unsigned(parser, 1, &byte), code = (int)(byte & ~(uint64_t)FLAG_NUMBERED);
    size_t number = parser->numbered.count;

    *value = (struct marshal_value){0};
    if (rc < 0 || code == '0')
        return rc < 0 ? rc : DICT_END;
    if ((byte & FLAG_NUMBERED) && !ARRAY_PUSH(&parser->numbered, *value))
        return error_no_memory(parser->err);
    if (code == 0 || !strchr("iIlgzZaAuts{()[rRNTF", code))
        return error_set(parser->err, -EINVAL, "expected a number, text, tuple or dictionary");
    if (strchr("iIlg", code))
        rc = read_number(parser, code, value);
    else if (strchr("zZaAuts", code))
        rc = read_text(parser, code, value);
    else if (strchr("{()[", code))
        rc = read_container(parser, code, depth, value);
    else if (code == 'r' || code == 'R')
        rc = read_reference(parser, code == 'r' ? &parser->numbered : &parser->interned, value);
    if (byte & FLAG_NUMBERED)
        parser->numbered.items[number] = *value;
    return rc;
}

int marshal_read_dict(struct input *in, struct marshal *out, struct error *err)
{
    struct parser parser = {.in = in, .out = out, .err = err};
    int rc = read_value(&parser, 0, &out->root);

    ARRAY_FREE(&parser.pending);
    ARRAY_FREE(&parser.numbered);
    ARRAY_FREE(&parser.interned);
    if (rc == CUT)
        input_mark_cut(in);
    else if (rc < 0)
        return error_prefix(err, rc, "offset %" PRId64, in->offset);
    return out->root.type == MARSHAL_DICT
               ? 0
               : error_set(err, -EINVAL, "offset 0: expected a marshalled dictionary");
}

void marshal_free(struct marshal *marshal)
{
    ARRAY_FREE(&marshal->members);
    pool_free(&marshal->texts);
}

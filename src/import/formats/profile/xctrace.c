/*
 * The XML that `xctrace export` makes of a time-profile or cpu-profile table. Each row is a sample.
 * An element that repeats is written once with an id, and from then on as a reference to it.
 */
#include <expat.h>
#include <string.h>

#include "base/parse.h"
#include "import/formats/profile/profiles.h"

enum element {
    OTHER,
    ROW,
    TIME,
    WEIGHT,
    CYCLES,
    THREAD,
    PROCESS,
    PID,
    BACKTRACE,
    FRAME,
    BINARY,
};

static const struct {
    const char *name;
    enum element element;
} element_names[] = {
    {"frame", FRAME},
    {"binary", BINARY},
    {"row", ROW},
    {"weight", WEIGHT},
    {"sample-time", TIME},
    {"cycle-weight", CYCLES},
    {"thread", THREAD},
    {"process", PROCESS},
    {"backtrace", BACKTRACE},
    {"pid", PID},
    {"tagged-backtrace", BACKTRACE},
};

/* What an element stands for: a number, a process's pid and name, a frame's or a stack's id. */
struct value {
    enum element element;
    int64_t number;
    const char *name, *module;
};

struct open_element {
    struct value value;
    int64_t id;
    bool is_reference;
};

struct table {
    struct stack_sink *sink;
    XML_Parser parser;
    int status;
    struct error *err;
    ARRAY(struct open_element) open;
    ARRAY(struct value) values;
    struct map value_by_id;
    struct pool texts;
    char digits[24];
    size_t digit_count;
    struct value row[BINARY + 1];
    int64_t row_count, sample_count;
};

static bool recognizes(const void *head, size_t size UNUSED)
{
    const char *text = head;

    return text[strspn(text, " \t\n")] == '<' &&
           (strstr(text, "<trace-query-result") || strstr(text, "<trace-toc"));
}

static void fail_if(struct table *table, int rc)
{
    if (rc < 0 && table->status == 0) {
        table->status = rc;
        XML_StopParser(table->parser, XML_FALSE);
    }
}

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return NULL;
}

static const char *keep_name(struct table *table, enum element element, const char **attributes)
{
    const char *text = attribute(attributes, element == PROCESS  ? "fmt"
                                             : element == BINARY ? "path"
                                                                 : "name");

    text = text ? text : attribute(attributes, element == FRAME ? "addr" : "name");
    if (!text)
        return NULL;
    /* A process is "NAME (PID)". */
    const char *pid = element == PROCESS ? strrchr(text, '(') : NULL;
    return pool_add(&table->texts, text,
                    pid && pid > text ? (size_t)(pid - text) - 1 : strlen(text));
}

static void begin_element(void *context, const char *name, const char **attributes)
{
    struct table *table = context;
    struct open_element open = {.value.number = UNKNOWN, .id = UNKNOWN};
    const char *reference = attribute(attributes, "ref"), *id = attribute(attributes, "id");

    for (size_t i = 0; !open.value.element && i < COUNT_OF(element_names); i++)
        if (strcmp(name, element_names[i].name) == 0)
            open.value.element = element_names[i].element;
    open.is_reference = reference && parse_int(reference, &open.id);
    if (open.is_reference) {
        const uint64_t *index = map_find(&table->value_by_id, (uint64_t)open.id);
        if (index && table->values.items[*index].element == open.value.element)
            open.value = table->values.items[*index];
    } else if (open.value.element != OTHER) {
        open.value.name = keep_name(table, open.value.element, attributes);
        if (id)
            parse_int(id, &open.id);
    }
    for (size_t i = 0; open.value.element == ROW && i < COUNT_OF(table->row); i++)
        table->row[i] = (struct value){.number = UNKNOWN};
    table->digit_count = 0;
    fail_if(table, ARRAY_PUSH(&table->open, open)
                       ? job_check_depth(table->sink->in->job, table->open.count, table->err)
                       : error_no_memory(table->err));
}

static void add_text(void *context, const char *text, int length)
{
    struct table *table = context;

    for (int i = 0; i < length && table->digit_count < sizeof(table->digits) - 1; i++)
        if (!strchr(" \t\r\n", text[i]))
            table->digits[table->digit_count++] = text[i];
}

static int write_row(struct table *table)
{
    const struct value *row = table->row;
    const struct value *owner = row[PROCESS].element ? &row[PROCESS] : &row[THREAD];
    bool cycles = known(row[CYCLES].number), timed = known(row[WEIGHT].number);

    table->row_count++;
    /* A row without a stack has a <sentinel/> in its place. */
    if (!known(row[BACKTRACE].number) || known_or(row[TIME].number, 0) < 0 ||
        known_or(row[cycles ? CYCLES : WEIGHT].number, 0) < 0)
        return 0;
    struct stack_sample sample = sink_blank_sample(
        writer_event(table->sink->out, cycles ? "cycles" : "cpu",
                     timed && !cycles ? "nanoseconds" : "count"),
        (uint32_t)row[BACKTRACE].number, 1, known_or(row[cycles ? CYCLES : WEIGHT].number, 1));
    sample.time_ns = row[TIME].number;
    sample.program = owner->name;
    table->sample_count++;
    return sink_write(table->sink, owner->number, sample, table->err);
}

static void finish_value(struct table *table, struct value *value)
{
    enum element element = value->element;

    table->digits[table->digit_count] = '\0';
    if (element == TIME || element == WEIGHT || element == CYCLES || element == PID)
        parse_int(table->digits, &value->number);
    else if (element == FRAME)
        value->number =
            writer_frame(table->sink->out, value->name ? value->name : "[unknown]", value->module);
    else if (element == BACKTRACE && !known(value->number))
        value->number = sink_take_stack(table->sink);
}

static int hand_to_parent(struct table *table, struct value value, struct value *parent)
{
    if (parent->element == ROW)
        table->row[value.element] = value;
    else if (parent->element == BACKTRACE && value.element == FRAME && known(value.number))
        return sink_push(table->sink, (uint32_t)value.number, table->err);
    else if (parent->element == FRAME && value.element == BINARY)
        parent->module = value.name;
    else if ((parent->element == PROCESS && value.element == PID) ||
             (parent->element == BACKTRACE && value.element == BACKTRACE))
        parent->number = value.number;
    else if (parent->element == THREAD && value.element == PROCESS)
        *parent = (struct value){THREAD, value.number, value.name, NULL};
    return 0;
}

static void end_element(void *context, const char *name UNUSED)
{
    struct table *table = context;

    if (table->status < 0)
        return;
    struct open_element closed = table->open.items[--table->open.count];
    if (closed.value.element == OTHER)
        return;
    if (!closed.is_reference)
        finish_value(table, &closed.value);
    if (!closed.is_reference && known(closed.id))
        fail_if(table,
                ARRAY_PUSH(&table->values, closed.value) &&
                        map_put(&table->value_by_id, (uint64_t)closed.id, table->values.count - 1)
                    ? job_count(table->sink->in->job, 1, table->err)
                    : error_no_memory(table->err));
    if (closed.value.element == ROW)
        fail_if(table, write_row(table));
    else if (table->open.count > 0)
        fail_if(table, hand_to_parent(table, closed.value,
                                      &table->open.items[table->open.count - 1].value));
}

/* Refusing this refuses entities, which can expand without bound. */
static void refuse_doctype(void *context, const char *name UNUSED, const char *system UNUSED,
                           const char *public UNUSED, int internal UNUSED)
{
    struct table *table = context;

    fail_if(table, error_set(table->err, -EINVAL, "expected no DOCTYPE in xctrace's XML"));
}

static int parse_all(struct table *table, struct error *err)
{
    struct input *in = table->sink->in;
    const char *bytes;
    ssize_t size;
    int64_t given = 0;

    while ((size = input_peek(in, 1, &bytes, err)) > 0) {
        size_t blanks = 0;
        /* Expat takes nothing before the declaration. */
        while (given == 0 && blanks < (size_t)size && strchr(" \t\r\n", bytes[blanks]))
            blanks++;
        given += size - (ssize_t)blanks;
        bool parsed = XML_Parse(table->parser, bytes + blanks, (int)(size - (ssize_t)blanks),
                                XML_FALSE) == XML_STATUS_OK;
        input_skip(in, (size_t)size);
        if (!parsed && table->status == 0)
            table->status = error_set(err, -EINVAL, "expected XML: %s",
                                      XML_ErrorString(XML_GetErrorCode(table->parser)));
        int64_t parsed_bytes = XML_GetCurrentByteIndex(table->parser);
        if (parsed && parsed_bytes >= 0)
            table->status = job_check_line(in->job, (size_t)(given - parsed_bytes), err);
        if (table->status < 0)
            return error_prefix(err, table->status, "line %lu",
                                (unsigned long)XML_GetCurrentLineNumber(table->parser));
    }
    if (size == 0 && XML_Parse(table->parser, "", 0, XML_TRUE) != XML_STATUS_OK)
        input_mark_cut(in);
    return size < 0 ? (int)size : table->status;
}

int xctrace_read(struct stack_sink *sink, struct error *err)
{
    struct table table = {.sink = sink, .parser = XML_ParserCreate("UTF-8"), .err = err};

    if (!table.parser)
        return error_no_memory(err);
    XML_SetUserData(table.parser, &table);
    XML_SetElementHandler(table.parser, begin_element, end_element);
    XML_SetCharacterDataHandler(table.parser, add_text);
    XML_SetStartDoctypeDeclHandler(table.parser, refuse_doctype);
    int rc = parse_all(&table, err);

    if (rc == 0 && table.sample_count == 0)
        rc = error_set(err, -EINVAL,
                       "expected rows with a backtrace; export the table with --xpath "
                       "'/trace-toc/run[@number=\"1\"]/data/table[@schema=\"time-profile\"]'");
    else if (rc == 0 && table.sample_count < table.row_count)
        job_warn(sink->in->job,
                 "Left out %lld of the %lld samples in %s, for lack of a stack, "
                 "or for a negative time or weight.",
                 (long long)(table.row_count - table.sample_count), (long long)table.row_count,
                 sink->in->name);
    XML_ParserFree(table.parser);
    ARRAY_FREE(&table.open);
    ARRAY_FREE(&table.values);
    map_free(&table.value_by_id);
    pool_free(&table.texts);
    return rc;
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(xctrace_read, in, out, err);
}

const struct importer xctrace_importer = {"xctrace", recognizes, import};

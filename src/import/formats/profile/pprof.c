/* pprof's protocol buffer, as Go, gperftools' pprof, TensorFlow and many others write it. */
#include <pprof.pb-c.h>
#include <string.h>

#include "base/varint.h"
#include "import/formats/profile/frame_filter.h"
#include "symbols/space.h"

enum {
    WIRE_NUMBER = 0,
    WIRE_BYTES = 2,
    LAST_FIELD = 15,
    /* Bit N is set if field N of a profile is a message; or is one, a text or a packed list. */
    MESSAGE_FIELDS = 1 << 1 | 1 << 2 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 11,
    BYTES_FIELDS = MESSAGE_FIELDS | 1 << 6 | 1 << 13,
};

struct field {
    uint64_t number;
    bool has_bytes;
    struct byte_reader bytes;
};

/* False, with in->failed set if the bytes ran out, unless a field that pprof may have is next. */
static bool next_field(struct byte_reader *in, struct field *field)
{
    uint64_t tag = varint_get(in);

    *field = (struct field){.number = tag >> 3, .has_bytes = (tag & 7) == WIRE_BYTES};
    if (field->number == 0 || field->number > LAST_FIELD ||
        (!field->has_bytes && (tag & 7) != WIRE_NUMBER))
        return false;
    uint64_t value = varint_get(in);
    in->failed |= field->has_bytes && value > (uint64_t)(in->end - in->at);
    if (!in->failed && field->has_bytes) {
        field->bytes = byte_reader_of(in->at, value);
        in->at += value;
    }
    return !in->failed;
}

/* The format has no signature, so this asks for several fields, and only such as a profile has. */
static bool recognizes(const void *head, size_t size)
{
    struct byte_reader in = byte_reader_of(head, size);
    struct field field, inner;
    size_t count = 0, messages = 0;

    for (; next_field(&in, &field); count++) {
        if (field.has_bytes != (BYTES_FIELDS >> field.number & 1) && field.number != 13)
            return false;
        if (!(MESSAGE_FIELDS >> field.number & 1))
            continue;
        messages += field.bytes.at != field.bytes.end;
        while (field.bytes.at != field.bytes.end)
            if (!next_field(&field.bytes, &inner))
                return false;
    }
    return in.failed && count >= 3 && messages > 0;
}

/* How much of a file that is cut inside a field can be read. */
static size_t whole_size(const struct buffer *file)
{
    struct byte_reader in = byte_reader_of(file->data, file->size);
    size_t size = 0;

    for (struct field field; next_field(&in, &field);)
        size = file->size - (size_t)(in.end - in.at);
    return in.failed ? size : file->size;
}

/* The columns of a sample's values that make one event. */
struct column {
    size_t count, weight;
    int64_t period; /* if there is no count, what one sample weighs */
    uint32_t event;
};

struct reader {
    struct stack_sink *sink;
    const Pprof__Profile *profile;
    struct map mappings, locations, functions; /* from an id to an index */
    ARRAY(struct column) columns;
    struct symbols symbols;
    struct address_space space;
    struct frame_filter filter;
    bool has_negative;
};

static const char *text_at(const struct reader *reader, int64_t index)
{
    return index > 0 && (uint64_t)index < reader->profile->n_strings &&
                   *reader->profile->strings[index]
               ? reader->profile->strings[index]
               : NULL;
}

static bool text_is(const struct reader *reader, int64_t index, const char *wanted)
{
    const char *text = text_at(reader, index);

    return text && strcmp(text, wanted) == 0;
}

static bool index_parts(struct reader *reader)
{
    const Pprof__Profile *profile = reader->profile;
    bool fine = true;

    for (size_t i = 0; i < profile->n_mappings; i++)
        fine &= map_put(&reader->mappings, profile->mappings[i]->id, i);
    for (size_t i = 0; i < profile->n_locations; i++)
        fine &= map_put(&reader->locations, profile->locations[i]->id, i);
    for (size_t i = 0; i < profile->n_functions; i++)
        fine &= map_put(&reader->functions, profile->functions[i]->id, i);
    return fine;
}

/* Whether a type counts what the next one weighs, as objects do their bytes. */
static bool counts_next(const struct reader *reader, size_t index)
{
    Pprof__ValueType *const *types = reader->profile->sample_types;

    return index + 1 < reader->profile->n_sample_types &&
           text_is(reader, types[index]->unit, "count") &&
           (text_is(reader, types[index]->name, "samples") ||
            !text_is(reader, types[index + 1]->unit, "count"));
}

static bool add_column(struct reader *reader, size_t index)
{
    const Pprof__Profile *profile = reader->profile;
    const Pprof__ValueType *type = profile->sample_types[index];
    const char *name = text_at(reader, type->name);
    struct column column = {
        index, index, 1,
        writer_event(reader->sink->out, name ? name : "samples", text_at(reader, type->unit))};

    if (index > 0 && counts_next(reader, index - 1))
        column.count--;
    else if (profile->period > 0 && profile->period_type &&
             profile->period_type->name == type->name && profile->period_type->unit == type->unit)
        column.period = profile->period;
    return ARRAY_PUSH(&reader->columns, column);
}

/* The default type, or else the last, comes first. */
static bool find_columns(struct reader *reader)
{
    const Pprof__Profile *profile = reader->profile;
    const char *default_name = text_at(reader, profile->default_sample_type);
    const char *chosen = reader->sink->in->job->settings.event;
    size_t first = profile->n_sample_types - 1;

    for (size_t i = 0; default_name && i < profile->n_sample_types; i++)
        if (text_is(reader, profile->sample_types[i]->name, default_name))
            first = i;
    bool fine = profile->n_sample_types == 0 || add_column(reader, first);

    for (size_t i = 0; fine && i < profile->n_sample_types; i++) {
        /* The number of samples of CPU time is no event of its own, unless it is asked for. */
        bool is_implied = counts_next(reader, i) &&
                          text_is(reader, profile->sample_types[i]->name, "samples") &&
                          !(chosen && strcmp(chosen, "samples") == 0);
        fine = i == first || is_implied || add_column(reader, i);
    }
    return fine;
}

/* Names an address that the profile's writer left without a function. */
static uint32_t address_frame(struct reader *reader, const Pprof__Mapping *mapping,
                              uint64_t address)
{
    if (mapping && !address_space_locate(&reader->space, address).mapping)
        address_space_map(&reader->space,
                          (struct mapping){mapping->start, mapping->end, mapping->offset,
                                           text_at(reader, mapping->path), 0, UNKNOWN});
    struct code_name name = address_space_name(&reader->space, address);

    return writer_frame(reader->sink->out, name.function, name.module);
}

static uint32_t function_frame(struct reader *reader, const Pprof__Mapping *mapping, uint64_t id)
{
    const uint64_t *index = map_find(&reader->functions, id);

    if (!index)
        return NO_ID;
    const Pprof__Function *function = reader->profile->functions[*index];
    const char *name = text_at(reader, function->name ? function->name : function->system_name);
    const char *module = mapping ? text_at(reader, mapping->path) : NULL;
    char *demangled = name ? symbol_demangle(name) : NULL;
    uint32_t frame = name ? writer_frame(reader->sink->out, demangled ? demangled : name,
                                         module ? module : text_at(reader, function->source_file))
                          : NO_ID;

    if (frame != NO_ID)
        frame_filter_judge(&reader->filter, frame, demangled ? demangled : name);
    free(demangled);
    return frame;
}

static int push_location(struct reader *reader, uint64_t id, struct error *err)
{
    struct stack_sink *sink = reader->sink;
    const uint64_t *index = map_find(&reader->locations, id);
    size_t before = sink->frames.count;
    int rc = 0;

    if (!index)
        return sink_push(sink, writer_frame(sink->out, "[unknown]", NULL), err);
    const Pprof__Location *location = reader->profile->locations[*index];
    index = map_find(&reader->mappings, location->mapping_id);
    const Pprof__Mapping *mapping = index ? reader->profile->mappings[*index] : NULL;

    for (size_t i = 0; rc == 0 && i < location->n_lines; i++) {
        uint32_t frame = function_frame(reader, mapping, location->lines[i]->function_id);
        rc = frame == NO_ID ? 0 : sink_push(sink, frame, err);
    }
    if (rc == 0 && sink->frames.count == before)
        rc = sink_push(sink, address_frame(reader, mapping, location->address), err);
    return rc;
}

static int read_sample(struct reader *reader, const Pprof__Sample *in, struct error *err)
{
    const char *program = NULL;
    int rc = 0;

    for (size_t i = 0; i < in->n_labels; i++)
        if (text_is(reader, in->labels[i]->key, "program") ||
            text_is(reader, in->labels[i]->key, "comm"))
            program = text_at(reader, in->labels[i]->text);
    for (size_t i = 0; rc == 0 && i < in->n_location_ids; i++)
        rc = push_location(reader, in->location_ids[i], err);
    frame_filter_apply(&reader->filter, reader->sink);
    uint32_t stack =
        in->n_location_ids ? sink_take_stack(reader->sink) : sink_empty_stack(reader->sink);

    for (size_t i = 0; rc == 0 && i < MIN(reader->columns.count, in->n_values); i++) {
        const struct column *column = &reader->columns.items[i];
        if (column->weight >= in->n_values)
            continue;
        int64_t count = in->values[column->count], weight = in->values[column->weight];
        reader->has_negative |= weight < 0;
        count = count / column->period + (count % column->period > column->period / 2);
        if (count > 0 || weight > 0)
            rc = sink_write(
                reader->sink, UNKNOWN,
                (struct stack_sample){UNKNOWN, count, weight, stack, column->event, NO_ID, program},
                err);
    }
    return rc;
}

static int read_profile(struct stack_sink *sink, const Pprof__Profile *profile, struct error *err)
{
    struct reader reader = {.sink = sink, .profile = profile, .space.symbols = &reader.symbols};
    int rc = index_parts(&reader) && find_columns(&reader) ? 0 : error_no_memory(err);

    if (!frame_filter_open(&reader.filter, text_at(&reader, profile->drop_frames),
                           text_at(&reader, profile->keep_frames)))
        job_warn(sink->in->job,
                 "The pattern of frames to drop in %s is too complex to use, so all are kept.",
                 sink->in->name);
    for (size_t i = 0; rc == 0 && i < profile->n_samples; i++)
        rc = read_sample(&reader, profile->samples[i], err);
    if (reader.has_negative)
        job_warn(sink->in->job,
                 "%s has negative values, as a difference of profiles does. They were left out.",
                 sink->in->name);
    sink_warn_of_symbols(sink, &reader.symbols);
    address_space_clear(&reader.space);
    symbols_free(&reader.symbols);
    frame_filter_close(&reader.filter);
    map_free(&reader.mappings);
    map_free(&reader.locations);
    map_free(&reader.functions);
    ARRAY_FREE(&reader.columns);
    return rc;
}

/* Two bytes of a file can unpack to a hundred, so what is unpacked counts towards the limits. */
struct budget {
    struct import_job *job;
    int64_t bytes;
    int status;
    struct error *err;
};

static void *allocate(void *context, size_t size)
{
    struct budget *budget = context;

    budget->bytes += (int64_t)size;
    if (budget->status == 0)
        budget->status = job_check_size(budget->job, 4 * budget->bytes, budget->err);
    if (budget->status == 0)
        budget->status = job_count(budget->job, 1, budget->err);
    return budget->status == 0 ? malloc(size) : NULL;
}

static void release(void *context UNUSED, void *block)
{
    free(block);
}

/* Writers put the texts last, so that a cut between two fields shows in their absence. */
static bool lacks_texts(const Pprof__Profile *profile)
{
    for (size_t i = 0; i < profile->n_functions; i++)
        if ((uint64_t)profile->functions[i]->name >= profile->n_strings)
            return true;
    return profile->n_strings == 0;
}

static int unpack(struct stack_sink *sink, const struct buffer *file, struct error *err)
{
    struct budget budget = {.job = sink->in->job, .err = err};
    ProtobufCAllocator allocator = {allocate, release, &budget};
    size_t size = whole_size(file);
    Pprof__Profile *profile = pprof__profile__unpack(&allocator, size, (const uint8_t *)file->data);

    if (!profile)
        return budget.status < 0
                   ? budget.status
                   : error_set(err, -EINVAL, "offsets 0 to %zu: expected a pprof message", size);
    if (size < file->size || lacks_texts(profile))
        input_mark_cut(sink->in);
    int rc = read_profile(sink, profile, err);
    pprof__profile__free_unpacked(profile, &allocator);
    return rc;
}

static int pprof_read(struct stack_sink *sink, struct error *err)
{
    struct buffer file = {0};
    int rc = input_read_all(sink->in, &file, err);

    if (rc >= 0)
        rc = unpack(sink, &file, err);
    buffer_free(&file);
    return rc;
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(pprof_read, in, out, err);
}

const struct importer pprof_importer = {"pprof", recognizes, import, IMPORTER_BINARY};

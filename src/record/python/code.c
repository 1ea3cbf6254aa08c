#include "record/python/code.h"

#include "base/text.h"
#include "base/units.h"
#include "record/python/line_table.h"

#define MOST_TABLE_BYTES (4 * MIB)
#define MOST_KEPT_BYTES (4 * MIB)

enum {
    MOST_CHARACTERS = 4096,
    /* The bits of a string's state, from its kind on. */
    TEXT_KIND_MASK = 7,
    TEXT_COMPACT = 1 << 3,
    TEXT_ASCII = 1 << 4,
    CODE_UNIT_BYTES = 2,
};

/* What tells a code object from an earlier one at the same address. */
struct code_identity {
    uint64_t file, name, lines;
    int64_t first_line;
};

struct code {
    struct code_identity identity;
    const char *file, *name;
    const struct source_file *source;
    line_table lines;
    bool in_library;
};

/* A string as UTF-8, with the bytes of a file's name that Python could not decode put back. */
static const char *read_text(struct reader *reader, uint64_t address)
{
    const struct layout *layout = &reader->layout;
    struct buffer *text = &reader->shared->text;
    unsigned char head[LAYOUT_STRUCT_BYTES], data[MOST_CHARACTERS * sizeof(uint32_t)];

    if (!remote_read(reader_remote(reader), address, head,
                     (size_t)MAX(layout->text_length, layout->text_state) + WORD_BYTES))
        return NULL;
    uint32_t state = (uint32_t)int_at(head, layout->text_state) >> layout->text_kind_bit;
    size_t length = word_at(head, layout->text_length), width = state & TEXT_KIND_MASK;
    int32_t data_at = state & TEXT_ASCII ? layout->text_ascii_data : layout->text_compact_data;

    if (!(state & TEXT_COMPACT) || (width != 1 && width != 2 && width != 4) ||
        length > MOST_CHARACTERS ||
        !remote_read(reader_remote(reader), address + (uint64_t)data_at, data, length * width))
        return NULL;
    buffer_clear(text);
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;

        memcpy(&character, data + i * width, width);
        if (character == 0 || character > 0x10ffff)
            return NULL;
        if (character >= 0xdc80 && character <= 0xdcff)
            buffer_putc(text, (char)character);
        else
            utf8_append(text, character);
    }
    return pool_add_text(&reader->shared->names, buffer_text(text));
}

static bool read_lines(struct reader *reader, struct code *code)
{
    struct buffer *bytes = &reader->shared->bytes;
    uint64_t table = code->identity.lines;
    uint64_t size = reader_word(reader, table, reader->layout.object_size);

    buffer_clear(bytes);
    return size <= MOST_TABLE_BYTES && buffer_reserve(bytes, size) &&
           remote_read(reader_remote(reader), table + (uint64_t)reader->layout.bytes_data,
                       bytes->data, size) &&
           line_table_decode(reader->layout.minor, (const unsigned char *)bytes->data, size,
                             (int32_t)code->identity.first_line, &code->lines);
}

static bool is_library_file(const struct reader *reader, const char *file)
{
    static const char *const folders[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                          "/lib64/python3"};

    if (*file == '<')
        return strcmp(file, "<stdin>") != 0 && !strstr(file, "-input-") &&
               !(reader->runs_argument && strcmp(file, "<string>") == 0);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strstr(file, folders[i]))
            return true;
    /* runchart's own package is also used from where it was built. */
    return text_ends_with(file, ".pyx") || strstr(file, "/python/runchart/");
}

/* What an installer writes for a package's command only imports it, and exits with its result. */
static bool is_launcher(const struct code *code)
{
    bool exits = false;

    if (!code->source || !strstr(code->file, "/bin/") || text_ends_with(code->file, ".py"))
        return false;
    ARRAY_EACH(line, &code->source->lines) {
        if (*line &&
            (text_starts_with(*line, "sys.exit(") || text_starts_with(*line, "raise SystemExit(")))
            exits = true;
    }
    return exits && code->source->lines.count < 40;
}

/* False if the file has been edited since, so that the function no longer begins where it did. */
static bool source_fits(const struct code *code)
{
    const char *first = source_file_line(code->source, (int32_t)code->identity.first_line);

    return *code->name == '<' || (first && (*first == '@' || strstr(first, code->name)));
}

static bool read_code(struct reader *reader, struct code *code)
{
    code->file = read_text(reader, code->identity.file);
    code->name = code->file ? read_text(reader, code->identity.name) : NULL;
    reader->code_bytes -= code->lines.capacity * sizeof(struct line_range);
    bool sound = code->name && read_lines(reader, code);
    reader->code_bytes += code->lines.capacity * sizeof(struct line_range);
    if (!sound) {
        code->name = NULL;
        return false;
    }
    code->in_library = is_library_file(reader, code->file);
    code->source = code->in_library ? NULL
                                    : source_files_get(&reader->shared->sources,
                                                       reader_remote(reader)->pid, code->file);
    code->in_library |= is_launcher(code);
    if (code->in_library || !source_fits(code))
        code->source = NULL;
    return true;
}

static struct code *kept_code(struct reader *reader, uint64_t address)
{
    const uint64_t *index = map_find(&reader->code_by_address, address);

    if (index)
        return reader->codes.items[*index];
    if (reader->code_bytes > MOST_KEPT_BYTES)
        code_forget_all(reader);
    struct code *code = calloc(1, sizeof(*code));
    if (!code || !ARRAY_PUSH(&reader->codes, code)) {
        free(code);
        return NULL;
    }
    reader->code_bytes += sizeof(*code);
    return map_put(&reader->code_by_address, address, reader->codes.count - 1) ? code : NULL;
}

/* A module's code is freed after its import, and the next one's often takes the same addresses. */
static bool is_current(struct reader *reader, const struct code *code,
                       const struct code_identity *identity)
{
    return code->name && memcmp(&code->identity, identity, sizeof(*identity)) == 0 &&
           (strcmp(code->name, "<module>") != 0 || read_text(reader, identity->file) == code->file);
}

/* The frame's position as an offset into the bytecode. It is below 0 before the first step. */
static int64_t byte_offset(struct reader *reader, const struct raw_frame *frame,
                           const unsigned char *head)
{
    const struct layout *layout = &reader->layout;
    uint64_t start = frame->code + (uint64_t)layout->code_bytecode;

    if (layout->minor <= 10)
        return frame->position * (layout->minor == 9 ? 1 : CODE_UNIT_BYTES);
    /* The copies' addresses follow their number. */
    if (frame->copy_index > 0)
        start = reader_word(reader, word_at(head, layout->code_copies),
                            ((int64_t)frame->copy_index + 1) * WORD_BYTES);
    return (int64_t)((uint64_t)frame->position - start);
}

bool raw_frame_read(struct reader *reader, uint64_t address, struct raw_frame *out)
{
    const struct layout *layout = &reader->layout;
    unsigned char copy[LAYOUT_STRUCT_BYTES];
    int32_t last = MAX(MAX(layout->frame_previous, layout->frame_code),
                       MAX(layout->frame_position, layout->frame_copy_index));

    if (!remote_read(reader_remote(reader), address, copy,
                     (size_t)MAX(last + WORD_BYTES, layout->frame_owner + 1)))
        return false;
    *out = (struct raw_frame){
        .address = address,
        .previous = word_at(copy, layout->frame_previous),
        .code = reference_address(word_at(copy, layout->frame_code)),
        .position = layout->minor <= 10 ? int_at(copy, layout->frame_position)
                                        : (int64_t)word_at(copy, layout->frame_position),
        .copy_index = int_at(copy, layout->frame_copy_index),
        .owner = layout->frame_owner == LAYOUT_ABSENT ? 0 : copy[layout->frame_owner],
    };
    return true;
}

bool raw_frame_locate(struct reader *reader, const struct raw_frame *frame, struct place *out)
{
    const struct layout *layout = &reader->layout;
    unsigned char head[LAYOUT_STRUCT_BYTES];
    int32_t last = MAX(MAX(MAX(layout->code_file, layout->code_name), layout->object_type),
                       MAX(MAX(layout->code_lines, layout->code_first_line), layout->code_copies));

    if (!remote_read(reader_remote(reader), frame->code, head, (size_t)last + WORD_BYTES) ||
        word_at(head, layout->object_type) != reader->code_type)
        return false;
    struct code_identity identity = {
        word_at(head, layout->code_file), word_at(head, layout->code_name),
        word_at(head, layout->code_lines), int_at(head, layout->code_first_line)};
    struct code *code = kept_code(reader, frame->code);
    if (!code)
        return false;
    if (!is_current(reader, code, &identity)) {
        code->identity = identity;
        if (!read_code(reader, code))
            return false;
    }
    int64_t byte = byte_offset(reader, frame, head);
    struct line_range *range =
        byte >= -CODE_UNIT_BYTES ? line_table_find(&code->lines, (uint64_t)MAX(byte, 0)) : NULL;
    if (!range)
        return false;

    /* From 3.13, a hidden frame whose file is named "__init__" checks what a constructor returns.
     */
    if (range->id == NO_ID && strcmp(code->file, "__init__") != 0)
        range->id =
            python_output_line(&reader->shared->output,
                               &(struct python_line){code->file, code->name,
                                                     source_file_line(code->source, range->line),
                                                     range->line, (int32_t)identity.first_line,
                                                     code->in_library ? PYTHON_LINE_LIBRARY : 0});
    *out = (struct place){code->file, code->name, range->id, code->in_library};
    return true;
}

void code_forget_all(struct reader *reader)
{
    ARRAY_EACH(code, &reader->codes) {
        ARRAY_FREE(&(*code)->lines);
        free(*code);
    }
    ARRAY_FREE(&reader->codes);
    map_free(&reader->code_by_address);
    reader->code_bytes = 0;
}

void reader_shared_free(struct reader_shared *shared)
{
    source_files_free(&shared->sources);
    pool_free(&shared->names);
    buffer_free(&shared->bytes);
    buffer_free(&shared->text);
}

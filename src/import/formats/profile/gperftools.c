/*
 * gperftools' CPU profile: machine words, in records of a count, a depth and that many addresses.
 * The first record holds the period and the last is 0 1 0. The process's mappings follow as text.
 */
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "import/formats/profile/profiles.h"
#include "symbols/space.h"

enum {
    HEADER_WORDS = 5,
    PERIOD_WORD = 3
};

struct words {
    const unsigned char *bytes;
    size_t count, size;
    bool big_endian;
};

static uint64_t word_at(const struct words *words, size_t index)
{
    const unsigned char *bytes = words->bytes + index * words->size;
    uint64_t value = 0;

    for (size_t i = 0; i < words->size; i++)
        value = value << 8 | bytes[words->big_endian ? i : words->size - 1 - i];
    return value;
}

/* The header is 0 3 0 PERIOD 0, in the size and order of the machine that wrote it. */
static bool find_layout(const void *bytes, size_t size, struct words *words)
{
    for (int layout = 0; layout < 4; layout++) {
        size_t word_size = layout < 2 ? 8 : 4;
        *words = (struct words){bytes, size / word_size, word_size, layout % 2};
        if (words->count >= HEADER_WORDS && word_at(words, 0) == 0 && word_at(words, 1) == 3 &&
            word_at(words, 2) == 0 && word_at(words, 4) == 0 &&
            word_at(words, PERIOD_WORD) <= UINT32_MAX)
            return true;
    }
    return false;
}

static bool recognizes(const void *head, size_t size)
{
    struct words words;

    return find_layout(head, size, &words);
}

/* The index after the last whole sample. *text is that after the trailer, or 0 if it is cut. */
static size_t find_end(const struct words *words, size_t *text)
{
    size_t at = HEADER_WORDS;

    *text = 0;
    while (words->count - at >= 2 && word_at(words, at + 1) <= words->count - at - 2) {
        size_t depth = word_at(words, at + 1);
        if (word_at(words, at) == 0 && depth == 1 && word_at(words, at + 2) == 0) {
            *text = at + 3;
            break;
        }
        at += 2 + depth;
    }
    return at;
}

/*
 * A child that forks without an exec writes its copy of the parent's profile into the parent's
 * file as it exits. Of the profiles in a file, the one with the most samples is the parent's.
 */
static struct words fullest_profile(struct words first, const struct buffer *file)
{
    const unsigned char *limit = (const unsigned char *)file->data + file->size;
    struct words fullest = first;
    uint64_t most_samples = 0;

    for (struct words words = first; words.bytes;) {
        words.count = (size_t)(limit - words.bytes) / words.size;
        size_t text, end = find_end(&words, &text);
        uint64_t samples = 0;
        for (size_t at = HEADER_WORDS; at < end; at += 2 + word_at(&words, at + 1))
            samples += word_at(&words, at);
        if (samples > most_samples) {
            most_samples = samples;
            fullest = words;
        }
        const unsigned char *rest = text ? words.bytes + text * words.size : limit;
        words.bytes = memmem(rest, (size_t)(limit - rest), first.bytes, HEADER_WORDS * first.size);
    }
    return fullest;
}

/* Returns the name of the program, whose code is mapped first; or NULL. */
static const char *read_mappings(struct address_space *space, char *text)
{
    const char *program = NULL;

    for (char *line; (line = strsep(&text, "\n"));) {
        address_space_map_line(space, line, UNKNOWN);
        if (!program && space->mappings.count == 1 && space->mappings.items[0].path)
            program = text_base_name(space->mappings.items[0].path);
    }
    return program;
}

static int push_frames(struct stack_sink *sink, struct address_space *space,
                       const struct words *words, size_t first, size_t depth, struct error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < depth; i++) {
        uint64_t address = word_at(words, first + i);
        /* Some of its unwinders repeat the address that the signal interrupted. */
        if (i == 1 && address == word_at(words, first))
            continue;
        struct code_name name = address_space_name(space, address - (i > 0));
        rc = sink_push(sink, writer_frame(sink->out, name.function, name.module), err);
    }
    return rc;
}

static int read_samples(struct stack_sink *sink, struct buffer *file, struct error *err)
{
    struct symbols symbols = {0};
    struct address_space space = {.symbols = &symbols};
    struct words words;
    size_t text;
    int rc = 0;

    if (!find_layout(buffer_text(file), file->size, &words))
        return error_set(err, -EINVAL, "offset 0: expected the words 0 3 0 PERIOD 0");
    words = fullest_profile(words, file);
    size_t end = find_end(&words, &text);
    const char *program =
        text ? read_mappings(&space, (char *)words.bytes + text * words.size) : NULL;
    int64_t period_ns = (int64_t)word_at(&words, PERIOD_WORD) * NS_PER_US;
    uint32_t event = writer_event(sink->out, "cpu", period_ns ? "nanoseconds" : "count");

    for (size_t at = HEADER_WORDS; rc == 0 && at < end; at += 2 + word_at(&words, at + 1)) {
        rc = push_frames(sink, &space, &words, at + 2, word_at(&words, at + 1), err);
        struct stack_sample sample =
            sink_blank_sample(event, sink_take_stack(sink),
                              (int64_t)MIN(word_at(&words, at), INT64_MAX), MAX(period_ns, 1));
        sample.program = program;
        rc = rc < 0 ? rc : sink_write(sink, UNKNOWN, sample, err);
    }
    if (!text)
        input_mark_cut(sink->in);
    if (end > HEADER_WORDS && space.mappings.count == 0)
        job_warn(sink->in->job, "%s lists no mapped files, so its functions are bare addresses.",
                 sink->in->name);
    sink_warn_of_symbols(sink, &symbols);
    address_space_clear(&space);
    symbols_free(&symbols);
    return rc;
}

int gperftools_read(struct stack_sink *sink, struct error *err)
{
    struct buffer file = {0};
    int rc = input_read_all(sink->in, &file, err);

    if (rc >= 0)
        rc = read_samples(sink, &file, err);
    buffer_free(&file);
    return rc;
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(gperftools_read, in, out, err);
}

const struct importer gperftools_importer = {"gperftools", recognizes, import, IMPORTER_BINARY};

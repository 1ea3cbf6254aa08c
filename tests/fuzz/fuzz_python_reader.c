/*
 * Random bytes would fail the reader's first check. So the memory is that of a small, sound
 * interpreter with one suspended task, and the input is a version and a list of changes to it.
 */
#include "model/run.h"
#include "record/python/asyncio.h"

enum {
    MOST_THREADS_READ = 4,
    MOST_READS = 200000,
    CHANGE_BYTES = 4,
    ASCII_STATE = 1 | 1 << 3 | 1 << 4,
};

/* Where each object is. Any other address leads into the memory too. */
enum {
    SLOT = LAYOUT_STRUCT_BYTES,
    THREAD = 1 * SLOT,
    C_FRAME = 2 * SLOT,
    OUTER_FRAME = 3 * SLOT,
    INNER_FRAME = 4 * SLOT,
    CODE = 5 * SLOT,
    CODE_TYPE = 6 * SLOT,
    TEXT = 7 * SLOT,
    LINES = 8 * SLOT,
    TASK = 9 * SLOT,
    TASK_TYPE = 10 * SLOT,
    COROUTINE = 11 * SLOT,
    COROUTINE_TYPE = 12 * SLOT,
    RUNTIME = 13 * SLOT,
    INTERPRETER = 16 * SLOT,
    MEMORY_BYTES = 32 * SLOT,
};

static const struct version {
    struct layout offsets, in_table;
} versions[] = {
#include "record/python/layouts.inc"
};

static uint8_t memory[MEMORY_BYTES];
static size_t read_count;

static ssize_t copy_image(const struct remote *remote UNUSED, const struct range *ranges,
                          size_t count, void *out)
{
    size_t copied = 0;

    /* However the memory looks, a sample must end. */
    if (++read_count > MOST_READS)
        abort();
    for (size_t i = 0; i < count; i++) {
        size_t at = ranges[i].address % MEMORY_BYTES, size = MIN(ranges[i].size, MEMORY_BYTES - at);

        memcpy((char *)out + copied, memory + at, size);
        copied += size;
        if (size < ranges[i].size)
            break;
    }
    return (ssize_t)copied;
}

static void put_bytes(int32_t object, int32_t offset, const void *bytes, size_t size)
{
    if (offset != LAYOUT_ABSENT && (size_t)object + (size_t)offset + size <= MEMORY_BYTES)
        memcpy(memory + object + offset, bytes, size);
}

static void put(int32_t object, int32_t offset, int64_t word)
{
    put_bytes(object, offset, &word, sizeof(word));
}

static void put_table(const struct version *version)
{
    put_bytes(RUNTIME, 0, "xdebugpy", WORD_BYTES);
    put(RUNTIME, 2 * WORD_BYTES, version->offsets.free_threaded);
#define PUT(name)               \
    if (version->in_table.name) \
        put(RUNTIME, version->in_table.name, version->offsets.name);
    LAYOUT_FIELDS(PUT)
#undef PUT
}

static void put_frame(const struct layout *layout, int32_t frame, int32_t previous)
{
    put(frame, 0, 1); /* its references, where it has any */
    put(frame, layout->frame_previous, previous);
    put(frame, layout->frame_code, CODE);
    put(frame, layout->frame_position, layout->minor <= 10 ? 0 : CODE + layout->code_bytecode);
    put(frame, layout->frame_locals, TASK);
}

static void put_code(const struct layout *layout)
{
    put(CODE, layout->object_type, CODE_TYPE);
    put(CODE, layout->code_file, TEXT);
    put(CODE, layout->code_name, TEXT);
    put(CODE, layout->code_lines, LINES);
    put(TEXT, layout->text_length, 3);
    put(TEXT, layout->text_state, ASCII_STATE << layout->text_kind_bit);
    put_bytes(TEXT, layout->text_ascii_data, "job", 3);
    put(LINES, layout->object_size, 4);
    put_bytes(LINES, layout->bytes_data, "\xe8\x02\xd9\x01", 4);
}

static void put_type(const struct layout *layout, int32_t object, int32_t type, const char *name)
{
    put(object, layout->object_type, type);
    put(type, layout->type_size, SLOT / 4);
    put(type, layout->type_name, type + SLOT / 2);
    put_bytes(type, SLOT / 2, name, strlen(name));
}

static void put_task(const struct layout *layout)
{
    put_type(layout, TASK, TASK_TYPE, "_asyncio.Task");
    put_type(layout, COROUTINE, COROUTINE_TYPE, "coroutine");
    put(TASK, layout->object_type + WORD_BYTES, COROUTINE);
    if (layout->coroutine_state == LAYOUT_ABSENT)
        put(COROUTINE, layout->coroutine_frame, OUTER_FRAME);
    else
        put_frame(layout, COROUTINE + layout->coroutine_frame, 0);
    put_bytes(COROUTINE, layout->coroutine_state, "\xff", 1);
}

static void put_interpreter(const struct version *version)
{
    const struct layout *layout = &version->offsets;

    memset(memory, 0, sizeof(memory));
    put_table(version);
    put(RUNTIME, layout->runtime_interpreters, INTERPRETER);
    put(INTERPRETER, layout->interpreter_threads, THREAD);
    put(THREAD, layout->thread_interpreter, INTERPRETER);
    put(THREAD, layout->thread_frame, INNER_FRAME);
    put(THREAD, layout->thread_cframe, C_FRAME);
    put(C_FRAME, layout->cframe_frame, INNER_FRAME);
    put_frame(layout, OUTER_FRAME, 0);
    put_frame(layout, INNER_FRAME, OUTER_FRAME);
    put_code(layout);
    put_task(layout);
}

/* An address, whose top bit chooses between a byte and a word, and a value. */
static void apply_change(const uint8_t *change)
{
    int32_t at = (change[0] | change[1] << 8) % MEMORY_BYTES;

    if (change[1] & 0x80)
        put(at - at % WORD_BYTES, 0, (int16_t)(change[2] | change[3] << 8));
    else
        memory[at] = change[2];
}

static void read_threads(struct reader *reader)
{
    python_thread_array threads = {0};
    struct python_stack stack = {0};
    struct asyncio asyncio = {0};

    python_threads_read(reader, &threads);
    for (size_t i = 0; i < MIN(threads.count, MOST_THREADS_READ); i++) {
        read_count = 0;
        python_thread_tid(reader, &threads.items[i], 1);
        if (!stack_read(reader, &threads.items[i], &stack) || stack.levels.count == 0)
            continue;
        /* No input would come upon the names of an event loop's frames. */
        stack.levels.items[stack.levels.count - 1].place.file = "/asyncio/runners.py";
        stack.levels.items[stack.levels.count - 1].place.function = "run";
        asyncio_read(&asyncio, reader, &stack, i % 2);
    }
    stack_free(&stack);
    ARRAY_FREE(&threads);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct reader_shared shared;
    struct reader reader = {&shared, .code_type = CODE_TYPE};
    struct buffer text = {0}, stripped = {0};
    struct run *run = size > 0 ? run_new() : NULL;

    if (!run)
        return 0;
    const struct version *version = &versions[data[0] % COUNT_OF(versions)];
    put_interpreter(version);
    for (size_t at = 1; at + CHANGE_BYTES <= size; at += CHANGE_BYTES)
        apply_change(data + at);
    read_count = 0;
    /* No process has this pid, so no file is read. */
    shared = (struct reader_shared){{copy_image, -1}, {PTHREAD_MUTEX_INITIALIZER, &run->writer}};
    reader.runtime = RUNTIME;
    if (layout_find(&shared.remote, reader.runtime, version->offsets.minor, &reader.layout))
        read_threads(&reader);
    code_forget_all(&reader);
    reader_shared_free(&shared);
    run_free(run);

    buffer_append(&text, data, size);
    source_text_strip(&stripped, buffer_text(&text), data[0] & 128);
    buffer_free(&text);
    buffer_free(&stripped);
    return 0;
}

/*
 * The input is a byte that chooses the version, and then the whole memory of an interpreter whose
 * runtime is at address 0. Any address leads into it, so that most pointers can be followed.
 */
#include "model/run.h"
#include "record/python/asyncio.h"

enum {
    CODE_TYPE = 0x40,
    MOST_THREADS_READ = 4,
    MOST_READS = 200000,
};

static const uint8_t *memory;
static size_t memory_size, read_count;

static ssize_t copy_image(const struct remote *remote UNUSED, const struct range *ranges,
                          size_t count, void *out)
{
    size_t copied = 0;

    /* However the memory looks, a sample must end. */
    if (++read_count > MOST_READS)
        abort();
    for (size_t i = 0; i < count; i++) {
        size_t at = ranges[i].address % memory_size, size = MIN(ranges[i].size, memory_size - at);

        memcpy((char *)out + copied, memory + at, size);
        copied += size;
        if (size < ranges[i].size)
            break;
    }
    return (ssize_t)copied;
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
    struct run *run = size > 1 ? run_new() : NULL;

    if (!run)
        return 0;
    memory = data + 1;
    memory_size = size - 1;
    read_count = 0;
    /* No process has this pid, so no file is read. */
    shared = (struct reader_shared){{copy_image, -1}, {PTHREAD_MUTEX_INITIALIZER, &run->writer}};
    reader.runtime = memory_size;
    if (layout_find(&shared.remote, reader.runtime, 9 + data[0] % 6, &reader.layout))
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

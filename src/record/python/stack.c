#include "record/python/stack.h"

enum {
    MOST_INTERPRETERS = 256,
    READS_BETWEEN_LOOKUPS = 8,
    MOST_THREADS = 4096,
    MOST_DEPTH = 1200,
    ATTEMPTS = 5,
    FIRST_HIDDEN_OWNER = 3, /* the interpreter's own frames, where C calls Python */
    CHUNK_MARGIN_BYTES = 1024,
    GENERATOR_FLAGS = 0x2a0, /* CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR */
    PTHREAD_BYTES = 1024,
    /* Deep recursion makes new stacks without end. Past this many, only their ends are kept. */
    MOST_WHOLE_STACKS = 500000,
};

/* Returns the next thread's address. `out->address` is 0 if this is not one of the interpreter. */
static uint64_t read_state(struct reader *reader, uint64_t address, uint64_t interpreter,
                           struct python_thread *out)
{
    const struct layout *layout = &reader->layout;
    unsigned char copy[LAYOUT_STRUCT_BYTES];
    int32_t last = MAX(MAX(MAX(layout->thread_next, layout->thread_interpreter),
                           MAX(layout->thread_pthread, layout->thread_tid)),
                       MAX(layout->thread_chunk, layout->thread_chunk_top));

    *out = (struct python_thread){0};
    if (!remote_read(reader_remote(reader), address, copy, (size_t)last + WORD_BYTES) ||
        (interpreter && word_at(copy, layout->thread_interpreter) != interpreter))
        return 0;
    *out = (struct python_thread){
        .address = address,
        .frame_at = layout->thread_cframe == LAYOUT_ABSENT
                        ? address + (uint64_t)layout->thread_frame
                        : word_at(copy, layout->thread_cframe) + (uint64_t)layout->cframe_frame,
        .chunk = word_at(copy, layout->thread_chunk),
        .chunk_top = word_at(copy, layout->thread_chunk_top),
        .pthread = word_at(copy, layout->thread_pthread),
        .tid = int_at(copy, layout->thread_tid),
    };
    return word_at(copy, layout->thread_next);
}

static void add_threads(struct reader *reader, uint64_t interpreter, uint64_t gil,
                        python_thread_array *out)
{
    uint64_t address = reader_word(reader, interpreter, reader->layout.interpreter_threads);

    while (address && out->count < MOST_THREADS) {
        struct python_thread state;

        address = read_state(reader, address, interpreter, &state);
        state.gil = gil;
        if (state.address && !ARRAY_PUSH(out, state))
            return;
    }
}

void python_threads_read(struct reader *reader, python_thread_array *out)
{
    const struct layout *layout = &reader->layout;

    out->count = 0;
    if (reader->only_interpreter && ++reader->thread_reads % READS_BETWEEN_LOOKUPS != 0)
        add_threads(reader, reader->only_interpreter, reader->only_gil, out);
    if (out->count > 0)
        return;
    uint64_t interpreter = reader_word(reader, reader->runtime, layout->runtime_interpreters);
    for (int i = 0; interpreter && i < MOST_INTERPRETERS; i++) {
        reader->only_gil = layout->runtime_gil == LAYOUT_ABSENT
                               ? reader_word(reader, interpreter, layout->interpreter_gil)
                               : reader->runtime + (uint64_t)layout->runtime_gil;
        reader->only_interpreter = i == 0 && reader->only_gil ? interpreter : 0;
        add_threads(reader, interpreter, reader->only_gil, out);
        interpreter = reader_word(reader, interpreter, layout->interpreter_next);
    }
}

/* libc's record of the first thread has the process's id, which shows where the others' is. */
int32_t python_thread_tid(struct reader *reader, const struct python_thread *state, pid_t own_pid)
{
    int32_t record[PTHREAD_BYTES / sizeof(int32_t)];

    if (state->tid != 0)
        return state->tid;
    if (reader->tid_in_pthread != 0)
        return (int32_t)reader_word(reader, state->pthread, reader->tid_in_pthread);
    /* musl's record is short, and may end its mapping. */
    for (size_t size = sizeof(record); size >= 64; size /= 4) {
        if (!remote_read(reader_remote(reader), state->pthread, record, size))
            continue;
        /* A small id, as in a container, may also be the value of an earlier field. */
        for (size_t i = size / sizeof(*record); i-- > 1;) {
            if (record[i] == own_pid) {
                reader->tid_in_pthread = (int32_t)(i * sizeof(*record));
                return own_pid;
            }
        }
        break;
    }
    return 0;
}

/* From 3.11, most frames lie side by side in a chunk, which is copied with the pointer into it. */
static void take_snapshot(struct reader *reader, const struct python_thread *state)
{
    uint64_t end = state->chunk_top + CHUNK_MARGIN_BYTES;
    uint64_t size = MIN(end - state->chunk, SNAPSHOT_BYTES - WORD_BYTES);

    if (state->chunk != 0)
        remote_take_snapshot(reader_remote(reader),
                             (struct range[]){{state->frame_at, WORD_BYTES}, {end - size, size}});
}

/* Fills `next`, the innermost first. It may stop at MOST_DEPTH, short of the outermost. */
static bool follow_frames(struct reader *reader, const struct python_thread *state,
                          struct python_stack *stack)
{
    uint64_t address, passed = 0;

    stack->next.count = 0;
    if (!remote_read(reader_remote(reader), state->frame_at, &address, sizeof(address)))
        return false;
    for (size_t steps = 1; address && stack->next.count < MOST_DEPTH; steps++) {
        struct stack_level level = {0};

        if (address == passed || steps > (size_t)MOST_DEPTH * 3 ||
            !raw_frame_read(reader, address, &level.frame))
            return false;
        /* A loop comes back to the frame that was noted at the last power of two. */
        if ((steps & (steps - 1)) == 0)
            passed = address;
        address = level.frame.previous;
        if (level.frame.owner < FIRST_HIDDEN_OWNER && !ARRAY_PUSH(&stack->next, level))
            return false;
    }
    return true;
}

static void reverse_levels(struct stack_level *levels, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct stack_level outer = levels[i];

        levels[i] = levels[count - 1 - i];
        levels[count - 1 - i] = outer;
    }
}

static bool same_frame(const struct raw_frame *a, const struct raw_frame *b)
{
    return a->address == b->address && a->code == b->code && a->position == b->position;
}

/* Modules that are imported one after another may be alike in every address, but for their file. */
static size_t trusted_levels(struct reader *reader, const struct python_stack *stack, size_t same)
{
    for (size_t i = same; i-- > 1;) {
        const struct stack_level *level = &stack->levels.items[i];
        struct place place;

        if (strcmp(level->place.function, "<module>") != 0)
            continue;
        if (raw_frame_locate(reader, &level->frame, &place) && place.line == level->place.line)
            break;
        same = i;
    }
    return same;
}

/* Gives each level of `next` its place. Returns how many are as before, or -1 if one is unsound. */
static int locate_levels(struct reader *reader, struct python_stack *stack)
{
    struct stack_level *next = stack->next.items;
    size_t same = 0;

    while (same < MIN(stack->levels.count, stack->next.count) &&
           same_frame(&stack->levels.items[same].frame, &next[same].frame))
        same++;
    same = trusted_levels(reader, stack, same);
    /* The innermost first, since their code is the likeliest to be freed. */
    for (size_t i = stack->next.count; i-- > 0;) {
        if (i < same)
            next[i] = stack->levels.items[i];
        else if (!raw_frame_locate(reader, &next[i].frame, &next[i].place))
            return -1;
    }
    return (int)same;
}

static uint32_t add_level(struct reader *reader, uint32_t caller, const struct stack_level *level)
{
    return level->place.line == NO_ID
               ? caller
               : python_output_stack(&reader->shared->output, caller, level->place.line);
}

/* What stands for callers that were left out. */
static uint32_t truncated_stack(struct reader *reader)
{
    struct python_output *output = &reader->shared->output;
    struct python_line line = {"", "[truncated]", .flags = PYTHON_LINE_LIBRARY};

    return python_output_stack(output, NO_ID, python_output_line(output, &line));
}

/* The user's innermost line, what that called, and the innermost line of all. */
static uint32_t short_stack(struct reader *reader, const struct stack_level *levels, size_t count)
{
    uint32_t id = truncated_stack(reader);
    size_t own = count - 1;

    while (own > 0 && levels[own].place.in_library)
        own--;
    for (size_t i = own; i < count; i++)
        if (i <= own + 1 || i == count - 1)
            id = add_level(reader, id, &levels[i]);
    return id;
}

static void adopt_levels(struct reader *reader, struct python_stack *stack, size_t same)
{
    __typeof__(stack->levels) before = stack->levels;
    struct stack_level *levels = stack->next.items;
    size_t count = stack->next.count;

    stack->levels = stack->next;
    stack->next = before;
    if (count == 0)
        return;
    if (reader->shared->output.stack_count > MOST_WHOLE_STACKS) {
        stack->id = short_stack(reader, levels, count);
        return;
    }
    uint32_t root =
        levels[0].frame.previous && count == MOST_DEPTH ? truncated_stack(reader) : NO_ID;
    for (size_t i = same; i < count; i++)
        levels[i].stack = add_level(reader, i > 0 ? levels[i - 1].stack : root, &levels[i]);
    stack->id = levels[count - 1].stack;
}

/*
 * A generator that has just yielded has no caller. Before 3.11, neither has a frame that was just
 * freed, whose first word then counts no references.
 */
static bool can_be_root(struct reader *reader, const struct raw_frame *frame)
{
    return !(reader_word(reader, frame->code, reader->layout.code_flags) & GENERATOR_FLAGS) &&
           (reader->layout.minor > 10 ||
            (reader_word(reader, frame->address, 0) != 0 &&
             reader_word(reader, frame->address, reader->layout.frame_previous) == 0));
}

static uint64_t outermost_frame(const struct stack_level *levels, size_t count)
{
    return count == 0 ? 0 : count == MOST_DEPTH ? 1 : levels[0].frame.address;
}

bool stack_read(struct reader *reader, const struct python_thread *state,
                struct python_stack *stack)
{
    uint64_t known_root = outermost_frame(stack->levels.items, stack->levels.count);
    uint64_t seen_root = known_root;
    struct python_thread now = *state;

    for (int attempt = 0; attempt < ATTEMPTS && now.address; attempt++) {
        if (attempt > 0)
            read_state(reader, state->address, 0, &now);
        take_snapshot(reader, &now);
        bool followed = follow_frames(reader, &now, stack);
        remote_drop_snapshot(reader_remote(reader));
        if (!followed)
            continue;
        reverse_levels(stack->next.items, stack->next.count);

        /* A frame that has just returned may lead nowhere, so a new root is read twice. */
        uint64_t root = outermost_frame(stack->next.items, stack->next.count);
        bool is_whole =
            root == known_root ||
            (root == seen_root && (root <= 1 || can_be_root(reader, &stack->next.items[0].frame)));
        int same = is_whole ? locate_levels(reader, stack) : -1;
        seen_root = root;
        if (same >= 0) {
            adopt_levels(reader, stack, (size_t)same);
            return true;
        }
    }
    return false;
}

void stack_free(struct python_stack *stack)
{
    ARRAY_FREE(&stack->levels);
    ARRAY_FREE(&stack->next);
}

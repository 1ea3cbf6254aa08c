#include "record/python/asyncio.h"

#include "base/text.h"

enum {
    LOOP_FRAMES = 5, /* between the call that runs a loop and the one that blocks */
    MOST_LOCALS = 8,
    MOST_TASK_WORDS = 40,
    MOST_WEAK_REFERENCES = 8,
    MOST_SET_ENTRIES = 512,
    MOST_TASKS = 32,
    MOST_AWAIT_DEPTH = 48,
    AWAITING = -1, /* a coroutine's state, from 3.11 */
};

enum awaited {
    AWAITS_TASK,
    AWAITS_TIMER,
    AWAITS_OUTSIDE,
    AWAITED_COUNT
};

struct task_list {
    uint64_t items[MOST_TASKS];
    size_t count;
};

static uint64_t type_of(struct reader *reader, uint64_t object)
{
    return reader_word(reader, object, reader->layout.object_type);
}

static bool type_is_named(struct reader *reader, uint64_t type, const char *name)
{
    uint64_t address = reader_word(reader, type, reader->layout.type_name);
    char text[32];

    return address && remote_read(reader_remote(reader), address, text, strlen(name) + 1) &&
           memcmp(text, name, strlen(name) + 1) == 0;
}

static bool is_in(const struct place *place, const char *file, const char *function)
{
    return text_ends_with(place->file, file) &&
           (!function || strcmp(place->function, function) == 0);
}

/* The task that asyncio.run or run_until_complete was given, which is one of their variables. */
static uint64_t find_main_task(struct asyncio *asyncio, struct reader *reader,
                               const struct python_stack *stack)
{
    const struct stack_level *innermost = &stack->levels.items[stack->levels.count - 1];

    /* uvloop runs in C, under the same call. */
    if (!is_in(&innermost->place, "/selectors.py", "select") &&
        !is_in(&innermost->place, "/asyncio/runners.py", "run"))
        return 0;
    for (size_t up = 0; up < MIN(stack->levels.count, LOOP_FRAMES); up++) {
        const struct stack_level *level = innermost - up;

        if (!is_in(&level->place, "/asyncio/base_events.py", "run_until_complete") &&
            !is_in(&level->place, "/asyncio/runners.py", "run"))
            continue;
        for (int i = 0; i < MOST_LOCALS; i++) {
            uint64_t object = reference_address(reader_word(
                reader, level->frame.address, reader->layout.frame_locals + i * WORD_BYTES));
            uint64_t type = type_of(reader, object);

            if (type && (type == asyncio->task_type ||
                         (!asyncio->task_type && type_is_named(reader, type, "_asyncio.Task")))) {
                asyncio->task_type = type;
                return object;
            }
        }
    }
    return 0;
}

/* The value of the attribute that an instance of a plain class was given first. */
static uint64_t first_attribute(struct reader *reader, uint64_t object)
{
    const struct layout *layout = &reader->layout;
    uint64_t type = type_of(reader, object);

    if (layout->minor <= 10) {
        uint64_t dict =
            reader_word(reader, object, (int64_t)reader_word(reader, type, layout->type_dict));
        return reader_word(reader, reader_word(reader, dict, layout->dict_values), 0);
    }
    /* A pointer to the values precedes the object, and in 3.12 is one less than their address. */
    if (layout->minor == 11)
        return reader_word(reader, reader_word(reader, object, INT64_C(-4) * WORD_BYTES), 0);
    if (layout->minor == 12)
        return reader_word(reader, reader_word(reader, object, INT64_C(-3) * WORD_BYTES), 1);
    /* Then they follow it, after a word that counts them. */
    return reader_word(reader, object + reader_word(reader, type, layout->type_size), WORD_BYTES);
}

/* A WeakSet's reference to a member has a callback, whose default argument refers to the set. */
static uint64_t find_task_set(struct asyncio *asyncio, struct reader *reader, uint64_t task)
{
    const struct layout *layout = &reader->layout;
    int64_t list_at = (int64_t)reader_word(reader, asyncio->task_type, layout->type_weak_list);
    uint64_t reference = reader_word(reader, task, list_at);

    for (int i = 0; reference && i < MOST_WEAK_REFERENCES; i++) {
        uint64_t callback = reader_word(reader, reference, layout->weak_callback);
        uint64_t defaults = reader_word(reader, callback, layout->function_defaults);
        uint64_t owner = reader_word(reader, reader_word(reader, defaults, layout->tuple_items),
                                     layout->weak_object);

        if (type_is_named(reader, type_of(reader, owner), "WeakSet")) {
            uint64_t set = first_attribute(reader, owner);
            return type_is_named(reader, type_of(reader, set), "set") ? set : 0;
        }
        reference = reader_word(reader, reference, layout->weak_next);
    }
    return 0;
}

/* Looks through a task for its coroutine, and for a link whose next one points back to it. */
static bool learn_task(struct asyncio *asyncio, struct reader *reader, uint64_t task)
{
    uint64_t words = reader_word(reader, asyncio->task_type, reader->layout.type_size) / WORD_BYTES;

    for (int32_t at = reader->layout.object_type + WORD_BYTES;
         at < (int32_t)MIN(words, MOST_TASK_WORDS) * WORD_BYTES; at += WORD_BYTES) {
        uint64_t word = reader_word(reader, task, at), type = type_of(reader, word);

        if (reader->layout.minor >= 14 &&
            reader_word(reader, word, WORD_BYTES) == task + (uint64_t)at) {
            asyncio->task_link = at;
        } else if (type_is_named(reader, type, "coroutine")) {
            asyncio->task_coroutine = at;
            asyncio->coroutine_type = type;
        }
    }
    if (reader->layout.minor < 14)
        asyncio->task_set = find_task_set(asyncio, reader, task);
    return asyncio->task_coroutine != 0;
}

static void add_task(const struct asyncio *asyncio, struct reader *reader, uint64_t task,
                     struct task_list *tasks)
{
    if (task != tasks->items[0] && type_of(reader, task) == asyncio->task_type)
        tasks->items[tasks->count++] = task;
}

static void add_tasks_of_set(struct asyncio *asyncio, struct reader *reader,
                             struct task_list *tasks)
{
    const struct layout *layout = &reader->layout;
    struct {
        uint64_t key;
        int64_t hash; /* -1 where a member was removed */
    } entries[MOST_SET_ENTRIES];
    uint64_t size =
        (uint32_t)reader_word(reader, asyncio->task_set, layout->set_mask) + UINT64_C(1);
    uint64_t count = MIN(size, MOST_SET_ENTRIES), random = hash_number(++asyncio->turn);
    uint64_t table = reader_word(reader, asyncio->task_set, layout->set_table);

    if (!remote_read(reader_remote(reader), table + random % (size - count + 1) * sizeof(*entries),
                     entries, count * sizeof(*entries)))
        return;
    for (size_t i = 0; i < count && tasks->count < MOST_TASKS; i++) {
        size_t at = (i + (random >> 32)) % count;

        if (entries[at].key && entries[at].hash != -1)
            add_task(asyncio, reader, reader_word(reader, entries[at].key, layout->weak_object),
                     tasks);
    }
}

/* The list is a ring, of which the head is no task. Every other read begins with the newest. */
static void add_tasks_of_list(struct asyncio *asyncio, struct reader *reader,
                              struct task_list *tasks)
{
    uint64_t first = tasks->items[0] + (uint64_t)asyncio->task_link, link = first;
    int64_t direction = (int64_t)(++asyncio->turn % 2) * WORD_BYTES;

    for (int i = 1;
         i < MOST_TASKS && (link = reader_word(reader, link, direction)) && link != first; i++)
        add_task(asyncio, reader, link - (uint64_t)asyncio->task_link, tasks);
}

/* What a suspended frame awaits is the last thing on its stack of values. */
static uint64_t top_value(struct reader *reader, uint64_t frame)
{
    const struct layout *layout = &reader->layout;
    uint64_t top;

    if (layout->frame_top != LAYOUT_ABSENT) {
        top = reader_word(reader, frame, layout->frame_top);
    } else {
        top = layout->frame_values == LAYOUT_ABSENT
                  ? frame + (uint64_t)layout->frame_locals
                  : reader_word(reader, frame, layout->frame_values);
        top += (uint64_t)(uint32_t)reader_word(reader, frame, layout->frame_depth) * WORD_BYTES;
    }
    return reference_address(reader_word(reader, top, -WORD_BYTES));
}

static uint64_t suspended_frame(struct reader *reader, uint64_t coroutine)
{
    const struct layout *layout = &reader->layout;

    if (layout->coroutine_state == LAYOUT_ABSENT)
        return reader_word(reader, coroutine, layout->coroutine_frame);
    return (int8_t)reader_word(reader, coroutine, layout->coroutine_state) == AWAITING
               ? coroutine + (uint64_t)layout->coroutine_frame
               : 0;
}

static enum awaited classify(const struct asyncio *asyncio, struct reader *reader,
                             const struct place *innermost, uint64_t iterator)
{
    static const char *const among_tasks[] = {"/asyncio/tasks.py", "/asyncio/taskgroups.py",
                                              "/asyncio/locks.py", "/asyncio/queues.py"};

    if (is_in(innermost, "/asyncio/tasks.py", "sleep"))
        return AWAITS_TIMER;
    for (size_t i = 0; i < COUNT_OF(among_tasks); i++)
        if (is_in(innermost, among_tasks[i], NULL))
            return AWAITS_TASK;
    /* A future's iterator holds nothing but the future. */
    uint64_t type =
        type_of(reader, reader_word(reader, iterator, reader->layout.object_type + WORD_BYTES));
    return type == asyncio->task_type || type_is_named(reader, type, "_GatheringFuture")
               ? AWAITS_TASK
               : AWAITS_OUTSIDE;
}

/* Follows a task from each coroutine to the one that it awaits. */
static void read_task(const struct asyncio *asyncio, struct reader *reader, uint64_t task,
                      uint32_t stack, struct awaits by_kind[AWAITED_COUNT])
{
    uint64_t awaited = reader_word(reader, task, asyncio->task_coroutine);
    struct place places[MOST_AWAIT_DEPTH];
    size_t depth = 0;

    for (; depth < MOST_AWAIT_DEPTH; depth++) {
        uint64_t type = type_of(reader, awaited);
        struct raw_frame frame;

        if (type != asyncio->coroutine_type && !type_is_named(reader, type, "generator")) {
            /* What __await__ of a coroutine gives holds nothing but the coroutine. */
            if (!type_is_named(reader, type, "coroutine_wrapper"))
                break;
            awaited = reader_word(reader, awaited, reader->layout.object_type + WORD_BYTES);
        }
        if (!raw_frame_read(reader, suspended_frame(reader, awaited), &frame) ||
            !raw_frame_locate(reader, &frame, &places[depth]))
            return;
        awaited = top_value(reader, frame.address);
    }
    if (depth == 0)
        return;
    enum awaited kind = classify(asyncio, reader, &places[depth - 1], awaited);
    struct awaits *awaits = &by_kind[kind];
    if (kind == AWAITS_TASK || awaits->count == MOST_AWAITS)
        return;
    for (size_t i = 0; i < depth; i++)
        stack = python_output_stack(&reader->shared->output, stack, places[i].line);
    awaits->stacks[awaits->count++] = stack;
}

struct awaits asyncio_read(struct asyncio *asyncio, struct reader *reader,
                           const struct python_stack *stack, bool only_timer)
{
    struct awaits by_kind[AWAITED_COUNT] = {[AWAITS_TIMER] = {.asleep = true}};
    struct task_list tasks = {{stack->levels.count ? find_main_task(asyncio, reader, stack) : 0},
                              1};

    if (!tasks.items[0] ||
        (!asyncio->task_coroutine && !learn_task(asyncio, reader, tasks.items[0])))
        return by_kind[AWAITS_TASK];
    read_task(asyncio, reader, tasks.items[0], stack->id, by_kind);
    /* While the main task waits for no other, those that sleep, like a heartbeat, hold up nothing.
     */
    bool is_alone = only_timer && by_kind[AWAITS_TIMER].count + by_kind[AWAITS_OUTSIDE].count > 0;
    if (!is_alone && asyncio->task_link)
        add_tasks_of_list(asyncio, reader, &tasks);
    else if (!is_alone && asyncio->task_set)
        add_tasks_of_set(asyncio, reader, &tasks);
    for (size_t i = 1; i < tasks.count; i++)
        read_task(asyncio, reader, tasks.items[i], stack->id, by_kind);

    enum awaited likely = only_timer ? AWAITS_TIMER : AWAITS_OUTSIDE;
    return by_kind[likely].count > 0 ? by_kind[likely]
                                     : by_kind[only_timer ? AWAITS_OUTSIDE : AWAITS_TIMER];
}

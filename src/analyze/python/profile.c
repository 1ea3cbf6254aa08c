#include "analyze/python/profile.h"

#include <string.h>

#include "analyze/python/lines.h"
#include "base/clock.h"
#include "base/text.h"

/* A native sample is placed by the Python samples on either side, if they are this near. */
#define MATCH_NS (25 * NS_PER_MS)

enum {
    MOST_THREADS_TRIED = 256
};

struct builder {
    const struct run *run;
    struct python_profile *out;
    struct run *owner;
    struct python_stack_meaning *meanings;
    uint32_t *frames;        /* the new frame of each of Python's lines */
    uint32_t *stacks;        /* the new stack of each of Python's */
    uint32_t *native_frames; /* the new frame of each of the profile's */
    id_array path;
    struct map spliced; /* by the Python stack and the native one */
    bool failed;
};

static void add_sample(struct builder *builder, struct stack_sample sample, int64_t length_ns)
{
    builder->failed |= sample.stack == NO_ID ||
                       !ARRAY_PUSH(&builder->owner->stack_samples, sample) ||
                       !ARRAY_PUSH(&builder->out->lengths_ns, length_ns);
}

static uint32_t *new_ids(struct builder *builder, size_t count)
{
    uint32_t *ids = calloc(count + 1, sizeof(*ids));

    builder->failed |= !ids;
    return ids;
}

static void add_frames_and_stacks(struct builder *builder)
{
    const struct run *run = builder->run;
    struct run_writer *out = &builder->owner->writer;
    struct buffer name = {0};

    for (size_t id = 0; id < run->frames.count; id++)
        builder->native_frames[id] =
            writer_frame(out, run->frames.items[id].function, run->frames.items[id].module);
    for (size_t id = 0; id < run->python_lines.count; id++) {
        const struct python_line *line = &run->python_lines.items[id];

        buffer_clear(&name);
        buffer_puts(&name, line->function);
        if (*line->file) {
            buffer_puts(&name, " (");
            python_append_place(&name, line);
            buffer_putc(&name, ')');
        }
        builder->frames[id] =
            writer_frame(out, buffer_text(&name), *line->file ? line->file : NULL);
    }
    for (size_t id = 0; id < run->python_stacks.count; id++) {
        struct stack stack = run->python_stacks.items[id];
        /* A fork's own frames begin anew, without those that it has from its parent. */
        bool is_root = stack.caller == NO_ID ||
                       (builder->meanings[id].activities &
                        ~builder->meanings[stack.caller].activities & ACTIVITY_WORKER);

        builder->stacks[id] = writer_stack(out, is_root ? NO_ID : builder->stacks[stack.caller],
                                           builder->frames[stack.frame]);
    }
    builder->failed |= name.failed;
    buffer_free(&name);
}

static bool is_running(const struct python_sample *sample)
{
    return sample->flags & PYTHON_SAMPLE_RUNNING;
}

/*
 * The stack of the one thread that was running at that time, or NO_ID. A stretch ends at its last
 * sample, so if the time is nearer to the end of the one before, that is the likelier.
 */
static uint32_t running_stack(const struct run *run, const struct stack_sample *native)
{
    size_t count, low = 0;
    const struct python_sample *samples = python_task_samples(run, &native->task, &count);
    const struct python_sample *found = NULL;
    double rate_hz = run_fact_number(run, NO_ID, FACT_PYTHON_RATE_HZ);
    int64_t time_ns =
        native->time_ns - (rate_hz >= 1 ? MIN(llround(0.5e9 / rate_hz), MATCH_NS) : 0);

    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (samples[middle].start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= MIN(low, MOST_THREADS_TRIED); back++) {
        const struct python_sample *sample = &samples[low - back];

        if (sample->end_ns <= time_ns || !is_running(sample))
            continue;
        if (found && found->stack != sample->stack)
            return NO_ID;
        found = sample;
    }
    return found ? found->stack : NO_ID;
}

/* The frames from the interpreter's innermost loop on, over `base`; all, if there is no base. */
static uint32_t splice(struct builder *builder, uint32_t base, uint32_t native)
{
    const struct run *run = builder->run;

    builder->path.count = 0;
    for (uint32_t id = native; id != NO_ID; id = run->stacks.items[id].caller) {
        uint32_t frame = run->stacks.items[id].frame;

        builder->failed |= !ARRAY_PUSH(&builder->path, builder->native_frames[frame]);
        if (base != NO_ID &&
            text_starts_with(run->frames.items[frame].function, "_PyEval_EvalFrame"))
            break;
    }
    while (builder->path.count > 0)
        base =
            writer_stack(&builder->owner->writer, base, builder->path.items[--builder->path.count]);
    return base;
}

static void add_native_samples(struct builder *builder)
{
    const struct run *run = builder->run;

    ARRAY_EACH(event, &run->events)
        builder->failed |= !ARRAY_PUSH(&builder->owner->events, *event);
    ARRAY_EACH(original, &run->stack_samples) {
        struct stack_sample sample = *original;
        uint32_t python =
            known(sample.time_ns) && sample.task != NO_ID ? running_stack(run, &sample) : NO_ID;
        uint64_t *spliced =
            map_ensure(&builder->spliced, map_pair_key(python, sample.stack), NO_ID);

        if (spliced && *spliced == NO_ID)
            *spliced =
                splice(builder, python == NO_ID ? NO_ID : builder->stacks[python], sample.stack);
        sample.stack = spliced ? (uint32_t)*spliced : NO_ID;
        add_sample(builder, sample, 0);
    }
}

static void add_python_sample(struct builder *builder, const struct python_sample *python,
                              uint32_t event, int64_t weight_ns, int64_t *sum_ns)
{
    int64_t length_ns = python->end_ns - python->start_ns, before_ns = *sum_ns;

    if (weight_ns <= 0)
        return;
    *sum_ns = known_sum(*sum_ns, weight_ns);
    add_sample(builder,
               (struct stack_sample){.time_ns = python->start_ns + length_ns / 2,
                                     .count = *sum_ns / NS_PER_MS - before_ns / NS_PER_MS,
                                     .weight = weight_ns,
                                     .stack = builder->stacks[python->stack],
                                     .event = event,
                                     .task = python->task,
                                     .program = builder->run->tasks.items[python->task].name},
               length_ns);
}

static void add_python_samples(struct builder *builder)
{
    struct run *owner = builder->owner;
    uint32_t wall = (uint32_t)owner->events.count;
    int64_t wall_ns = 0, cpu_ns = 0;

    builder->failed |=
        !ARRAY_PUSH(&owner->events, (struct profile_event){PYTHON_WALL_EVENT, "nanoseconds"}) ||
        !ARRAY_PUSH(&owner->events, (struct profile_event){PYTHON_CPU_EVENT, "nanoseconds"});
    ARRAY_EACH(sample, &builder->run->python_samples) {
        if (python_sample_line(builder->meanings, sample) == NO_ID)
            continue;
        add_python_sample(builder, sample, wall, sample->end_ns - sample->start_ns, &wall_ns);
        add_python_sample(builder, sample, wall + 1, known_or(sample->cpu_ns, 0), &cpu_ns);
    }
}

/* Views show the first event. */
static void put_first(struct run *owner, const char *name)
{
    for (uint32_t id = 1; name && id < owner->events.count; id++) {
        struct profile_event event = owner->events.items[id];

        if (strcmp(event.name, name) != 0)
            continue;
        owner->events.items[id] = owner->events.items[0];
        owner->events.items[0] = event;
        ARRAY_EACH(sample, &owner->stack_samples)
            sample->event = sample->event == id ? 0 : sample->event == 0 ? id : sample->event;
    }
}

#define BORROW(to, from, array) \
    ((to)->array.items = (from)->array.items, (to)->array.count = (from)->array.count)

int python_profile_build(const struct run *run, struct python_profile *out)
{
    struct builder builder = {run, out};

    memset(out, 0, sizeof(*out));
    memcpy(&out->run, run, sizeof(*run));
    if (run->python_samples.count == 0)
        return 0;
    out->owner = builder.owner = run_new();
    builder.meanings = python_stack_meanings(run);
    out->line_frames = builder.frames = new_ids(&builder, run->python_lines.count);
    out->stacks = builder.stacks = new_ids(&builder, run->python_stacks.count);
    builder.native_frames = new_ids(&builder, run->frames.count);
    builder.failed |= !builder.owner || !builder.meanings;
    if (!builder.failed) {
        add_frames_and_stacks(&builder);
        add_native_samples(&builder);
        add_python_samples(&builder);
        put_first(builder.owner, run_fact(run, NO_ID, FACT_PYTHON_EVENT));
        builder.failed |= writer_status(&builder.owner->writer, NULL) < 0;
    }
    if (!builder.failed) {
        BORROW(&out->run, builder.owner, frames);
        BORROW(&out->run, builder.owner, stacks);
        BORROW(&out->run, builder.owner, events);
        BORROW(&out->run, builder.owner, stack_samples);
    }
    free(builder.meanings);
    free(builder.native_frames);
    ARRAY_FREE(&builder.path);
    map_free(&builder.spliced);
    return builder.failed ? -ENOMEM : 0;
}

void python_profile_free(struct python_profile *profile)
{
    run_free(profile->owner);
    free(profile->line_frames);
    free(profile->stacks);
    ARRAY_FREE(&profile->lengths_ns);
    profile->owner = NULL;
    profile->line_frames = profile->stacks = NULL;
}

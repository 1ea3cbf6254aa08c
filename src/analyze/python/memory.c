#include "analyze/python/memory.h"

#include <string.h>

#include "analyze/python/lines.h"
#include "base/clock.h"
#include "base/units.h"

/* A sample's growth may have come this long before it, in the line that was left meanwhile. */
#define SAMPLE_REACH_NS (15 * NS_PER_MS)
#define NEAR_NS (2 * NS_PER_S)
#define LEAST_BYTES (256 * KIB)

enum {
    MOST_NEIGHBOURS = 256,
    MOST_HOLDERS_TRIED = 256,
};

struct holder {
    uint32_t line;
    int64_t bytes;
};

/* One process's samples, and the lines that hold its memory, the latest to grow last. */
struct replay {
    const struct run *run;
    const struct python_stack_meaning *meanings;
    const struct python_sample *samples;
    size_t count;
    ARRAY(struct holder) holders;
};

struct change {
    int64_t time_ns, bytes;
};

static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;

    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->bytes, b->bytes);
}

/* When the processes had grown most, together. UNKNOWN if they never did, or memory ran out. */
static int64_t peak_time_ns(const struct run *run, const struct python_sample *samples,
                            size_t count)
{
    ARRAY(struct change) changes = {0};
    int64_t task_bytes = 0, bytes = 0, most = 0, time_ns = UNKNOWN;
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        const struct python_sample *sample = &samples[i];
        int64_t end_ns = MAX(run->tasks.items[sample->task].end_ns, sample->end_ns) + 1;

        task_bytes = known_sum(task_bytes, sample->memory_bytes);
        if (sample->memory_bytes != 0)
            ok = ARRAY_PUSH(&changes, (struct change){sample->end_ns, sample->memory_bytes});
        if (i + 1 == count || sample[1].task != sample->task) {
            ok = ok && ARRAY_PUSH(&changes, (struct change){end_ns, -task_bytes});
            task_bytes = 0;
        }
    }
    ARRAY_SORT(&changes, by_time);
    ARRAY_EACH(change, &changes) {
        bytes = known_sum(bytes, change->bytes);
        if (ok && bytes > most) {
            most = bytes;
            time_ns = change->time_ns;
        }
    }
    ARRAY_FREE(&changes);
    return time_ns;
}

static uint32_t line_of(const struct replay *replay, const struct python_sample *sample)
{
    return replay->meanings[sample->stack].shown;
}

/* Waiting for data can take memory. Any other wait only hides the line that did. */
static bool can_grow(const struct python_sample *sample)
{
    return (sample->flags & (PYTHON_SAMPLE_RUNNING | PYTHON_SAMPLE_GIL)) ||
           sample->wait == WAIT_FILE_IO || sample->wait == WAIT_PAGE_IN ||
           sample->wait == WAIT_RECEIVE || sample->wait == WAIT_PIPE_READ;
}

static bool in_same_function(const struct replay *replay, const struct python_sample *a,
                             const struct python_sample *b)
{
    const struct python_line *first = &replay->run->python_lines.items[line_of(replay, a)];
    const struct python_line *second = &replay->run->python_lines.items[line_of(replay, b)];

    return first->file == second->file && first->function == second->function;
}

/* The nearest sample of the thread that caught it growing, or else the sample itself. */
static const struct python_sample *nearest_grower(const struct replay *replay, size_t index)
{
    const struct python_sample *sample = &replay->samples[index];

    for (size_t step = 2; step < (size_t)2 * MOST_NEIGHBOURS; step++) {
        size_t at = step % 2 ? index + step / 2 : index - step / 2;
        const struct python_sample *other = at < replay->count ? &replay->samples[at] : NULL;

        if (other && other->tid == sample->tid && other->memory_bytes > 0 && can_grow(other) &&
            !(replay->meanings[other->stack].activities & ACTIVITY_IMPORT) &&
            (llabs(other->start_ns - sample->start_ns) < NEAR_NS ||
             in_same_function(replay, other, sample)))
            return other;
    }
    return sample;
}

/* The thread's sample before it, if this one's growth is no more than the tail of that one's. */
static const struct python_sample *grower_before(const struct replay *replay, size_t index)
{
    const struct python_sample *sample = &replay->samples[index];

    for (size_t back = 1; back <= MIN(index, MOST_NEIGHBOURS); back++) {
        const struct python_sample *before = sample - back;

        if (before->tid != sample->tid)
            continue;
        double rate = (double)before->memory_bytes / (double)(before->end_ns - before->start_ns);
        bool is_long = sample->end_ns - sample->start_ns > 2 * SAMPLE_REACH_NS;
        return can_grow(before) && (is_long || !can_grow(sample)) &&
                       (double)sample->memory_bytes <= rate * SAMPLE_REACH_NS
                   ? before
                   : NULL;
    }
    return NULL;
}

static bool hold(struct replay *replay, size_t index)
{
    const struct python_sample *sample = &replay->samples[index];
    const struct python_sample *grower = grower_before(replay, index);

    if (!grower)
        grower = can_grow(sample) ? sample : nearest_grower(replay, index);
    struct holder holder = {line_of(replay, grower), sample->memory_bytes};
    struct holder *holders = replay->holders.items;

    for (size_t i = replay->holders.count, tried = 0; i-- > 0 && tried++ < MOST_HOLDERS_TRIED;) {
        if (holders[i].line == holder.line) {
            holder.bytes = known_sum(holder.bytes, holders[i].bytes);
            memmove(&holders[i], &holders[i + 1], (--replay->holders.count - i) * sizeof(*holders));
            break;
        }
    }
    return ARRAY_PUSH(&replay->holders, holder);
}

/*
 * From a line that holds just that much; or the latest that has enough; or one that has nearly
 * enough, and those after it, which got the tail of its growth; or else the latest ones.
 */
static void release(struct replay *replay, int64_t bytes)
{
    struct holder *holders = replay->holders.items, *chosen = NULL, *nearly = NULL;

    for (size_t i = replay->holders.count, tried = 0; i-- > 0 && tried++ < MOST_HOLDERS_TRIED;) {
        bool is_equal = llabs(holders[i].bytes - bytes) <= bytes / 10;

        if (is_equal || (!chosen && holders[i].bytes > bytes))
            chosen = &holders[i];
        if (is_equal)
            break;
        if (!nearly && holders[i].bytes >= bytes - bytes / 4)
            nearly = &holders[i];
    }
    if (chosen) {
        int64_t taken = MIN(chosen->bytes, bytes);
        chosen->bytes -= taken;
        bytes -= taken;
    }
    for (; !chosen && nearly && nearly < holders + replay->holders.count; nearly++) {
        int64_t taken = MIN(nearly->bytes, bytes);
        nearly->bytes -= taken;
        bytes -= taken;
    }
    while (bytes > 0 && replay->holders.count > 0) {
        struct holder *last = &holders[replay->holders.count - 1];
        int64_t taken = MIN(last->bytes, bytes);

        bytes -= taken;
        last->bytes -= taken;
        replay->holders.count -= last->bytes == 0;
    }
}

static bool replay_until(struct replay *replay, int64_t peak_ns)
{
    int64_t freed_bytes = 0;

    replay->holders.count = 0;
    for (size_t i = 0; i < replay->count && replay->samples[i].start_ns < peak_ns; i++) {
        int64_t bytes = replay->samples[i].memory_bytes;

        /* Freeing one large object can take several samples. */
        if (bytes < 0 && replay->samples[i].end_ns <= peak_ns)
            freed_bytes = known_sum(freed_bytes, -bytes);
        if (bytes <= 0)
            continue;
        release(replay, freed_bytes);
        freed_bytes = 0;
        if (!hold(replay, i))
            return false;
    }
    release(replay, freed_bytes);
    return true;
}

static int by_bytes(const void *left, const void *right)
{
    const struct python_memory_line *a = left, *b = right;

    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->line, b->line);
}

int python_memory_at_peak(const struct run *run, const struct python_stack_meaning *meanings,
                          const uint32_t *task, python_memory_lines *out)
{
    size_t count;
    const struct python_sample *samples = python_task_samples(run, task, &count);
    int64_t peak_ns = peak_time_ns(run, samples, count);
    int64_t *bytes = calloc(run->python_lines.count + 1, sizeof(*bytes));
    struct replay replay = {run, meanings};
    bool ok = bytes != NULL;

    *out = (python_memory_lines){0};
    for (size_t i = 0; ok && known(peak_ns) && i < count; i += replay.count) {
        replay.samples = python_task_samples(run, &samples[i].task, &replay.count);
        if (MAX(run->tasks.items[samples[i].task].end_ns, samples[i + replay.count - 1].end_ns) <
            peak_ns)
            continue;
        ok = replay_until(&replay, peak_ns);
        ARRAY_EACH(holder, &replay.holders)
            bytes[holder->line] = known_sum(bytes[holder->line], holder->bytes);
    }
    for (size_t id = 0; ok && id < run->python_lines.count; id++)
        if (bytes[id] >= LEAST_BYTES)
            ok = ARRAY_PUSH(out,
                            (struct python_memory_line){&run->python_lines.items[id], bytes[id]});
    ARRAY_SORT(out, by_bytes);
    ARRAY_FREE(&replay.holders);
    free(bytes);
    return ok ? 0 : -ENOMEM;
}

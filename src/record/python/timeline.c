#include "record/python/timeline.h"

#include "base/clock.h"

#define LONGEST_STRETCH_NS (30 * NS_PER_S)

/* CPU time that no running sample has taken after this many is dropped. */
enum {
    UNPLACED_SAMPLES = 4
};

void thread_timeline_flush(struct thread_timeline *timeline, struct python_output *output)
{
    struct python_sample *open = &timeline->open, part = *open;
    int64_t count = (int64_t)timeline->awaits.count, length_ns = open->end_ns - open->start_ns;

    if (length_ns > 0 && count == 0)
        python_output_sample(output, open);
    /* The loop waited for all of these at once, so each gets an equal part of the time. */
    for (int64_t i = 0; length_ns > 0 && i < count;) {
        part.stack = timeline->awaits.stacks[i];
        while (i < count && timeline->awaits.stacks[i] == part.stack)
            i++;
        part.end_ns = open->start_ns + length_ns * i / count;
        python_output_sample(output, &part);
        part.start_ns = part.end_ns;
        part.memory_bytes = 0;
    }
    open->start_ns = open->end_ns;
    open->memory_bytes = 0;
    open->cpu_ns = known(open->cpu_ns) ? 0 : UNKNOWN;
}

/* The line at which a thread was found blocked did not use the CPU time since the last sample. */
static int64_t place_cpu(struct thread_timeline *timeline, const struct python_sample *sample)
{
    int64_t length_ns = sample->end_ns - sample->start_ns;

    if (!known(sample->cpu_ns))
        return sample->flags & PYTHON_SAMPLE_RUNNING ? UNKNOWN : 0;
    int64_t unplaced_ns = timeline->unplaced_cpu_ns + sample->cpu_ns;
    int64_t placed_ns = sample->flags & PYTHON_SAMPLE_RUNNING ? MIN(unplaced_ns, length_ns) : 0;

    timeline->unplaced_cpu_ns = MIN(unplaced_ns - placed_ns, UNPLACED_SAMPLES * length_ns);
    return placed_ns;
}

static bool is_same(const struct thread_timeline *timeline, const struct python_sample *next,
                    const struct awaits *awaits)
{
    const struct python_sample *open = &timeline->open;

    return open->end_ns == next->start_ns && open->stack == next->stack &&
           open->flags == next->flags && open->wait == next->wait && open->on == next->on &&
           /* What a line adds and then frees must not cancel out, or the peak would be lost. */
           (open->memory_bytes == 0 || next->memory_bytes == 0 ||
            (open->memory_bytes > 0) == (next->memory_bytes > 0)) &&
           timeline->awaits.count == awaits->count &&
           memcmp(timeline->awaits.stacks, awaits->stacks, awaits->count * sizeof(uint32_t)) == 0;
}

void thread_timeline_name_wait(struct thread_timeline *timeline, const struct python_sample *sample)
{
    struct python_sample *open = &timeline->open;

    if (open->stack == sample->stack && open->flags == sample->flags && !open->on &&
        (open->wait == WAIT_UNKNOWN || open->wait == sample->wait)) {
        open->wait = sample->wait;
        open->on = sample->on;
    }
}

void thread_timeline_add(struct thread_timeline *timeline, struct python_output *output,
                         struct python_sample sample, const struct awaits *awaits,
                         int64_t longest_ns)
{
    struct python_sample *open = &timeline->open;

    sample.cpu_ns = place_cpu(timeline, &sample);
    if (is_same(timeline, &sample, awaits)) {
        open->end_ns = sample.end_ns;
        open->cpu_ns = known_sum(open->cpu_ns, sample.cpu_ns);
        open->memory_bytes += sample.memory_bytes;
    } else {
        thread_timeline_flush(timeline, output);
        *open = sample;
        timeline->awaits = *awaits;
        timeline->same_since_ns = sample.start_ns;
    }
    if (!(open->flags & PYTHON_SAMPLE_RUNNING))
        longest_ns =
            MAX(longest_ns, MIN(open->start_ns - timeline->same_since_ns, LONGEST_STRETCH_NS));
    if (open->end_ns - open->start_ns >= longest_ns)
        thread_timeline_flush(timeline, output);
}

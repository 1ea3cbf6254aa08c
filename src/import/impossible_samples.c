#include "import/impossible_samples.h"

#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "import/formats/time_range.h"

#define LONGEST_PAUSE_NS (86400 * NS_PER_S)
#define HUGE_WEIGHT (INT64_C(1) << 49) /* a week of nanoseconds, or half a petabyte */

enum {
    OUTWEIGHS = 100 /* a doubtful weight is impossible at this many times all the others */
};

/* Writers cut a time that is too large to the limit. */
static bool tells_time(const struct stack_sample *sample)
{
    return known(sample->time_ns) && sample->time_ns != 0 && sample->time_ns < TIME_LIMIT_NS;
}

/* Leaves the range at 0 if no sample tells a time. False if memory ran out. */
static bool find_range(const struct run *run, struct time_range *range)
{
    struct time_range all = {INT64_MAX, INT64_MIN};
    size_t count = 0;

    ARRAY_EACH(sample, &run->stack_samples) {
        if (!tells_time(sample))
            continue;
        all.first_ns = MIN(all.first_ns, sample->time_ns);
        all.last_ns = MAX(all.last_ns, sample->time_ns);
        count++;
    }
    *range = count > 0 ? all : (struct time_range){0};
    if (range->last_ns - range->first_ns <= LONGEST_PAUSE_NS)
        return true;
    int64_t *times_ns = calloc(run->stack_samples.count, sizeof(*times_ns)), *end = times_ns;

    if (!times_ns)
        return false;
    ARRAY_EACH(sample, &run->stack_samples)
        if (tells_time(sample))
            *end++ = sample->time_ns;
    *range = time_range_of(times_ns, count, LONGEST_PAUSE_NS);
    free(times_ns);
    return true;
}

/* Returns how many were impossible. Without a stated start or end, the samples give it. */
static int64_t forget_times(struct run *run, struct time_range range)
{
    int64_t *stated[] = {&run->outcome.start_ns, &run->outcome.end_ns}, count = 0;
    bool has_times = false;

    ARRAY_EACH(sample, &run->stack_samples) {
        if (known(sample->time_ns) &&
            !time_range_admits(range, sample->time_ns, LONGEST_PAUSE_NS)) {
            sample->time_ns = UNKNOWN;
            count++;
        }
        has_times |= known(sample->time_ns);
    }
    for (size_t i = 0; has_times && i < COUNT_OF(stated); i++) {
        if (known(*stated[i]) && !time_range_admits(range, *stated[i], LONGEST_PAUSE_NS)) {
            *stated[i] = UNKNOWN;
            count++;
        }
    }
    return count;
}

/* One sample of time cannot stand for far more than the whole run. */
static bool is_doubtful(const struct run *run, const struct stack_sample *sample, int64_t span_ns)
{
    const char *unit = run->events.items[sample->event].unit;

    return sample->weight >= HUGE_WEIGHT ||
           (sample->weight > NS_PER_S && sample->weight / 10 > span_ns && sample->count == 1 &&
            known(sample->time_ns) && unit && strcmp(unit, "nanoseconds") == 0);
}

/* Returns how many samples were left out, or -ENOMEM. */
static int64_t leave_out_weights(struct run *run, int64_t span_ns)
{
    double *others = calloc(run->events.count, sizeof(*others));
    size_t kept = 0, count = run->stack_samples.count;

    if (!others)
        return -ENOMEM;
    ARRAY_EACH(sample, &run->stack_samples)
        others[sample->event] += is_doubtful(run, sample, span_ns) ? 0 : (double)sample->weight;
    ARRAY_EACH(sample, &run->stack_samples)
        if (others[sample->event] == 0 || !is_doubtful(run, sample, span_ns) ||
            (double)sample->weight < OUTWEIGHS * others[sample->event])
            run->stack_samples.items[kept++] = *sample;
    run->stack_samples.count = kept;
    free(others);
    return (int64_t)(count - kept);
}

int run_leave_out_impossible_samples(struct run *run, const char *name, struct error *err)
{
    struct time_range range;

    if (run->stack_samples.count == 0)
        return 0;
    if (!find_range(run, &range))
        return error_no_memory(err);
    int64_t times = forget_times(run, range);
    int64_t weights = leave_out_weights(run, known_or(run->outcome.end_ns, range.last_ns) -
                                                 known_or(run->outcome.start_ns, range.first_ns));

    if (times > 0)
        writer_warn(&run->writer, "Left out %s of the times in %s as impossible.",
                    units_count(times).text, name);
    if (weights > 0)
        writer_warn(&run->writer, "Left out %s of the samples in %s, whose weight is impossible.",
                    units_count(weights).text, name);
    return weights < 0 ? error_no_memory(err) : 0;
}

/* Turns a speedscope file's profiles into stack samples. */
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "import/formats/profile/speedscope.h"

#define LONGEST_STRETCH_NS (NS_PER_S * 86400 * 7) /* of one sample, or between two events */

enum {
    FINEST_PIECES = 1000 /* a long stretch is cut up, so that a window of time gets its part */
};

struct unit_of_weight {
    const char *name;
    double scale;
    struct profile_event event;
    bool is_time;
};

static const struct unit_of_weight *unit_named(const char *name)
{
    static const struct unit_of_weight units[] = {
        {"none", 1, {"samples", "count"}},
        {"bytes", 1, {"memory", "bytes"}},
        {"nanoseconds", 1, {"wall", "nanoseconds"}, true},
        {"microseconds", 1e3, {"wall", "nanoseconds"}, true},
        {"milliseconds", 1e6, {"wall", "nanoseconds"}, true},
        {"seconds", 1e9, {"wall", "nanoseconds"}, true},
    };

    for (size_t i = 0; name && i < COUNT_OF(units); i++)
        if (strcmp(name, units[i].name) == 0)
            return &units[i];
    return &units[0];
}

/* pyinstrument and .NET put a function's own time into a frame under it. */
static bool is_own_time(const char *name)
{
    return strcmp(name, "[self]") == 0 || strcmp(name, "CPU_TIME") == 0 ||
           strcmp(name, "UNMANAGED_CODE_TIME") == 0;
}

struct writing {
    struct speedscope *file;
    struct stack_sink *sink;
    uint32_t *stacks; /* the run's, by the file's */
    struct outcome outcome;
    struct error *err;

    /* Of the current profile. */
    const struct unit_of_weight *unit;
    struct stack_sample sample;
};

static bool make_stacks(struct writing *writing)
{
    const struct speedscope *file = writing->file;
    struct run_writer *out = writing->sink->out;
    uint32_t *frames = calloc(file->frames.count + 1, sizeof(*frames));

    for (size_t i = 0; frames && i < file->frames.count; i++) {
        struct speedscope_frame frame = file->frames.items[i];
        char *name = strdup(frame.name ? frame.name : "[unknown]");

        if (!name)
            out->out_of_memory = true;
        frames[i] = !name || is_own_time(name)  ? NO_ID
                    : frame.file && *frame.file ? writer_frame(out, name, frame.file)
                                                : sink_named_frame(writing->sink, name);
        free(name);
    }
    for (size_t i = 0; frames && i < file->stacks.count; i++) {
        struct stack stack = file->stacks.items[i];
        uint32_t caller = stack.caller == NO_ID ? NO_ID : writing->stacks[stack.caller];
        uint32_t frame = stack.frame < file->frames.count ? frames[stack.frame]
                                                          : writer_frame(out, "[unknown]", NULL);

        writing->stacks[i] = frame == NO_ID ? caller : writer_stack(out, caller, frame);
    }
    bool fine = frames != NULL;
    free(frames);
    return fine;
}

static int write_sample(struct writing *writing, uint32_t stack, int64_t at, int64_t weight)
{
    struct stack_sample sample = writing->sample;

    sample.stack = stack == NO_ID ? NO_ID : writing->stacks[stack];
    if (sample.stack == NO_ID)
        sample.stack = sink_empty_stack(writing->sink);
    sample.weight = weight;
    if (writing->unit->is_time) {
        sample.time_ns = at;
        writing->outcome.end_ns = MAX(writing->outcome.end_ns, known_sum(at, weight));
    } else if (writing->unit == unit_named(NULL)) {
        sample.count = weight;
    }
    return sink_write(writing->sink, UNKNOWN, sample, writing->err);
}

/* `end` may be UNKNOWN. Weights need not add up to the span, but none can be far beyond it. */
static int write_sampled(struct writing *writing, const struct speedscope_profile *profile,
                         int64_t start, int64_t end)
{
    size_t count = profile->numbers.count ? MIN(profile->stacks.count, profile->numbers.count)
                                          : profile->stacks.count;
    int64_t at = start;
    int rc = 0;

    writing->sample.count = 1;
    writing->file->impossible_count += (int64_t)(profile->stacks.count - count);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        int64_t weight = sink_time_ns(profile->numbers.count ? profile->numbers.items[i] : 1,
                                      writing->unit->scale);

        if (weight < 0 || (writing->unit->is_time && (weight > LONGEST_STRETCH_NS ||
                                                      (known(end) && weight / 2 > end - start)))) {
            writing->file->impossible_count++;
            continue;
        }
        rc = write_sample(writing, profile->stacks.items[i], at, weight);
        at = MIN(at + weight, TIME_LIMIT_NS);
    }
    return rc;
}

/* Returns the end of the stretch that the next event bears out. */
static int64_t skip_stretch(struct writing *writing, const struct speedscope_profile *profile,
                            size_t event, int64_t from, int64_t to)
{
    const double *times = profile->numbers.items;

    writing->file->impossible_count++;
    return event + 1 < profile->numbers.count && times[event + 1] >= times[event] ? to : from;
}

/* These are stretches of time and no samples, so they have no count. */
static int write_evented(struct writing *writing, const struct speedscope_profile *profile,
                         int64_t start, int64_t end)
{
    size_t count = MIN(profile->stacks.count, profile->numbers.count);
    int64_t pieces = FINEST_PIECES / (int64_t)writing->file->profiles.count + 1;
    int64_t piece = known(end) && writing->unit->is_time ? (end - start) / pieces + 1 : INT64_MAX;
    int64_t from = start;
    uint32_t stack = NO_ID;
    int rc = 0;

    writing->sample.count = 0;
    for (size_t i = 0; rc == 0 && i <= count; i++) {
        int64_t to = i < count ? sink_time_ns(profile->numbers.items[i], writing->unit->scale)
                               : MAX(end, from);

        if (to < from || (known(end) && (to - start) / 2 > end - start))
            writing->file->impossible_count++;
        else if (stack == NO_ID)
            from = to;
        else if (writing->unit->is_time && to - from > LONGEST_STRETCH_NS)
            from = skip_stretch(writing, profile, i, from, to);
        else
            for (; rc == 0 && from < to; from += MIN(to - from, piece))
                rc = write_sample(writing, stack, from, MIN(to - from, piece));
        stack = i < count ? profile->stacks.items[i] : NO_ID;
    }
    return rc;
}

static int write_profile(struct writing *writing, const struct speedscope_profile *profile)
{
    bool has_weights = profile->numbers.count > 0;
    const struct unit_of_weight *unit = unit_named(has_weights ? profile->unit : NULL);
    double first =
        isnan(profile->start) && profile->is_evented ? profile->numbers.items[0] : profile->start;
    int64_t start = known_or(sink_time_ns(first, unit->scale), 0);
    int64_t end = sink_time_ns(profile->end, unit->scale);

    if (profile->stacks.count == 0)
        return 0;
    end = end > start ? end : UNKNOWN;
    writing->unit = unit;
    writing->sample = sink_blank_sample(
        writer_event(writing->sink->out, unit->event.name, unit->event.unit), NO_ID, 1, 1);
    writing->sample.program = writing->file->profiles.count > 1 ? profile->name : NULL;
    if (unit->is_time) {
        writing->outcome.start_ns = MIN(known_or(writing->outcome.start_ns, start), start);
        writing->outcome.end_ns = MAX(writing->outcome.end_ns, end);
    }
    return (profile->is_evented ? write_evented : write_sampled)(writing, profile, start, end);
}

int speedscope_write(struct speedscope *file, struct stack_sink *sink, struct error *err)
{
    struct writing writing = {file, sink, calloc(file->stacks.count + 1, sizeof(uint32_t)),
                              outcome_blank(), err};
    int rc = writing.stacks && make_stacks(&writing) ? 0 : error_no_memory(err);

    if (rc == 0 && file->frames.count == 0 && file->stacks.count > 0)
        rc = error_set(err, -EINVAL, "it %s the names of its frames, \"shared\"",
                       sink->in->job->cut ? "is cut off before" : "lacks");
    for (size_t i = 0; rc == 0 && i < file->profiles.count; i++)
        rc = write_profile(&writing, &file->profiles.items[i]);
    writer_outcome(sink->out, &writing.outcome);
    if (file->impossible_count > 0)
        job_warn(sink->in->job,
                 "Left out %s of the samples or events in %s, as their weight, time or frame is "
                 "missing or impossible.",
                 units_count(file->impossible_count).text, sink->in->name);
    free(writing.stacks);
    return rc;
}

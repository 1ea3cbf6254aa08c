/*
 * Profilers lose times, and then write 0 or whatever a subtraction gives. A trace's clock may also
 * truly start at 0 and pause for hours, so a time is doubted only by how the rest of the trace
 * lies.
 */
#include "base/units.h"
#include "import/formats/time_range.h"
#include "import/formats/trace/parts.h"

#define HOUR_NS (3600 * NS_PER_S)
#define DAY_NS (24 * HOUR_NS)
#define LONGEST_PAUSE_NS (30 * DAY_NS)
/* How far a kernel may outlast the next, as a dependent launch allows. */
#define OVERRUN_NS (100 * NS_PER_US)

enum {
    MOST_FOLLOWERS = 8 /* of a kernel, that are looked at */
};

enum doubt {
    DOUBT_TIME,
    DOUBT_DURATION,
    DOUBT_OVERRUN,
    DOUBT_NONE,
};

struct checking {
    struct trace *trace;
    bool has_spans, has_gpu_work;
    ARRAY(int64_t) times;
    int64_t first_ns, last_ns; /* of the believed starts other than 0 */
    /* The first start of the CPU's spans, and the latest end that the outermost vouch for. */
    int64_t cpu_first_ns, horizon_ns;
    bool gpu_meets_cpu;    /* some of its work lies between those two */
    int64_t kept_until_ns; /* on the lane that is being filtered */
    int64_t counts[DOUBT_NONE];
};

typedef void time_visitor(struct checking *checking, int64_t time_ns);

/* The spans' starts, or in a trace without any, the times of all else. */
static void each_time(struct checking *checking, time_visitor *visit)
{
    struct trace *trace = checking->trace;

    ARRAY_EACH(lane, &trace->lanes)
        ARRAY_EACH(span, &lane->spans)
            visit(checking, span->start_ns);
    if (checking->has_spans)
        return;
    ARRAY_EACH(mark, &trace->marks)
        visit(checking, mark->time_ns);
    ARRAY_EACH(sample, &trace->gpu_samples)
        visit(checking, sample->time_ns);
    ARRAY_EACH(sample, &trace->cpu_samples)
        if (known(sample->sample.time_ns))
            visit(checking, sample->sample.time_ns);
    ARRAY_EACH(time_ns, &trace->profile_times)
        visit(checking, *time_ns);
    ARRAY_EACH(counter, &trace->counters) {
        struct readings_cursor cursor = readings_begin(&counter->readings);

        for (struct point point; readings_next(&cursor, &point);)
            visit(checking, point.time_ns);
    }
}

static void widen(struct checking *checking, int64_t time_ns)
{
    if (time_ns == 0)
        return;
    checking->first_ns = MIN(known_or(checking->first_ns, time_ns), time_ns);
    checking->last_ns = MAX(checking->last_ns, time_ns);
}

static void collect(struct checking *checking, int64_t time_ns)
{
    checking->trace->failed |= time_ns != 0 && !ARRAY_PUSH(&checking->times, time_ns);
}

/* Whether a length is above a floor, and so many times the trace's own. */
static bool dwarfs(int64_t length_ns, int64_t floor_ns, int64_t factor, int64_t extent_ns)
{
    return length_ns > floor_ns && length_ns / factor > extent_ns;
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/*
 * Grows outwards from the median time, as far as no pause is beyond belief. Lost times are often
 * many and all the same, so each counts once.
 */
static void find_bulk(struct checking *checking)
{
    each_time(checking, collect);
    if (checking->trace->failed)
        return;
    ARRAY_SORT(&checking->times, by_value);
    int64_t *times = checking->times.items;
    size_t count = 1;

    for (size_t i = 1; i < checking->times.count; i++)
        if (times[i] != times[count - 1])
            times[count++] = times[i];
    struct time_range range = time_range_of(times, count, LONGEST_PAUSE_NS);

    checking->first_ns = range.first_ns;
    checking->last_ns = range.last_ns;
}

static bool is_gpu_work(const struct trace_span *span)
{
    return span->kind == TASK_GPU_KERNEL || span->kind == TASK_GPU_COPY;
}

/* GPU profilers are known to lose times, and what lost its start has often lost its end too. */
static bool zero_is_lost(const struct checking *checking, bool is_likelier)
{
    int64_t extent_ns = checking->last_ns - checking->first_ns;

    return is_likelier ? dwarfs(checking->first_ns, 10 * NS_PER_S, 100, extent_ns)
                       : dwarfs(checking->first_ns, DAY_NS, 1000, extent_ns);
}

/* A small negative length that went through 32 bits. */
static bool has_wrapped(int64_t length_ns, int64_t extent_ns)
{
    int64_t short_by_ns = (NS_PER_US << 32) - length_ns;

    return short_by_ns >= 0 && short_by_ns <= extent_ns && dwarfs(length_ns, 0, 100, extent_ns);
}

static enum doubt doubt_alone(const struct checking *checking, const struct trace_lane *lane UNUSED,
                              const struct trace_span *span)
{
    int64_t extent_ns = checking->last_ns - checking->first_ns;
    bool is_empty = span->end_ns == span->start_ns;

    if (span->start_ns != 0 &&
        (span->start_ns < checking->first_ns || span->start_ns > checking->last_ns))
        return DOUBT_TIME;
    if (span->start_ns == 0 && (zero_is_lost(checking, checking->has_gpu_work || is_empty) ||
                                (is_gpu_work(span) && is_empty)))
        return DOUBT_TIME;
    if (!known(span->end_ns))
        return is_gpu_work(span) ? DOUBT_DURATION : DOUBT_NONE;
    return span->end_ns < span->start_ns || has_wrapped(span->end_ns - span->start_ns, extent_ns) ||
                   dwarfs(span->end_ns - checking->last_ns,
                          checking->has_gpu_work ? DAY_NS : 7 * DAY_NS, 1000, extent_ns)
               ? DOUBT_DURATION
               : DOUBT_NONE;
}

static void find_horizon(struct checking *checking)
{
    ARRAY_EACH(lane, &checking->trace->lanes) {
        int64_t outer_end_ns = UNKNOWN;

        for (size_t i = 0;
             !checking->trace->owners.items[lane->owner].is_gpu && i < lane->spans.count; i++) {
            const struct trace_span *span = &lane->spans.items[i];

            if (span->start_ns < outer_end_ns && span->chain == span[-1].chain)
                continue;
            outer_end_ns = span->end_ns;
            checking->horizon_ns = MAX(checking->horizon_ns, MAX(span->start_ns, span->end_ns));
            checking->cpu_first_ns = MIN(checking->cpu_first_ns, span->start_ns);
        }
    }
    ARRAY_EACH(lane, &checking->trace->lanes)
        for (size_t i = 0; checking->trace->owners.items[lane->owner].is_gpu &&
                           !checking->gpu_meets_cpu && i < lane->spans.count;
             i++)
            checking->gpu_meets_cpu = lane->spans.items[i].start_ns >= checking->cpu_first_ns &&
                                      lane->spans.items[i].start_ns <= checking->horizon_ns;
}

/* Long after the CPU's spans, work can only start as its stream's queue gets to it. */
static enum doubt doubt_stray(const struct checking *checking, const struct trace_lane *lane UNUSED,
                              const struct trace_span *span)
{
    int64_t due_ns = MAX(checking->horizon_ns, checking->kept_until_ns);

    return dwarfs(MAX(span->start_ns - due_ns, checking->cpu_first_ns - span->start_ns),
                  10 * NS_PER_S, 100, checking->horizon_ns - checking->cpu_first_ns)
               ? DOUBT_TIME
               : DOUBT_NONE;
}

/* What the CPU launched, or began inside another span, cannot end far beyond all of those. */
static enum doubt doubt_end(const struct checking *checking, const struct trace_lane *lane UNUSED,
                            const struct trace_span *span)
{
    int64_t horizon_ns = MAX(checking->horizon_ns, checking->last_ns);
    int64_t floor_ns =
        checking->has_gpu_work && known(checking->horizon_ns) ? 2 * NS_PER_S : HOUR_NS;

    return known(span->end_ns) &&
                   dwarfs(span->end_ns - horizon_ns, floor_ns, 100, horizon_ns - checking->first_ns)
               ? DOUBT_DURATION
               : DOUBT_NONE;
}

/* A stream runs one kernel at a time, but for a little overlap, and for the branches of a graph. */
static enum doubt doubt_overrun(const struct checking *checking UNUSED,
                                const struct trace_lane *lane, const struct trace_span *span)
{
    const struct trace_span *end = lane->spans.items + lane->spans.count;
    int outlasted = 0;

    for (const struct trace_span *next = span + 1;
         is_gpu_work(span) && next < end && next <= span + MOST_FOLLOWERS &&
         next->start_ns < span->end_ns;
         next++) {
        if (!is_gpu_work(next) || (span->launch != 0 && next->launch == span->launch) ||
            next->end_ns >= span->end_ns - NS_PER_US)
            continue;
        if (++outlasted > 1 || next->end_ns < span->end_ns - OVERRUN_NS)
            return DOUBT_OVERRUN;
    }
    return DOUBT_NONE;
}

typedef enum doubt span_check(const struct checking *checking, const struct trace_lane *lane,
                              const struct trace_span *span);

/* A check may look at the spans that follow, which are still in their places. */
static void filter(struct checking *checking, struct trace_lane *lane, span_check *check)
{
    size_t kept = 0;

    checking->kept_until_ns = UNKNOWN;
    for (size_t i = 0; i < lane->spans.count; i++) {
        enum doubt doubt = check(checking, lane, &lane->spans.items[i]);

        if (doubt != DOUBT_NONE) {
            checking->counts[doubt]++;
            continue;
        }
        checking->kept_until_ns = MAX(checking->kept_until_ns, lane->spans.items[i].end_ns);
        if (kept++ != i)
            lane->spans.items[kept - 1] = lane->spans.items[i];
    }
    lane->spans.count = kept;
}

/* Where overruns are common, several real streams share the number. */
static bool is_one_stream(const struct checking *checking, const struct trace_lane *lane)
{
    size_t count = 0;

    ARRAY_EACH(span, &lane->spans)
        count += doubt_overrun(checking, lane, span) != DOUBT_NONE;
    return count <= MAX(3, lane->spans.count / 4);
}

static void filter_spans(struct checking *checking)
{
    struct trace *trace = checking->trace;

    ARRAY_EACH(lane, &trace->lanes)
        filter(checking, lane, doubt_alone);
    find_horizon(checking);
    ARRAY_EACH(lane, &trace->lanes) {
        if (trace->owners.items[lane->owner].is_gpu && checking->gpu_meets_cpu)
            filter(checking, lane, doubt_stray);
        filter(checking, lane, doubt_end);
        if (trace->owners.items[lane->owner].is_gpu && is_one_stream(checking, lane))
            filter(checking, lane, doubt_overrun);
        ARRAY_EACH(span, &lane->spans)
            trace->last_ns = MAX(trace->last_ns, MAX(span->start_ns, span->end_ns));
    }
}

/* Of a mark or a reading, which may lie well outside the spans. */
static bool believe_time(struct checking *checking, int64_t time_ns)
{
    int64_t margin_ns = checking->has_spans ? LONGEST_PAUSE_NS : 0;
    bool is_believed = time_ns == 0 ? !zero_is_lost(checking, checking->has_gpu_work)
                                    : time_ns >= checking->first_ns - margin_ns &&
                                          time_ns <= checking->last_ns + margin_ns;

    checking->counts[DOUBT_TIME] += !is_believed;
    if (is_believed)
        checking->trace->last_ns = MAX(checking->trace->last_ns, time_ns);
    return is_believed;
}

static bool believe_sample(struct checking *checking, int64_t time_ns)
{
    struct trace *trace = checking->trace;

    if (!believe_time(checking, time_ns))
        return false;
    trace->first_sample_ns = MIN(known_or(trace->first_sample_ns, time_ns), time_ns);
    trace->last_sample_ns = MAX(trace->last_sample_ns, time_ns);
    return true;
}

static void filter_readings(struct checking *checking, struct readings *readings)
{
    struct readings_cursor cursor = readings_begin(readings);
    struct readings kept = {0};

    for (struct point point; readings_next(&cursor, &point);)
        checking->trace->failed |=
            believe_time(checking, point.time_ns) && !readings_append(&kept, point);
    readings_free(readings);
    *readings = kept;
}

static void filter_points(struct checking *checking)
{
    struct trace *trace = checking->trace;
    size_t mark_count = 0, sample_count = 0, stack_count = 0;

    ARRAY_EACH(mark, &trace->marks)
        if (believe_time(checking, mark->time_ns))
            trace->marks.items[mark_count++] = *mark;
    trace->marks.count = mark_count;
    ARRAY_EACH(sample, &trace->gpu_samples)
        if (believe_time(checking, sample->time_ns))
            trace->gpu_samples.items[sample_count++] = *sample;
    trace->gpu_samples.count = sample_count;
    ARRAY_EACH(sample, &trace->cpu_samples)
        if (!known(sample->sample.time_ns) || believe_sample(checking, sample->sample.time_ns))
            trace->cpu_samples.items[stack_count++] = *sample;
    trace->cpu_samples.count = stack_count;
    ARRAY_EACH(time_ns, &trace->profile_times)
        believe_sample(checking, *time_ns);
    ARRAY_EACH(counter, &trace->counters)
        filter_readings(checking, &counter->readings);
}

static void warn(const struct checking *checking)
{
    static const char *const reasons[DOUBT_NONE] = {
        [DOUBT_TIME] = "a time of 0, or far from all others, is not believed",
        [DOUBT_DURATION] = "a missing, negative or absurd duration is not believed",
        [DOUBT_OVERRUN] = "a duration that overruns the next work on its stream is not believed",
    };

    for (size_t doubt = 0; doubt < DOUBT_NONE; doubt++)
        if (checking->counts[doubt] > 0)
            job_warn(checking->trace->job, "Left out %s of the events in %s: %s.",
                     units_count(checking->counts[doubt]).text, checking->trace->name,
                     reasons[doubt]);
}

void trace_leave_out_impossible(struct trace *trace)
{
    struct checking checking = {trace, .first_ns = UNKNOWN, .last_ns = UNKNOWN,
                                .cpu_first_ns = INT64_MAX, .horizon_ns = UNKNOWN};

    ARRAY_EACH(lane, &trace->lanes) {
        checking.has_spans |= lane->spans.count > 0;
        checking.has_gpu_work |= lane->spans.count > 0 && trace->owners.items[lane->owner].is_gpu;
    }
    each_time(&checking, widen);
    if (!known(checking.first_ns))
        checking.first_ns = checking.last_ns = 0;
    if (checking.last_ns - checking.first_ns > LONGEST_PAUSE_NS)
        find_bulk(&checking);
    filter_spans(&checking);
    filter_points(&checking);
    warn(&checking);
    ARRAY_FREE(&checking.times);
}

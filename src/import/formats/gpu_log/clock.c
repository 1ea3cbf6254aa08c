/* Finds the impossible times, the jumps and the pauses in each GPU's polls. */
#include "base/units.h"
#include "import/formats/gpu_log/log.h"

#define YEAR_NS (NS_PER_S * 86400 * 365)
#define SHORTEST_PAUSE_NS (5 * NS_PER_S) /* nvidia-smi can stall for less on a busy machine */
#define LONG_STEP_NS (600 * NS_PER_S)

enum {
    PAUSE_STEPS = 10,        /* a pause is this many times the steps around it */
    EVIDENT_PAUSE_STEPS = 4, /* or this many, if it is long or the logger started again */
    RATE_SPREAD = 3,         /* steps within this factor of each other are one rate */
};

struct poll {
    struct logged_row *row;
    uint32_t gpu, part; /* a part goes from one header to the next */
};

/* The polls of one GPU. */
struct polls {
    struct poll *items;
    size_t count;
    int64_t usual_step_ns;
};

static int64_t time_at(const struct polls *polls, size_t index)
{
    return polls->items[index].row->time_ns;
}

static int64_t step_to(const struct polls *polls, size_t index)
{
    return time_at(polls, index) - time_at(polls, index - 1);
}

/* A header before every poll comes from a shell loop, and is no sign of a new logger. */
static bool begins_part(const struct polls *polls, size_t index)
{
    const struct poll *poll = &polls->items[index];

    return index >= 2 && poll->part != poll[-1].part && poll[-1].part == poll[-2].part;
}

static int by_size(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int by_gpu(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(((const struct poll *)a)->gpu, ((const struct poll *)b)->gpu);
}

static int by_time(const void *a, const void *b, void *context UNUSED)
{
    return COMPARE(((const struct poll *)a)->row->time_ns, ((const struct poll *)b)->row->time_ns);
}

/* The median, or 0 if time never moves. `scratch` has room for every step. */
static int64_t usual_step_ns(const struct polls *polls, int64_t *scratch)
{
    size_t count = 0;

    for (size_t i = 1; i < polls->count; i++)
        if (step_to(polls, i) != 0 && llabs(step_to(polls, i)) < YEAR_NS)
            scratch[count++] = llabs(step_to(polls, i));
    qsort(scratch, count, sizeof(*scratch), by_size);
    return count > 0 ? scratch[(count - 1) / 2] : 0;
}

/* Whether the polls from `first` to before `end`, which share a time, cannot have had it. */
static bool is_stray(const struct polls *polls, const struct logged_row *before, size_t first,
                     size_t end)
{
    int64_t time_ns = time_at(polls, first);
    int64_t far_ns = MAX(PAUSE_STEPS * polls->usual_step_ns, SHORTEST_PAUSE_NS);
    int64_t from_before_ns = before ? llabs(time_ns - before->time_ns) : INT64_MAX;
    int64_t from_after_ns = end < polls->count ? llabs(time_at(polls, end) - time_ns) : INT64_MAX;

    if (before && end < polls->count && llabs(time_at(polls, end) - before->time_ns) < far_ns)
        return MIN(from_before_ns, from_after_ns) > far_ns;
    return MIN(from_before_ns, from_after_ns) > YEAR_NS && polls->usual_step_ns > 0;
}

static void leave_out_strays(struct polls *polls)
{
    size_t kept = 0;

    for (size_t first = 0, end = 0; first < polls->count; first = end) {
        while (end < polls->count && time_at(polls, end) == time_at(polls, first))
            end++;
        bool stray = is_stray(polls, kept ? polls->items[kept - 1].row : NULL, first, end);

        for (size_t i = first; i < end; i++) {
            if (stray)
                polls->items[i].row->time_ns = UNKNOWN;
            else
                polls->items[kept++] = polls->items[i];
        }
    }
    polls->count = kept;
}

/* As when files are put together in the wrong order: their times are right. */
static bool is_earlier_part(const struct polls *polls, size_t index)
{
    size_t first = index - 1, last = index;

    if (!begins_part(polls, index))
        return false;
    while (first > 0 && polls->items[first - 1].part == polls->items[index - 1].part)
        first--;
    while (last + 1 < polls->count && polls->items[last + 1].part == polls->items[index].part)
        last++;
    return time_at(polls, last) <= time_at(polls, first);
}

/* After a clock is set back the times stay low, unlike those of a row that is out of place. */
static bool is_set_back(const struct polls *polls, size_t index)
{
    return step_to(polls, index) < 0 &&
           (index < 2 || time_at(polls, index) <= time_at(polls, index - 2)) &&
           (index + 1 == polls->count || time_at(polls, index + 1) <= time_at(polls, index - 1)) &&
           !is_earlier_part(polls, index);
}

/* Puts what follows each jump one usual step after what precedes it. Returns the longest jump. */
static int64_t undo_jumps(struct polls *polls, int64_t *shifts_ns)
{
    size_t falls = 0, last = polls->count - 1;
    int64_t longest_ns = 0;

    for (size_t i = 1; i <= last; i++)
        falls += step_to(polls, i) < 0;
    bool is_in_order = 4 * falls <= polls->count;

    shifts_ns[0] = 0;
    for (size_t i = 1; i <= last; i++) {
        int64_t step_ns = step_to(polls, i);

        shifts_ns[i] = shifts_ns[i - 1];
        if (llabs(step_ns) < YEAR_NS && !(is_in_order && is_set_back(polls, i)))
            continue;
        shifts_ns[i] = known_sum(shifts_ns[i], polls->usual_step_ns - step_ns);
        polls->items[i - 1].row->ends_stretch = true;
        longest_ns = llabs(step_ns) > llabs(longest_ns) ? step_ns : longest_ns;
    }
    /* A clock is set to put it right, unless it falls back to its first years. */
    int64_t anchor_ns = time_at(polls, last) > GPU_LOG_EARLIEST_NS ? shifts_ns[last] : 0;

    for (size_t i = 0; i <= last; i++) {
        int64_t time_ns = known_sum(time_at(polls, i), known_sum(shifts_ns[i], -anchor_ns));
        polls->items[i].row->time_ns = CLAMP(time_ns, -TIME_LIMIT_NS, DATE_LIMIT_NS);
    }
    return longest_ns;
}

static bool are_alike(int64_t a_ns, int64_t b_ns)
{
    return MAX(a_ns, b_ns) / RATE_SPREAD <= MIN(a_ns, b_ns);
}

/*
 * Two like steps in a row are a rate of polling, but it takes three long ones: a lone poll between
 * two pauses is none. Returns where the like steps from `first` end, and whether they are a rate.
 */
static size_t find_rate(const struct polls *polls, size_t first, bool *is_rate)
{
    int64_t latest_ns = step_to(polls, first);
    size_t end = first, count = 0;

    for (; end < polls->count; end++) {
        int64_t step_ns = step_to(polls, end);

        if (step_ns > 0 && !are_alike(step_ns, latest_ns))
            break;
        count += step_ns > 0;
        latest_ns = step_ns > 0 ? step_ns : latest_ns;
    }
    *is_rate = count >= (latest_ns > LONG_STEP_NS ? 3 : 2);
    return end;
}

/* Marks those of the steps from `first` to before `end` that are far longer than `around_ns`. */
static void mark_pauses(struct polls *polls, size_t first, size_t end, int64_t around_ns)
{
    for (size_t i = first; i < end; i++) {
        int64_t step_ns = step_to(polls, i);
        bool is_evident = step_ns > LONG_STEP_NS || begins_part(polls, i);

        if (step_ns >= SHORTEST_PAUSE_NS &&
            step_ns / (is_evident ? EVIDENT_PAUSE_STEPS : PAUSE_STEPS) >= around_ns)
            polls->items[i - 1].row->ends_stretch = polls->items[i].row->follows_pause = true;
    }
}

/* A step that belongs to no rate is measured against the slower of the rates on its two sides. */
static void find_pauses(struct polls *polls)
{
    size_t unsteady = 1;
    int64_t before_ns = 0;

    for (size_t first = 1, end; first < polls->count; first = end) {
        bool is_rate;

        end = find_rate(polls, first, &is_rate);
        if (!is_rate)
            continue;
        mark_pauses(polls, unsteady, first, MAX(before_ns, step_to(polls, first)));
        for (unsteady = end; first < end; first++)
            before_ns = step_to(polls, first) > 0 ? step_to(polls, first) : before_ns;
    }
    mark_pauses(polls, unsteady, polls->count, before_ns ? before_ns : polls->usual_step_ns);
}

/* Sets *jump_ns if this GPU's longest jump is longer. */
static int examine_gpu(struct polls polls, int64_t *scratch, int64_t *jump_ns)
{
    polls.usual_step_ns = usual_step_ns(&polls, scratch);
    leave_out_strays(&polls);
    if (polls.count < 2)
        return 0;
    int64_t longest_ns = undo_jumps(&polls, scratch);
    int rc = array_sort_stable(polls.items, polls.count, sizeof(struct poll), by_time, NULL);

    *jump_ns = llabs(longest_ns) > llabs(*jump_ns) ? longest_ns : *jump_ns;
    if (rc == 0)
        find_pauses(&polls);
    return rc;
}

/* A time of 0 among real dates is one that the logger failed to get. */
static size_t list_polls(struct gpu_log *log, struct poll *out)
{
    bool has_dates = false;
    uint32_t part = 0;
    size_t count = 0;

    ARRAY_EACH(row, &log->rows)
        has_dates |= !log->times_are_elapsed && row->time_ns > GPU_LOG_EARLIEST_NS;
    ARRAY_EACH(row, &log->rows) {
        part += row->begins_block;
        if (has_dates && row->time_ns == 0)
            row->time_ns = UNKNOWN;
        if (known(row->time_ns))
            out[count++] = (struct poll){row, row->gpu, part};
    }
    return count;
}

/* A date can be later than a run's times can hold. */
static void count_from_start(struct gpu_log *log)
{
    int64_t start_ns = INT64_MAX;

    ARRAY_EACH(row, &log->rows)
        start_ns = MIN(start_ns, known_or(row->time_ns, INT64_MAX));
    ARRAY_EACH(row, &log->rows)
        row->time_ns = known(row->time_ns) ? MIN(row->time_ns - start_ns, TIME_LIMIT_NS) : UNKNOWN;
    if (known(log->wall_clock_ns))
        log->wall_clock_ns = known_sum(log->wall_clock_ns, start_ns);
}

/* A gap of the run is a pause of all its GPUs. */
static int write_gaps(struct gpu_log *log, struct poll *polls, struct run_writer *out)
{
    size_t count = list_polls(log, polls);
    int rc = array_sort_stable(polls, count, sizeof(*polls), by_time, NULL);

    for (size_t i = 1; rc == 0 && i < count; i++) {
        const struct logged_row *before = polls[i - 1].row, *after = polls[i].row;

        if (before->ends_stretch && after->follows_pause)
            writer_gap(out, &(struct gap){NO_ID, before->time_ns, after->time_ns, UNKNOWN,
                                          "the log pauses, and that time is in no mean or energy"});
    }
    return rc;
}

static void warn(const struct gpu_log *log, int64_t jump_ns, struct run_writer *out)
{
    int64_t left_out = 0;

    ARRAY_EACH(row, &log->rows)
        left_out += !known(row->time_ns);
    if (left_out > 0)
        writer_warn(out, "Left out %s of the log's rows, whose time is impossible.",
                    units_count(left_out).text);
    if (jump_ns != 0)
        writer_warn(out,
                    "The log's clock jumps %s by %s. The rows on both sides are put next to each "
                    "other, and the time between them is unknown.",
                    jump_ns < 0 ? "back" : "ahead",
                    llabs(jump_ns) < YEAR_NS ? units_duration(llabs(jump_ns)).text : "over a year");
}

int gpu_log_examine_clock(struct gpu_log *log, struct run_writer *out, struct error *err)
{
    struct poll *polls = calloc(log->rows.count, sizeof(*polls));
    int64_t *scratch = calloc(log->rows.count, sizeof(*scratch)), jump_ns = 0;
    size_t count = polls && scratch ? list_polls(log, polls) : 0;
    int rc = count > 0 ? array_sort_stable(polls, count, sizeof(*polls), by_gpu, NULL) : -ENOMEM;
    bool has_pause = false;

    for (size_t first = 0, end = 0; rc == 0 && first < count; first = end) {
        while (end < count && polls[end].gpu == polls[first].gpu)
            end++;
        rc = examine_gpu((struct polls){polls + first, end - first}, scratch, &jump_ns);
    }
    count_from_start(log);
    ARRAY_EACH(row, &log->rows)
        has_pause |= row->follows_pause;
    if (rc == 0 && has_pause)
        rc = write_gaps(log, polls, out);
    warn(log, jump_ns, out);
    free(polls);
    free(scratch);
    return rc < 0 ? error_no_memory(err) : 0;
}

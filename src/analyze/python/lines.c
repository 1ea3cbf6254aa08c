#include "analyze/python/lines.h"

_Static_assert(PYTHON_STATE_COUNT <= 32, "a filter's states are the bits of one word");

#define AMONG_OWN                                                                           \
    (PYTHON_STATE(WAIT_THREAD) | PYTHON_STATE(WAIT_CHILD) | PYTHON_STATE(WAIT_PIPE_READ) |  \
     PYTHON_STATE(WAIT_PIPE_WRITE) | PYTHON_STATE(WAIT_ACCEPT) | PYTHON_STATE(WAIT_TIMER) | \
     PYTHON_STATE(WAIT_UNKNOWN) | PYTHON_STATE(WAIT_OTHER) | PYTHON_STATE(WAIT_THREAD_LOCK))

enum {
    ACTIVITY_COUNT = 16
};

int python_sample_state(const struct python_sample *sample)
{
    if (sample->flags & PYTHON_SAMPLE_RUNNING)
        return PYTHON_ON_CPU;
    return sample->flags & PYTHON_SAMPLE_GIL ? PYTHON_GIL : sample->wait;
}

enum cause python_state_cause(int state)
{
    static const enum cause causes[] = {CAUSE_CPU, CAUSE_CPU_WAIT, CAUSE_LOCK};

    return state >= PYTHON_ON_CPU ? causes[state - PYTHON_ON_CPU]
                                  : cause_of_wait(&(struct thread_wait){.kind = (uint8_t)state});
}

const char *python_state_name(int state)
{
    static const char *const names[] = {"running", "queued", "gil"};

    return state >= PYTHON_ON_CPU ? names[state - PYTHON_ON_CPU]
                                  : wait_kind_name((enum wait_kind)state);
}

static size_t first_sample_from(const struct run *run, uint64_t task)
{
    size_t low = 0, high = run->python_samples.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (run->python_samples.items[middle].task < task)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct python_sample *python_task_samples(const struct run *run, const uint32_t *task,
                                                size_t *count)
{
    size_t first = task ? first_sample_from(run, *task) : 0;

    *count =
        (task ? first_sample_from(run, (uint64_t)*task + 1) : run->python_samples.count) - first;
    return *count > 0 ? &run->python_samples.items[first] : NULL;
}

static bool is_among(const struct python_filter *filter, uint32_t task)
{
    for (size_t i = 0; i < filter->among_count; i++)
        if (filter->among[i] == task)
            return true;
    return filter->among_count == 0;
}

static int64_t ns_within(const interval_array *spans, const struct python_sample *sample)
{
    size_t low = 0, high = spans->count;
    int64_t ns = 0;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].end_ns <= sample->start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < spans->count && spans->items[i].start_ns < sample->end_ns; i++)
        ns += MIN(spans->items[i].end_ns, sample->end_ns) -
              MAX(spans->items[i].start_ns, sample->start_ns);
    return ns;
}

int64_t python_filtered_ns(const struct python_stack_meaning *meanings,
                           const struct python_filter *filter, const struct python_sample *sample)
{
    unsigned activities = meanings[sample->stack].activities;
    uint32_t module = meanings[sample->stack].module;
    int state = python_sample_state(sample);

    if ((filter->states &&
         !(filter->states & (state == PYTHON_ON_CPU ? PYTHON_RUNNING : PYTHON_STATE(state)))) ||
        (filter->activities && !(activities & filter->activities)) ||
        (activities & filter->not_these) || (filter->on && sample->on != filter->on) ||
        (filter->task && sample->task != *filter->task) || !is_among(filter, sample->task) ||
        (filter->skipped_modules && module != NO_ID && filter->skipped_modules[module]) ||
        (filter->only_main_thread && !(sample->flags & PYTHON_SAMPLE_MAIN)))
        return 0;
    if (filter->within)
        return ns_within(filter->within, sample);
    if (filter->from_ns == 0 && filter->to_ns == 0)
        return sample->end_ns - sample->start_ns;
    return MAX(MIN(sample->end_ns, filter->to_ns) - MAX(sample->start_ns, filter->from_ns), 0);
}

uint32_t python_sample_line(const struct python_stack_meaning *meanings,
                            const struct python_sample *sample)
{
    const struct python_stack_meaning *meaning = &meanings[sample->stack];
    bool is_among_own = PYTHON_STATE(python_sample_state(sample)) & AMONG_OWN;

    if (is_among_own && (meaning->activities & ACTIVITY_STANDBY) &&
        !(sample->flags & PYTHON_SAMPLE_MAIN))
        return NO_ID;
    /* A library's own threads and workers mostly wait for something to do. */
    return is_among_own && meaning->own == NO_ID ? NO_ID : meaning->shown;
}

/* The time of one thing, such as a callee, on one line. */
struct leader {
    uint64_t what;
    int64_t ns;
};

struct line_tally {
    struct leader callee, task, on[PYTHON_STATE_COUNT];
    int64_t activity_ns[ACTIVITY_COUNT];
};

enum tallied {
    TALLY_CALLEE,
    TALLY_TASK,
    TALLY_THREAD,
    TALLY_ON, /* and one more for each state */
};

struct totaller {
    const struct run *run;
    struct python_lines *out;
    ARRAY(struct line_tally) tallies; /* beside the lines */
    struct map index_by_line, ns_by_part;
    bool failed;
};

/* Adds to the time of `what` on a line, and returns how much it had before. */
static int64_t tally(struct totaller *totaller, size_t index, int kind, uint64_t what, int64_t ns,
                     struct leader *leader)
{
    uint64_t key = hash_number(map_pair_key((uint32_t)index, (uint32_t)kind)) ^ hash_number(what);
    uint64_t *sum = map_ensure(&totaller->ns_by_part, key, 0);
    int64_t before_ns = sum ? (int64_t)*sum : 0, now_ns = known_sum(before_ns, ns);

    totaller->failed |= !sum;
    if (sum)
        *sum = (uint64_t)now_ns;
    if (leader && now_ns > leader->ns)
        *leader = (struct leader){what, now_ns};
    return before_ns;
}

static size_t line_index(struct totaller *totaller, uint32_t line)
{
    struct python_lines *out = totaller->out;
    const uint64_t *index = map_ensure(&totaller->index_by_line, line, out->lines.count);
    struct python_line_total blank = {&totaller->run->python_lines.items[line], .cpu_ns = UNKNOWN,
                                      .start_ns = INT64_MAX, .end_ns = INT64_MIN};

    totaller->failed |= !index || (*index == out->lines.count &&
                                   !(ARRAY_PUSH(&totaller->tallies, (struct line_tally){0}) &&
                                     ARRAY_PUSH(&out->lines, blank)));
    return totaller->failed ? SIZE_MAX : *index;
}

static void add_state(struct python_line_total *total, const struct python_sample *sample,
                      int64_t ns)
{
    int64_t length_ns = sample->end_ns - sample->start_ns;
    int64_t cpu_ns = known_from_double(known_to_double(MIN(sample->cpu_ns, length_ns)) *
                                       (double)ns / (double)length_ns);
    int state = python_sample_state(sample);
    int64_t queued_ns = state == PYTHON_ON_CPU ? ns - known_or(cpu_ns, ns) : 0;

    total->wall_ns = known_sum(total->wall_ns, ns);
    total->cpu_ns = known_sum(total->cpu_ns, cpu_ns);
    total->state_ns[state] = known_sum(total->state_ns[state], ns - queued_ns);
    total->state_ns[PYTHON_QUEUED] = known_sum(total->state_ns[PYTHON_QUEUED], queued_ns);
    total->start_ns = MIN(total->start_ns, sample->start_ns);
    total->end_ns = MAX(total->end_ns, sample->end_ns);
}

static void add_sample(struct totaller *totaller, uint32_t line, const struct python_sample *sample,
                       const struct python_stack_meaning *meaning, int64_t ns)
{
    size_t index = line_index(totaller, line);

    if (index == SIZE_MAX)
        return;
    struct python_line_total *total = &totaller->out->lines.items[index];
    struct line_tally *tallies = &totaller->tallies.items[index];
    const struct python_line *callee =
        meaning->callee == NO_ID ? NULL : &totaller->run->python_lines.items[meaning->callee];
    int state = python_sample_state(sample);

    add_state(total, sample, ns);
    totaller->out->wall_ns = known_sum(totaller->out->wall_ns, ns);
    total->task_count += tally(totaller, index, TALLY_TASK, sample->task, ns, &tallies->task) == 0;
    total->thread_count += tally(totaller, index, TALLY_THREAD,
                                 map_pair_key(sample->task, (uint32_t)sample->tid), ns, NULL) == 0;
    if (sample->on)
        tally(totaller, index, TALLY_ON + state, map_pointer_key(sample->on), ns,
              &tallies->on[state]);
    /* All lines of the function that it called count as one. */
    uint64_t function =
        callee ? map_pointer_key(callee->file) ^ hash_number(map_pointer_key(callee->function)) : 0;
    tally(totaller, index, TALLY_CALLEE, function, ns, &tallies->callee);
    if (tallies->callee.what == function)
        total->callee = callee;
    for (int bit = 0; meaning->activities >> bit; bit++)
        if (meaning->activities >> bit & 1)
            tallies->activity_ns[bit] = known_sum(tallies->activity_ns[bit], ns);
}

static void conclude(struct python_line_total *total, const struct line_tally *tallies)
{
    for (int state = 0; state < PYTHON_STATE_COUNT; state++)
        if (total->state_ns[state] > total->state_ns[total->state])
            total->state = state;
    total->cause = python_state_cause(total->state);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    total->on = (const char *)(uintptr_t)tallies->on[total->state].what;
    total->task = (uint32_t)tallies->task.what;
    for (int bit = 0; bit < ACTIVITY_COUNT; bit++)
        if (tallies->activity_ns[bit] > total->wall_ns / 2)
            total->activities |= 1U << bit;
}

static int by_wall(const void *left, const void *right)
{
    const struct python_line_total *a = left, *b = right;

    return a->wall_ns != b->wall_ns ? COMPARE(b->wall_ns, a->wall_ns) : COMPARE(a->line, b->line);
}

int python_lines_total(const struct run *run, const struct python_stack_meaning *meanings,
                       const struct python_filter *filter, struct python_lines *out)
{
    struct totaller totaller = {run, out};
    size_t count;
    const struct python_sample *samples = python_task_samples(run, filter->task, &count);

    *out = (struct python_lines){0};
    for (size_t i = 0; i < count && !totaller.failed; i++) {
        int64_t ns = python_filtered_ns(meanings, filter, &samples[i]);
        uint32_t line = ns > 0 ? python_sample_line(meanings, &samples[i]) : NO_ID;

        if (line != NO_ID)
            add_sample(&totaller, line, &samples[i], &meanings[samples[i].stack], ns);
    }
    for (size_t i = 0; i < out->lines.count; i++)
        conclude(&out->lines.items[i], &totaller.tallies.items[i]);
    ARRAY_SORT(&out->lines, by_wall);
    ARRAY_FREE(&totaller.tallies);
    map_free(&totaller.index_by_line);
    map_free(&totaller.ns_by_part);
    return totaller.failed ? -ENOMEM : 0;
}

void python_lines_free(struct python_lines *lines)
{
    ARRAY_FREE(&lines->lines);
}

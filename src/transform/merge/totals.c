/* The outcome and facts of a joined run, and the ranks that it lacks. */
#include <inttypes.h>
#include <string.h>

#include "analyze/trace/compiles.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "transform/merge/parts.h"

#define MISSING_RANKS "There is no recording of rank"

enum {
    MAX_LISTED_RANGES = 20
};

typedef ARRAY(int64_t) rank_array;

bool merge_is_stale_warning(const char *sentence)
{
    return text_starts_with(sentence, MISSING_RANKS);
}

static int64_t tree_rank(const struct merge_tree *tree)
{
    return tree->source == NO_ID ? UNKNOWN : tree->part->run->tracks.items[tree->source].number;
}

/* Appends "3" or "5-9" to a list of ranks, which is cut short where it would grow unreadable. */
static void append_range(struct buffer *list, size_t *ranges, int64_t first, int64_t last)
{
    if (++*ranges > MAX_LISTED_RANGES) {
        buffer_puts(list, *ranges == MAX_LISTED_RANGES + 1 ? " and more" : "");
        return;
    }
    buffer_printf(list, "%s%" PRId64, *ranges > 1 ? ", " : "", first);
    if (last > first)
        buffer_printf(list, "-%" PRId64, last);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* `expected` is the number of ranks that the launcher stated, or 0. */
static void report_ranks(struct merger *merger, const rank_array *ranks, int64_t expected)
{
    struct buffer missing = {0}, repeated = {0};
    size_t missing_ranges = 0, repeated_ranges = 0;
    int64_t next = 0, last_repeated = -1;

    ARRAY_EACH(rank, ranks) {
        if (*rank > next)
            append_range(&missing, &missing_ranges, next, *rank - 1);
        if (*rank < next && *rank != last_repeated) {
            append_range(&repeated, &repeated_ranges, *rank, *rank);
            last_repeated = *rank;
        }
        next = *rank + 1;
    }
    if (expected > next)
        append_range(&missing, &missing_ranges, next, expected - 1);
    if (missing_ranges > 0) {
        bool several = strpbrk(buffer_text(&missing), ",-") != NULL;

        writer_warn(merger->out, MISSING_RANKS "%s %s, so the totals leave %s out.",
                    several ? "s" : "", buffer_text(&missing), several ? "them" : "it");
        merger->incomplete = true;
    }
    if (repeated_ranges > 0)
        writer_warn(merger->out,
                    "There are several recordings of rank%s %s: the inputs may be of several jobs.",
                    repeated_ranges > 1 ? "s" : "", buffer_text(&repeated));
    buffer_free(&missing);
    buffer_free(&repeated);
}

static void check_ranks(struct merger *merger)
{
    rank_array ranks = {0};
    double expected = 0;

    ARRAY_EACH(tree, &merger->trees) {
        const struct run *run = tree->part->run;
        int64_t rank = tree_rank(tree);
        bool ranked = rank >= 0 && rank < INT32_MAX;

        if (ranked) {
            merger->failed |= !ARRAY_PUSH(&ranks, rank);
            expected = fmax(expected, run_fact_number(run, tree->source, FACT_RANK_COUNT));
            expected = fmax(expected, run_fact_number(run, NO_ID, FACT_RANK_COUNT));
        }
        if (!(tree->outcome.flags & OUTCOME_INCOMPLETE))
            continue;
        merger->incomplete = true;
        struct quantity lasted = units_duration(tree->outcome.end_ns - tree->outcome.start_ns);
        if (run->tree_outcomes.count > 0)
            continue; /* the earlier merge has said so */
        if (ranked)
            writer_warn(merger->out, "The recording of rank %" PRId64 " (%s) is cut off after %s.",
                        rank, tree->part->name, lasted.text);
        else
            writer_warn(merger->out, "%s is cut off after %s.", tree->part->name, lasted.text);
    }
    ARRAY_SORT(&ranks, by_value);
    report_ranks(merger, &ranks, (int64_t)fmin(expected, INT32_MAX));
    ARRAY_FREE(&ranks);
}

static const char *tree_host(const struct merge_tree *tree)
{
    const struct run *run = tree->part->run;
    uint32_t host = tree->source == NO_ID ? run_find_track(run, TRACK_HOST, 0)
                                          : run_enclosing_track(run, tree->source, TRACK_HOST);

    return host == NO_ID ? "" : run->tracks.items[host].name;
}

/* The ranks of one job run at the same time. If those of two hosts did not, a clock may be wrong.
 */
static void check_overlap(struct merger *merger)
{
    const struct merge_tree *first_to_end = merger->trees.items, *last_to_start = first_to_end;

    ARRAY_EACH(tree, &merger->trees) {
        if (tree->outcome.flags & OUTCOME_INCOMPLETE)
            continue;
        if (tree->outcome.end_ns < first_to_end->outcome.end_ns ||
            (first_to_end->outcome.flags & OUTCOME_INCOMPLETE))
            first_to_end = tree;
        if (tree->outcome.start_ns > last_to_start->outcome.start_ns)
            last_to_start = tree;
    }
    int64_t apart_ns = known_sum(last_to_start->outcome.start_ns, -first_to_end->outcome.end_ns);
    if (apart_ns <= NS_PER_S || first_to_end->part == last_to_start->part)
        return;
    /* The compiles of one build do follow each other. */
    if (run_has_compiles(first_to_end->part->run) && run_has_compiles(last_to_start->part->run))
        return;
    writer_warn(merger->out, "%s starts %s after %s ends. %s", last_to_start->part->name,
                units_duration(apart_ns).text, first_to_end->part->name,
                strcmp(tree_host(first_to_end), tree_host(last_to_start)) != 0
                    ? "If they ran together, correct a host's clock with merge --offset."
                    : "They are shown as one run, with the time between them.");
}

/* A change in a tree's memory, or with `is_peak` the peak that its own outcome states. */
struct memory_event {
    int64_t time_ns;
    double bytes;
    uint32_t tree;
    uint32_t order; /* within the tree; 0 for its end, which comes before all else at that time */
    bool is_peak;
};

typedef ARRAY(struct memory_event) memory_events;

static bool add_memory_events(memory_events *events, const struct merge_tree *tree, uint32_t index)
{
    const struct run_series *series = run_series(tree->part->run, tree->source, METRIC_MEMORY);
    const struct outcome *outcome = &tree->outcome;
    int64_t last_ns = outcome->end_ns - 1;
    uint32_t order = 0;
    bool fits = true;

    if (series) {
        struct readings_cursor cursor = readings_begin(&series->readings);

        for (struct point point; fits && readings_next(&cursor, &point);) {
            int64_t time_ns = MIN(merge_time(tree->part, point.time_ns), last_ns);
            if (!isnan(point.value))
                fits = ARRAY_PUSH(
                    events, (struct memory_event){time_ns, point.value, index, ++order, false});
        }
    }
    if (fits && known(outcome->peak_memory_bytes))
        fits = ARRAY_PUSH(events, (struct memory_event){
                                      MIN(known_or(outcome->peak_memory_time_ns, last_ns), last_ns),
                                      (double)outcome->peak_memory_bytes, index, ++order, true});
    return fits &&
           (order == 0 || ARRAY_PUSH(events, (struct memory_event){outcome->end_ns, 0, index}));
}

static int by_event_time(const void *a, const void *b)
{
    const struct memory_event *left = a, *right = b;

    if (left->time_ns != right->time_ns)
        return COMPARE(left->time_ns, right->time_ns);
    return COMPARE(map_pair_key(left->order, left->tree), map_pair_key(right->order, right->tree));
}

/* The most that all trees held at once: not the sum of their peaks, which need not coincide. */
static void find_peak(struct merger *merger, struct outcome *whole)
{
    double *held = calloc(merger->trees.count + 1, sizeof(*held)), total = 0, peak = -1;
    memory_events events = {0};
    bool estimated = false;

    merger->failed |= !held;
    for (uint32_t i = 0; i < merger->trees.count && !merger->failed; i++)
        merger->failed = !add_memory_events(&events, &merger->trees.items[i], i);
    ARRAY_SORT(&events, by_event_time);
    for (size_t i = 0; held && i < events.count; i++) {
        const struct memory_event *event = &events.items[i];
        double level = total - held[event->tree] + event->bytes;

        if (level > peak) {
            peak = level;
            whole->peak_memory_bytes = known_from_double(peak);
            whole->peak_memory_time_ns = event->time_ns;
            estimated = event->is_peak &&
                        (merger->trees.items[event->tree].outcome.flags & OUTCOME_PEAK_ESTIMATED);
        }
        if (!event->is_peak) {
            total = level;
            held[event->tree] = event->bytes;
        }
    }
    whole->flags |= estimated ? OUTCOME_PEAK_ESTIMATED : 0;
    ARRAY_FREE(&events);
    free(held);
}

/* What a cut recording had reached, by its tree's counter, where its outcome is silent. */
static int64_t stated_or_counted(const struct merge_tree *tree, int64_t stated, enum metric metric)
{
    const struct run_series *series = run_series(tree->part->run, tree->source, metric);
    double first = NAN, last = NAN;

    if (known(stated) || !series)
        return stated;
    struct readings_cursor cursor = readings_begin(&series->readings);
    for (struct point point; readings_next(&cursor, &point);) {
        first = isnan(first) ? point.value : first;
        last = isnan(point.value) ? last : point.value;
    }
    return known_from_double(last - first);
}

/* One unknown term makes the sum unknown, which leaves analysis to derive it from the tasks. */
static int64_t strict_sum(int64_t a, int64_t b)
{
    return known(a) && known(b) ? known_sum(a, b) : UNKNOWN;
}

static void add_up(struct outcome *whole, const struct merge_tree *tree)
{
    const struct outcome *part = &tree->outcome;

    whole->start_ns = MIN(whole->start_ns, part->start_ns);
    whole->end_ns = MAX(whole->end_ns, part->end_ns);
    whole->cpu_ns =
        strict_sum(whole->cpu_ns, stated_or_counted(tree, part->cpu_ns, METRIC_CPU_TIME));
    whole->read_bytes =
        strict_sum(whole->read_bytes, stated_or_counted(tree, part->read_bytes, METRIC_READ_BYTES));
    whole->write_bytes = strict_sum(whole->write_bytes,
                                    stated_or_counted(tree, part->write_bytes, METRIC_WRITE_BYTES));
    whole->recorder_cpu_ns = strict_sum(whole->recorder_cpu_ns, part->recorder_cpu_ns);
    if (!(part->flags & OUTCOME_UNTIMED))
        whole->flags &= ~(unsigned)OUTCOME_UNTIMED;
}

/* The job ends as the first rank that failed did, since a launcher then stops the others. */
static void combine_exit_status(const struct merger *merger, struct outcome *whole)
{
    const struct outcome *first_failure = NULL;
    bool all_known = !merger->incomplete;

    ARRAY_EACH(tree, &merger->trees) {
        const struct outcome *part = &tree->outcome;

        all_known &= known(part->exit_code);
        if ((part->exit_code > 0 || part->signal > 0) &&
            (!first_failure || part->end_ns < first_failure->end_ns))
            first_failure = part;
    }
    whole->exit_code = first_failure ? first_failure->exit_code : all_known ? 0 : UNKNOWN;
    whole->signal = first_failure ? first_failure->signal : UNKNOWN;
}

/* The whole has the facts on which its parts agree, and the first one's title and format. */
static void write_common_facts(struct merger *merger)
{
    ARRAY_EACH(fact, &merger->parts.items[0].run->facts) {
        bool agreed = true;

        if (fact->track != NO_ID)
            continue;
        ARRAY_EACH(part, &merger->parts) {
            const char *value = run_fact(part->run, NO_ID, fact->key);
            agreed &= value && strcmp(value, fact->value) == 0;
        }
        if (agreed || strcmp(fact->key, FACT_TITLE) == 0 || strcmp(fact->key, FACT_FORMAT) == 0)
            writer_fact(merger->out, NO_ID, fact->key, "%s", fact->value);
    }
}

void merge_write_totals(struct merger *merger, int64_t wall_clock_ns)
{
    struct outcome whole = outcome_blank();

    check_ranks(merger);
    check_overlap(merger);
    write_common_facts(merger);
    whole.flags = OUTCOME_UNTIMED | (merger->incomplete ? OUTCOME_INCOMPLETE : 0);
    whole.start_ns = 0;
    whole.wall_clock_ns = wall_clock_ns;
    whole.cpu_ns = whole.read_bytes = whole.write_bytes = whole.recorder_cpu_ns = 0;
    ARRAY_EACH(tree, &merger->trees) {
        add_up(&whole, tree);
        writer_outcome(merger->out, &tree->outcome);
    }
    combine_exit_status(merger, &whole);
    find_peak(merger, &whole);
    writer_outcome(merger->out, &whole);
}

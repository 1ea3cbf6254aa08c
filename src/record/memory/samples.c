#include "record/memory/samples.h"

#include <string.h>

void memory_samples_init(struct memory_samples *samples, struct tree *tree)
{
    const struct session *session = tree_session(tree);

    *samples = (struct memory_samples){
        .tree = tree,
        .series = writer_series(session->out, session->tree_track, METRIC_MEMORY),
        .below.series = NO_ID,
        .above.series = NO_ID,
    };
}

void memory_samples_free(struct memory_samples *samples)
{
    ARRAY_FREE(&samples->held);
}

/* Most runs never have a margin, and most of the others only now and then. */
static void write_margin(const struct session *session, struct memory_margin *margin,
                         enum metric metric, int64_t time_ns, int64_t bytes)
{
    bytes = (bytes + MIB - 1) / MIB * MIB;
    if (bytes == 0 && margin->bytes == 0)
        return;
    if (margin->series == NO_ID)
        margin->series = writer_series(session->out, session->tree_track, metric);
    margin->bytes = bytes;
    writer_sample(session->out, margin->series, time_ns, (double)bytes);
}

static void raise_peak(struct memory_samples *samples, const struct memory_sample *sample,
                       int64_t bytes, int64_t most_bytes)
{
    struct tree_peak *peak = tree_peak(samples->tree);

    peak->min_bytes = MAX(peak->min_bytes, memory_sum(sample->level.certain));
    peak->max_bytes = MAX(peak->max_bytes, most_bytes);
    if (bytes == 0 && !known(peak->bytes))
        return;
    if (bytes > peak->bytes) {
        peak->bytes = bytes;
        peak->time_ns = sample->time_ns;
    }
    if (!sample->is_spike)
        samples->sampled_peak_bytes = MAX(samples->sampled_peak_bytes, bytes);
    peak->estimated =
        peak->bytes - samples->sampled_peak_bytes > MAX(samples->sampled_peak_bytes / 50, MIB) ||
        MAX(peak->max_bytes - peak->bytes, peak->bytes - peak->min_bytes) >
            peak_tolerance_bytes(peak->bytes);
}

/*
 * Since the last sample, the tree cannot have held more than it did then plus all that came, nor
 * more than it does now plus all that went. What came and went is on top of either.
 */
static int64_t most_since_last(struct memory_samples *samples, const struct memory_sample *sample)
{
    const struct memory_changes *changes = &sample->changes;
    int64_t now_bytes = memory_sum(sample->level.certain) + memory_sum(sample->level.possible);

    if (sample->is_spike)
        return now_bytes;
    int64_t bytes =
        MIN(samples->written_most_bytes + changes->grown_bytes, now_bytes + changes->dropped_bytes);
    bytes = MAX(bytes, now_bytes) + changes->passing_bytes;
    samples->written_most_bytes = now_bytes;
    /* What programs that ended had used is counted only at ticks. */
    samples->most_since_tick_bytes = MAX(samples->most_since_tick_bytes, bytes);
    if (sample->is_tick) {
        bytes = samples->most_since_tick_bytes + changes->ended_bytes;
        /* Workers that ran together may be reaped on both sides of a tick. */
        if (changes->ended_bytes > 0 &&
            (changes->ended_may_be_workers || samples->last_tick.ended_may_be_workers))
            bytes += samples->last_tick.ended_bytes;
        samples->last_tick = *changes;
        samples->most_since_tick_bytes = 0;
    }
    return bytes;
}

static void write_sample(struct memory_samples *samples, const struct memory_sample *sample)
{
    const struct session *session = tree_session(samples->tree);
    int64_t bytes = memory_level_bytes(&sample->level), slack_bytes = peak_tolerance_bytes(bytes);
    int64_t most_bytes = most_since_last(samples, sample);
    int64_t below_bytes = memory_sum(sample->level.likely);
    bool may_be_more = most_bytes > MAX(bytes, samples->written_bytes) + slack_bytes;

    writer_sample(session->out, samples->series, sample->time_ns, (double)bytes);
    write_margin(session, &samples->below, METRIC_MEMORY_MARGIN_BELOW, sample->time_ns,
                 below_bytes > slack_bytes ? below_bytes : 0);
    write_margin(session, &samples->above, METRIC_MEMORY_MARGIN_ABOVE, sample->time_ns,
                 may_be_more ? most_bytes - bytes : 0);
    samples->written_bytes = bytes;
    raise_peak(samples, sample, bytes, most_bytes);
}

void memory_samples_write_until(struct memory_samples *samples, int64_t time_ns)
{
    size_t count = 0;

    while (count < samples->held.count && samples->held.items[count].time_ns <= time_ns)
        write_sample(samples, &samples->held.items[count++]);
    if (count == 0)
        return;
    samples->held.count -= count;
    memmove(samples->held.items, samples->held.items + count,
            samples->held.count * sizeof(*samples->held.items));
}

/* No round can tell of pages that have gone since. */
static bool lost_doubted_pages(const struct memory_samples *samples, const struct memory_level *now)
{
    for (size_t i = samples->held.count; i-- > 0;) {
        const struct memory_sample *last = &samples->held.items[i];

        if (last->is_spike)
            continue;
        return last->level.possible[PAGES_ANONYMOUS] - now->possible[PAGES_ANONYMOUS] >
                   SMALL_BYTES ||
               last->level.possible[PAGES_MAPPED] - now->possible[PAGES_MAPPED] > SMALL_BYTES;
    }
    return false;
}

void memory_samples_add(struct memory_samples *samples, const struct memory_sample *sample)
{
    struct memory_sample ordered = *sample;
    bool is_doubted = !sample->is_spike && memory_sum(sample->level.possible) >= SMALL_BYTES;

    samples->latest_ns = ordered.time_ns = MAX(sample->time_ns, samples->latest_ns);
    samples->latest_bytes = memory_level_bytes(&sample->level);
    if (!sample->is_spike && (!is_doubted || lost_doubted_pages(samples, &sample->level)))
        memory_samples_write_until(samples, INT64_MAX);
    if ((!is_doubted && samples->held.count == 0) || !ARRAY_PUSH(&samples->held, ordered))
        write_sample(samples, &ordered);
}

static int64_t portion(int64_t bytes, int64_t part, int64_t whole)
{
    return part >= whole ? bytes : (int64_t)((double)bytes * (double)part / (double)whole);
}

/* The pages that the round found are taken to have come evenly among those in doubt. */
static void correct_earlier(struct memory_level *level, const struct memory_correction *round,
                            enum page_kind kind)
{
    int64_t possible = level->possible[kind], found = round->found[kind];
    int64_t certain = CLAMP(found - (round->doubted[kind] - possible), 0, MIN(found, possible));
    int64_t likely = MIN(portion(possible, found, round->doubted[kind]), found);

    if (round->unread[kind] > 0)
        likely += portion(level->likely[kind], round->unread[kind], round->doubted[kind]);
    level->certain[kind] += certain;
    level->possible[kind] = MIN(possible, found + round->unread[kind]) - certain;
    level->likely[kind] = CLAMP(likely - certain, 0, level->possible[kind]);
}

static void correct_later(struct memory_level *level, const struct memory_correction *round,
                          enum page_kind kind)
{
    int64_t found = MIN(round->found[kind], level->possible[kind]);
    int64_t counted = MAX(level->likely[kind] - found, 0);

    level->certain[kind] += found;
    level->possible[kind] = MIN(level->possible[kind] - found, round->remaining[kind]);
    level->likely[kind] = portion(level->possible[kind], found, round->doubted[kind]);
    /* That a file's first mapping brought new pages does not mean that the next one does. */
    if (kind == PAGES_MAPPED)
        level->likely[kind] = MIN(level->likely[kind], counted);
}

void memory_samples_correct(struct memory_samples *samples, const struct memory_correction *round)
{
    ARRAY_EACH(sample, &samples->held) {
        for (enum page_kind kind = 0; !sample->is_spike && kind < PAGE_KINDS; kind++) {
            if (sample->time_ns <= round->began_ns)
                correct_earlier(&sample->level, round, kind);
            else
                correct_later(&sample->level, round, kind);
        }
    }
    memory_samples_write_until(samples, round->began_ns);
}

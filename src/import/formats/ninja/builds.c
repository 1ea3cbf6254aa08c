/*
 * Neither kind of evidence can be trusted alone. End times need not fall between two builds, and
 * an output that was copied or left unchanged keeps a time from before its build.
 */
#include "import/formats/ninja/builds.h"

#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/unknown.h"

#define FILE_CLOCK_NS (10 * NS_PER_MS) /* the tick of the clock that files get their times from */
#define HANDOVER_NS (10 * NS_PER_MS)   /* from a command's end to the start of one that waited */
#define STARTUP_NS (50 * NS_PER_MS)    /* a command that starts this early waited for none */
#define DAY_NS (86400 * NS_PER_S)

enum {
    FEWEST_SHUFFLED = 20, /* fewer entries in no order could just be so many small builds */
    NEIGHBOURS = 64,
};

struct build {
    size_t first;
    int64_t length_ns;
    const struct ninja_entry *dated; /* the entry that best tells its origin, or NULL */
    bool is_confirmed;               /* another command tells the same */
    int64_t after_ns;                /* when the build before it ended, or UNKNOWN */
};

static int64_t tolerance_ns(const struct ninja_entry *entry)
{
    return entry->file_time_ns % NS_PER_S == 0 ? NS_PER_S + FILE_CLOCK_NS : FILE_CLOCK_NS;
}

/* Each output may have got its time at any moment of its command. */
static bool could_share_origin(const struct ninja_entry *a, const struct ninja_entry *b)
{
    int64_t apart_ns = a->file_time_ns - b->file_time_ns;
    int64_t slack_ns = MAX(tolerance_ns(a), tolerance_ns(b));

    return apart_ns >= a->start_ns - b->end_ns - slack_ns &&
           apart_ns <= a->end_ns - b->start_ns + slack_ns;
}

/* Files that were copied from one place often have one time. */
static bool are_independent(const struct ninja_entry *a, const struct ninja_entry *b)
{
    return a->file_time_ns != b->file_time_ns;
}

static void extend(struct build *build, const struct ninja_entry *entry)
{
    build->length_ns = MAX(build->length_ns, entry->end_ns);
    if (!known(entry->origin_ns))
        return;
    bool agrees = build->dated && could_share_origin(build->dated, entry);

    build->is_confirmed |= agrees && are_independent(build->dated, entry);
    if (!build->dated ||
        (entry->origin_ns > build->dated->origin_ns && (agrees || !build->is_confirmed)))
        build->dated = entry;
}

static bool starts_at_an_end(const struct ninja_entry *entry, const struct ninja_entry *from,
                             const struct ninja_entry *to)
{
    for (; from < to; from++)
        if (entry->start_ns >= from->end_ns && entry->start_ns <= from->end_ns + HANDOVER_NS)
            return true;
    return false;
}

/* Whether a command from entries[at] on started just as one before it ended. */
static bool hands_over(const struct build *build, const struct ninja_entry *entries, size_t at,
                       size_t count)
{
    const struct ninja_entry *split = entries + at, *end = split + MIN(count - at, NEIGHBOURS);
    const struct ninja_entry *before = split - MIN(at - build->first, NEIGHBOURS);

    for (const struct ninja_entry *entry = split; entry < end; entry++) {
        if (entry > split && entry->end_ns < entry[-1].end_ns)
            break;
        if ((entry->start_ns >= STARTUP_NS || !build->is_confirmed) &&
            starts_at_an_end(entry, before, split) && !starts_at_an_end(entry, split, entry))
            return true;
    }
    return false;
}

/* For an entry whose end time does not fall. */
static bool began_after(const struct build *build, const struct ninja_entry *entries, size_t at,
                        size_t count)
{
    const struct ninja_entry *entry = &entries[at], *dated = build->dated;

    if (!dated || !known(entry->origin_ns) || could_share_origin(dated, entry) ||
        entry->origin_ns < dated->origin_ns + build->length_ns - tolerance_ns(entry))
        return false;
    if (at + 1 < count && known(entry[1].origin_ns) && could_share_origin(dated, &entry[1]))
        return false;
    bool may_be_old =
        dated->file_time_ns < build->after_ns || entry->origin_ns - dated->origin_ns > DAY_NS;

    return (build->is_confirmed || !may_be_old) && !hands_over(build, entries, at, count);
}

/* For an entry whose end time falls: a later build could not have begun so early. */
static bool began_with(const struct build *build, const struct ninja_entry *entry)
{
    return build->dated && known(entry->origin_ns) && could_share_origin(build->dated, entry) &&
           build->length_ns / 2 > tolerance_ns(entry) &&
           entry->origin_ns < build->dated->origin_ns + build->length_ns / 2;
}

/* Whether the end times fall so rarely that each fall counts as a new build. */
static bool are_in_order(const struct ninja_entry *entries, size_t count)
{
    size_t falls = 0;

    for (size_t i = 1; i < count; i++)
        falls += entries[i].end_ns < entries[i - 1].end_ns;
    return 5 * falls < count;
}

/* The builds of the first `sorted` entries are known already. */
static int split_in_order(struct ninja_entry *entries, size_t sorted, size_t count)
{
    struct map last_entry = {0};
    struct build build = {.after_ns = UNKNOWN};
    bool is_ordered = count >= FEWEST_SHUFFLED && are_in_order(entries, count);

    for (size_t i = 0; i < count; i++) {
        struct ninja_entry *entry = &entries[i];
        uint64_t *last = map_ensure(&last_entry, map_pointer_key(entry->output), i);

        if (!last) {
            map_free(&last_entry);
            return -ENOMEM;
        }
        bool must_begin =
            i == 0 || entry->is_after_signature || (*last < i && *last >= build.first);

        if (i >= sorted && (must_begin || (i > sorted && entry->end_ns >= entry[-1].end_ns))) {
            entry->begins_build = must_begin || began_after(&build, entries, i, count);
        } else if (i >= sorted) {
            entry->may_continue = began_with(&build, entry);
            entry->begins_build = !entry->may_continue || (is_ordered && i > sorted);
        }
        if (entry->begins_build)
            build =
                (struct build){.first = i,
                               .after_ns = build.dated ? build.dated->origin_ns + build.length_ns
                                                       : build.after_ns};
        extend(&build, entry);
        *last = i;
    }
    map_free(&last_entry);
    return 0;
}

int ninja_by_origin(const void *a, const void *b)
{
    const struct ninja_entry *left = a, *right = b;

    if (left->origin_ns != right->origin_ns)
        return COMPARE(left->origin_ns, right->origin_ns);
    return COMPARE(left->start_ns, right->start_ns);
}

/* Sorts. A build ends where the next began after all of its commands had finished. */
static void split_by_time(struct ninja_entry *entries, size_t count)
{
    int64_t busy_until_ns = UNKNOWN;

    qsort(entries, count, sizeof(*entries), ninja_by_origin);
    for (size_t i = 0; i < count; i++) {
        struct ninja_entry *entry = &entries[i];

        entry->begins_build =
            i == 0 || (entry->origin_ns > busy_until_ns &&
                       (!known(busy_until_ns) || !could_share_origin(entry - 1, entry)));
        if (known(entry->origin_ns))
            busy_until_ns = MAX(busy_until_ns, entry->origin_ns + entry->end_ns);
    }
}

/* Whether the order of a few entries goes back in time in a way that no old file explains. */
static bool goes_back(const struct ninja_entry *entries, size_t count)
{
    int64_t latest_ns = UNKNOWN;
    size_t last_fall = 0;

    for (size_t j = 0; j < count; j++) {
        const struct ninja_entry *entry = &entries[j];
        bool is_early =
            known(entry->origin_ns) && entry->file_time_ns + tolerance_ns(entry) < latest_ns;

        last_fall = j > 0 && entry->end_ns < entry[-1].end_ns ? j : last_fall;
        for (size_t i = 0; i < count && known(entry->origin_ns); i++) {
            if (!known(entries[i].origin_ns) || !are_independent(&entries[i], entry) ||
                !could_share_origin(&entries[i], entry))
                continue;
            bool returns = i + 1 < j && last_fall > i && known(entry[-1].origin_ns) &&
                           entry[-1].file_time_ns + tolerance_ns(entry) < entry->origin_ns;
            if (is_early || returns)
                return true;
        }
        if (is_early && last_fall == j && j + 1 == count)
            return true;
        latest_ns = MAX(latest_ns, entry->origin_ns);
    }
    return false;
}

/* Compacting keeps each output's newest entry, so it can only have made those before a repeat. */
static ssize_t count_compacted(const struct ninja_entry *entries, size_t count)
{
    struct map seen = {0};
    size_t distinct = 0;
    bool has_fall = false;

    for (; distinct < count && (distinct == 0 || !entries[distinct].is_after_signature);
         distinct++) {
        uint64_t *first = map_ensure(&seen, map_pointer_key(entries[distinct].output), distinct);

        if (!first) {
            map_free(&seen);
            return -ENOMEM;
        }
        if (*first < distinct)
            break;
        has_fall |= distinct > 0 && entries[distinct].end_ns < entries[distinct - 1].end_ns;
    }
    map_free(&seen);
    bool is_shuffled = distinct >= FEWEST_SHUFFLED ? !are_in_order(entries, distinct)
                                                   : has_fall && goes_back(entries, distinct);
    return is_shuffled ? (ssize_t)distinct : 0;
}

ssize_t ninja_find_builds(struct ninja_entry *entries, size_t count)
{
    ssize_t compacted = count_compacted(entries, count);

    if (compacted > 0)
        split_by_time(entries, (size_t)compacted);
    return compacted < 0 || split_in_order(entries, (size_t)compacted, count) < 0 ? -ENOMEM
                                                                                  : compacted;
}

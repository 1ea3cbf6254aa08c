#include "analyze/figures/phase_groups.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"

/* Less than this is what a busy machine adds to anything. */
#define LEAST_EXCESS_NS (10 * NS_PER_MS)

enum {
    LEAST_TO_COMPARE = 5,
    SLOW_SPREADS = 5 /* times the median distance from the median */
};

struct member {
    uint64_t pattern; /* a hash of its name without the numbers, and of its ancestors' likewise */
    int64_t duration_ns;
    uint32_t phase, group;
};

static const char *pattern_of(const char *name, struct buffer *out)
{
    buffer_clear(out);
    while (*name) {
        size_t length = strcspn(name, "0123456789");

        buffer_append(out, name, length);
        name += length;
        if (*name)
            buffer_putc(out, '*');
        while (isdigit((unsigned char)*name) || (*name == '.' && isdigit((unsigned char)name[1])))
            name++;
    }
    return buffer_text(out);
}

/* Sets each member's pattern, and counts the different names that each pattern stands for. */
static bool count_names(const phase_array *phases, struct member *members, struct map *name_counts)
{
    struct buffer text = {0};
    struct map seen = {0};
    bool ok = true;

    for (uint32_t i = 0; ok && i < phases->count; i++) {
        const struct phase *phase = &phases->items[i];
        const char *pattern = pattern_of(phase->name, &text);
        uint64_t above = phase->parent == NO_ID ? 0 : members[phase->parent].pattern;
        size_t seen_count = seen.count;

        members[i] = (struct member){hash_number(above + hash_bytes(pattern, text.size)),
                                     phase->end_ns - phase->start_ns, i};
        uint64_t *count = map_ensure(name_counts, members[i].pattern, 0);
        ok = count && !text.failed &&
             map_put(&seen, members[i].pattern + map_pointer_key(phase->name), 1);
        if (ok)
            *count += seen.count - seen_count;
    }
    buffer_free(&text);
    map_free(&seen);
    return ok;
}

static bool add_group(phase_group_array *groups, const struct phase *phase, bool by_pattern,
                      struct phase_group group)
{
    struct buffer text = {0};

    group.name = strdup(by_pattern ? pattern_of(phase->name, &text) : phase->name);
    group.thread = phase->thread;
    group.cpu_ns = group.peak_memory_bytes = UNKNOWN;
    bool ok = group.name && !text.failed && ARRAY_PUSH(groups, group);
    if (!ok)
        free(group.name);
    buffer_free(&text);
    return ok;
}

static bool gather(const phase_array *phases, struct member *members, const struct map *name_counts,
                   phase_group_array *groups)
{
    struct map indices = {0};
    bool ok = true;

    for (uint32_t i = 0; i < phases->count; i++) {
        const struct phase *phase = &phases->items[i];
        uint32_t parent = phase->parent == NO_ID ? NO_ID : members[phase->parent].group;
        bool by_pattern = map_get(name_counts, members[i].pattern, 0) >= PHASE_GROUP_LEAST_NAMES;
        uint64_t key = by_pattern ? members[i].pattern : map_pointer_key(phase->name);
        const uint64_t *index = map_ensure(&indices, hash_number(key) + parent, groups->count);

        ok = index && (*index < groups->count ||
                       add_group(groups, phase, by_pattern,
                                 (struct phase_group){.parent = parent, .first = i}));
        if (!ok)
            break;
        struct phase_group *group = &groups->items[*index];
        members[i].group = (uint32_t)*index;
        group->last = i;
        group->thread = group->thread == phase->thread ? group->thread : NULL;
        group->count++;
        group->wall_ns = known_sum(group->wall_ns, members[i].duration_ns);
        group->cpu_ns = known_sum(group->cpu_ns, phase->cpu_ns);
        group->peak_memory_bytes = MAX(group->peak_memory_bytes, phase->peak_memory_bytes);
    }
    map_free(&indices);
    return ok;
}

static int by_group_and_duration(const void *a, const void *b)
{
    const struct member *left = a, *right = b;

    if (left->group != right->group)
        return COMPARE(left->group, right->group);
    return left->duration_ns != right->duration_ns ? COMPARE(left->duration_ns, right->duration_ns)
                                                   : COMPARE(right->phase, left->phase);
}

/* The median distance from the median, found by walking outwards from it. */
static int64_t spread_ns(const struct member *sorted, size_t count, int64_t median_ns)
{
    size_t low = count / 2, high = count / 2;
    int64_t distance_ns = 0;

    while (high - low <= count / 2) {
        int64_t below_ns = low > 0 ? median_ns - sorted[low - 1].duration_ns : INT64_MAX;
        int64_t above_ns = high < count ? sorted[high].duration_ns - median_ns : INT64_MAX;

        distance_ns = MIN(below_ns, above_ns);
        if (below_ns < above_ns)
            low--;
        else
            high++;
    }
    return distance_ns;
}

static void find_slow(struct phase_group *group, const struct member *sorted)
{
    size_t count = (size_t)group->count;
    int64_t lower_ns = sorted[(count - 1) / 2].duration_ns;

    group->median_ns = lower_ns + (sorted[count / 2].duration_ns - lower_ns) / 2;
    if (count < LEAST_TO_COMPARE)
        return;
    int64_t usual_ns = spread_ns(sorted, count, group->median_ns);
    for (const struct member *member = sorted + count; member-- > sorted; group->slow_count++) {
        int64_t excess_ns = member->duration_ns - group->median_ns;

        if (excess_ns < MAX(group->median_ns / 2, LEAST_EXCESS_NS) ||
            excess_ns / SLOW_SPREADS < usual_ns)
            break;
        if (group->slow_count < PHASE_GROUP_MOST_SLOW)
            group->slowest[group->slow_count] = member->phase;
    }
}

int phase_groups_find(const phase_array *phases, phase_group_array *out)
{
    struct member *members = calloc(phases->count + 1, sizeof(*members));
    struct map name_counts = {0};
    bool ok = members && count_names(phases, members, &name_counts) &&
              gather(phases, members, &name_counts, out);

    if (ok) {
        const struct member *next = members;

        qsort(members, phases->count, sizeof(*members), by_group_and_duration);
        ARRAY_EACH(group, out) {
            find_slow(group, next);
            next += group->count;
        }
    }
    free(members);
    map_free(&name_counts);
    return ok ? 0 : -ENOMEM;
}

void phase_groups_free(phase_group_array *groups)
{
    ARRAY_EACH(group, groups)
        free(group->name);
    ARRAY_FREE(groups);
}

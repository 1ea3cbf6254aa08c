/* Prunes a trace: keeps the busiest threads and streams, and the outer spans of each. */
#include "analyze/figures/timeline.h"
#include "transform/prune/parts.h"

#define MOST_TRACKS 14
#define LANE_BUDGET 36

struct track_use {
    uint32_t track;
    bool on_gpu;
    double busy_ns;
    uint32_t levels; /* of nesting */
};

typedef ARRAY(struct track_use) track_use_array;

static int by_importance(const void *left, const void *right)
{
    const struct track_use *a = left, *b = right;

    if (a->on_gpu != b->on_gpu)
        return COMPARE(b->on_gpu, a->on_gpu);
    return a->busy_ns != b->busy_ns ? COMPARE(b->busy_ns, a->busy_ns) : COMPARE(a->track, b->track);
}

/* Threads stay with their process, and streams with their GPU, after all threads. */
static int by_place(const void *left, const void *right, void *tracks)
{
    const struct track_use *a = left, *b = right;

    if (a->on_gpu != b->on_gpu)
        return COMPARE(a->on_gpu, b->on_gpu);
    if (a->track == NO_ID || b->track == NO_ID)
        return COMPARE(a->track, b->track);
    const struct track *first = (const struct track *)tracks + a->track;
    const struct track *second = (const struct track *)tracks + b->track;
    if (first->parent != second->parent)
        return COMPARE(first->parent, second->parent);
    return first->number != second->number ? COMPARE(first->number, second->number)
                                           : COMPARE(a->track, b->track);
}

static bool is_offered(const struct pruning *pruning, uint32_t id)
{
    return pruning->row_of[id] == ROW_NONE && task_is_traced(&pruning->run->tasks.items[id]);
}

/* Leaves each track's place in `uses` in the map, and each span's depth in `depths`. */
static int count_tracks(const struct pruning *pruning, struct map *places, track_use_array *uses,
                        uint32_t *depths)
{
    const struct run *run = pruning->run;

    for (uint32_t id = 0; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        if (task->parent != NO_ID && run->tasks.items[task->parent].track == task->track)
            depths[id] = depths[task->parent] + is_offered(pruning, task->parent);
        if (!is_offered(pruning, id))
            continue;
        uint64_t *place = map_ensure(places, task->track, uses->count);
        if (!place ||
            (*place >= uses->count && !ARRAY_PUSH(uses, (struct track_use){.track = task->track})))
            return -ENOMEM;
        struct track_use *use = &uses->items[*place];
        use->on_gpu |= task->kind != TASK_SPAN;
        use->levels = MAX(use->levels, depths[id] + 1);
        if (depths[id] == 0)
            use->busy_ns +=
                (double)task_overlap_ns(task, pruning->options->start_ns, pruning->options->end_ns);
    }
    return 0;
}

/* Streams come first, but may take only half of the rows from threads. */
static void keep_busiest(track_use_array *uses)
{
    size_t streams = 0, kept = 0;

    ARRAY_SORT(uses, by_importance);
    ARRAY_EACH(use, uses)
        streams += use->on_gpu;
    size_t for_streams = MOST_TRACKS - MIN(uses->count - streams, MOST_TRACKS / 2);
    ARRAY_EACH(use, uses)
        if (kept < (use->on_gpu ? for_streams : MOST_TRACKS))
            uses->items[kept++] = *use;
    uses->count = kept;
}

/* The greatest number of levels a track at which all fit the budget. */
static uint32_t affordable_levels(const track_use_array *uses)
{
    uint32_t levels = LANE_BUDGET;

    for (; levels > 2; levels--) {
        size_t lanes = 0;
        ARRAY_EACH(use, uses)
            lanes += MIN(use->levels, levels);
        if (lanes <= LANE_BUDGET)
            break;
    }
    return levels;
}

static int add_rows(const struct pruning *pruning, struct map *rows_by_track, track_use_array *uses,
                    const uint32_t *depths)
{
    const struct run *run = pruning->run;
    uint32_t levels = UINT32_MAX;

    if (!pruning->options->keep_all) {
        keep_busiest(uses);
        levels = affordable_levels(uses);
    }
    if (array_sort_stable(uses->items, uses->count, sizeof(struct track_use), by_place,
                          run->tracks.items) < 0)
        return -ENOMEM;
    ARRAY_EACH(use, uses)
        if (!map_put(rows_by_track, use->track, pruning->rows->list.count) ||
            !ARRAY_PUSH(&pruning->rows->list, (struct row){ROW_TRACK, .track = use->track}))
            return -ENOMEM;
    for (uint32_t id = 0; id < run->tasks.count; id++)
        if (is_offered(pruning, id) && depths[id] < levels)
            pruning->row_of[id] =
                (uint32_t)map_get(rows_by_track, run->tasks.items[id].track, ROW_NONE);
    return 0;
}

int prune_tracks(const struct pruning *pruning)
{
    uint32_t *depths = calloc(pruning->run->tasks.count + 1, sizeof(*depths));
    struct map by_track = {0};
    track_use_array uses = {0};
    int rc = depths ? count_tracks(pruning, &by_track, &uses, depths) : -ENOMEM;

    map_clear(&by_track);
    if (rc == 0)
        rc = add_rows(pruning, &by_track, &uses, depths);
    ARRAY_FREE(&uses);
    map_free(&by_track);
    free(depths);
    return rc;
}

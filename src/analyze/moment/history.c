#include "analyze/moment/history.h"

#include "base/clock.h"
#include "model/phase_spans.h"

/* The recorder writes where a Python thread is within these times, if it runs or is blocked. */
#define RUNNING_SAMPLE_LAG_NS (2 * NS_PER_S)
#define BLOCKED_SAMPLE_LAG_NS (35 * NS_PER_S)

/* A task's lists. The other threads' Python samples are under their ids. */
#define LIST_WAITS UINT32_MAX
#define LIST_PYTHON_MAIN (UINT32_MAX - 1)
#define LIST_PYTHON_RUNNING (UINT32_MAX - 2)

static bool list_add(struct history *history, uint32_t task, uint32_t which, size_t id)
{
    const uint64_t *index =
        map_ensure(&history->list_by_key, map_pair_key(task, which), history->lists.count);

    if (!index || (*index == history->lists.count && !ARRAY_PUSH(&history->lists, (id_array){0})))
        return false;
    return ARRAY_PUSH(&history->lists.items[*index], (uint32_t)id);
}

static id_array list_of(const struct history *history, uint32_t task, uint32_t which)
{
    uint64_t index = map_get(&history->list_by_key, map_pair_key(task, which), UINT64_MAX);

    return index < history->lists.count ? history->lists.items[index] : (id_array){0};
}

static bool note_track(struct history *history, uint32_t id)
{
    enum track_kind kind = history->run->tracks.items[id].kind;
    id_array *ids = kind == TRACK_TREE   ? &history->trees
                    : kind == TRACK_HOST ? &history->hosts
                    : kind == TRACK_GPU  ? &history->gpus
                                         : NULL;

    return !ids || ARRAY_PUSH(ids, id);
}

/* Readings that came a few at a time take several times the room until they are packed. */
static bool pack_readings(struct run *run, uint32_t task)
{
    uint32_t track = run_task_track(run, task);

    for (enum metric metric = 0; track != NO_ID && metric < METRIC_COUNT; metric++) {
        const struct run_series *found = run_series(run, track, metric);
        struct run_series *series = found ? &run->series.items[found - run->series.items] : NULL;

        if (series && series->readings.form == READINGS_LONG &&
            readings_finish(&series->readings, &run->short_readings) < 0)
            return false;
    }
    return true;
}

static bool note_task(struct history *history, uint32_t id)
{
    const struct task *task = &history->run->tasks.items[id];

    if (!known(task->end_ns))
        return ARRAY_PUSH(&history->open_tasks, id);
    return spans_add(&history->ended_tasks, (struct span){task->start_ns, task->end_ns, id});
}

static bool review_open_tasks(struct history *history)
{
    size_t kept = 0;
    bool ok = true;

    ARRAY_EACH(id, &history->open_tasks) {
        if (known(history->run->tasks.items[*id].end_ns))
            ok = ok && note_task(history, *id) && pack_readings(history->run, *id);
        else
            history->open_tasks.items[kept++] = *id;
    }
    history->open_tasks.count = kept;
    return ok;
}

static bool note_wait(struct history *history, uint32_t id)
{
    const struct thread_wait *wait = &history->run->waits.items[id];

    return !(wait->flags & WAIT_OF_PROCESS) || list_add(history, wait->task, LIST_WAITS, id);
}

static bool note_python_sample(struct history *history, uint32_t id)
{
    const struct python_sample *sample = &history->run->python_samples.items[id];
    bool is_main = sample->flags & PYTHON_SAMPLE_MAIN;

    if (!is_main && (sample->flags & PYTHON_SAMPLE_RUNNING))
        return list_add(history, sample->task, LIST_PYTHON_RUNNING, id);
    return list_add(history, sample->task, is_main ? LIST_PYTHON_MAIN : (uint32_t)sample->tid, id);
}

/* Unlike phase_spans_find, this keeps to what was known at the time, and revises no phase. */
static bool note_mark(struct history *history, uint32_t id)
{
    const struct mark *marks = history->run->marks.items, *mark = &marks[id];

    if (mark->kind == MARK_INSTANT)
        return true;
    uint64_t sequence = phase_sequence_key(mark, mark->sequence);
    uint32_t open = (uint32_t)map_get(&history->open_phases, sequence, NO_ID);

    map_remove(&history->open_phases, sequence);
    if (open != NO_ID &&
        !spans_add(&history->ended_phases, (struct span){marks[open].time_ns, mark->time_ns, open}))
        return false;
    return mark->kind != MARK_PHASE || map_put(&history->open_phases, sequence, id);
}

static bool note_new(struct history *history, size_t *noted, size_t count,
                     bool (*note)(struct history *history, uint32_t id))
{
    for (; *noted < count; ++*noted)
        if (!note(history, (uint32_t)*noted))
            return false;
    return true;
}

bool history_update(struct history *history)
{
    const struct run *run = history->run;

    return review_open_tasks(history) &&
           note_new(history, &history->noted.tracks, run->tracks.count, note_track) &&
           note_new(history, &history->noted.tasks, run->tasks.count, note_task) &&
           note_new(history, &history->noted.waits, run->waits.count, note_wait) &&
           note_new(history, &history->noted.python_samples, run->python_samples.count,
                    note_python_sample) &&
           note_new(history, &history->noted.marks, run->marks.count, note_mark);
}

static int by_id(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

bool history_tasks_at(const struct history *history, int64_t time_ns, id_array *ids)
{
    ids->count = 0;
    bool ok = spans_append_at(&history->ended_tasks, time_ns, ids);

    ARRAY_EACH(id, &history->open_tasks)
        if (history->run->tasks.items[*id].start_ns <= time_ns)
            ok = ok && ARRAY_PUSH(ids, *id);
    ARRAY_SORT(ids, by_id);
    return ok;
}

bool history_phases_at(const struct history *history, int64_t time_ns, id_array *ids)
{
    const struct map_entry *open;

    ids->count = 0;
    bool ok = spans_append_at(&history->ended_phases, time_ns, ids);

    for (size_t at = 0; (open = map_next(&history->open_phases, &at));)
        if (history->run->marks.items[open->value].time_ns <= time_ns)
            ok = ok && ARRAY_PUSH(ids, (uint32_t)open->value);
    ARRAY_SORT(ids, by_id);
    return ok;
}

static int64_t wait_start_ns(const struct run *run, uint32_t id)
{
    return run->waits.items[id].start_ns;
}

static int64_t sample_start_ns(const struct run *run, uint32_t id)
{
    return run->python_samples.items[id].start_ns;
}

/* How many of a list had begun at the time. */
static size_t count_begun(const struct run *run, id_array list, int64_t time_ns,
                          int64_t (*start_ns)(const struct run *run, uint32_t id))
{
    size_t low = 0, high = list.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (start_ns(run, list.items[middle]) <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct thread_wait *history_wait_at(const struct history *history, uint32_t task,
                                          int64_t from_ns, int64_t to_ns)
{
    id_array list = list_of(history, task, LIST_WAITS);
    const struct thread_wait *longest = NULL;
    int64_t longest_ns = 0, all_ns = 0;

    if (!list.items)
        return NULL;
    for (size_t i = count_begun(history->run, list, to_ns, wait_start_ns); i-- > 0;) {
        const struct thread_wait *wait = &history->run->waits.items[list.items[i]];
        int64_t length_ns = wait->end_ns - MAX(wait->start_ns, from_ns);

        if (!longest && ((wait->flags & WAIT_OPEN) || wait->end_ns >= to_ns))
            return wait;
        if (length_ns <= 0)
            break;
        all_ns += length_ns;
        if (length_ns > longest_ns) {
            longest = wait;
            longest_ns = length_ns;
        }
    }
    /* One wait that has ended says nothing about the present, but a row of brief ones does. */
    bool are_brief = longest_ns < all_ns / 2;
    return are_brief && all_ns > (to_ns - from_ns) / 2 ? longest : NULL;
}

static const struct python_sample *sample_at(const struct history *history, uint32_t task,
                                             uint32_t which, int64_t time_ns)
{
    id_array list = list_of(history, task, which);
    size_t begun = count_begun(history->run, list, time_ns, sample_start_ns);

    if (!list.items || begun == 0)
        return NULL;
    const struct python_sample *sample = &history->run->python_samples.items[list.items[begun - 1]];
    bool may_last = begun == list.count && !(sample->flags & PYTHON_SAMPLE_RUNNING);

    return time_ns - sample->end_ns < (may_last ? BLOCKED_SAMPLE_LAG_NS : RUNNING_SAMPLE_LAG_NS)
               ? sample
               : NULL;
}

const struct python_sample *history_python_at(const struct history *history, uint32_t task,
                                              const struct thread_wait *wait, int64_t time_ns)
{
    const struct python_sample *first = sample_at(history, task, LIST_PYTHON_MAIN, time_ns);
    const struct python_sample *other = NULL;

    if (wait)
        other = sample_at(history, task, (uint32_t)wait->tid, time_ns);
    else if (!first || !(first->flags & PYTHON_SAMPLE_RUNNING))
        other = sample_at(history, task, LIST_PYTHON_RUNNING, time_ns);
    return other ? other : first;
}

void history_free(struct history *history)
{
    ARRAY_FREE(&history->trees);
    ARRAY_FREE(&history->hosts);
    ARRAY_FREE(&history->gpus);
    ARRAY_FREE(&history->open_tasks);
    spans_free(&history->ended_tasks);
    spans_free(&history->ended_phases);
    map_free(&history->open_phases);
    ARRAY_EACH(list, &history->lists)
        ARRAY_FREE(list);
    ARRAY_FREE(&history->lists);
    map_free(&history->list_by_key);
}

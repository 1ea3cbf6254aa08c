#include "analyze/trace/spans.h"

#include <ctype.h>
#include <string.h>

#include "analyze/tasks/order.h"
#include "base/text.h"

#define TELLING_SHARE 0.4

enum {
    MOST_LEVELS = 256, /* that are climbed, so that spans of any depth stay cheap */
    TALLIED_LEVELS = 16,
    LONGEST_LABEL = 48,
};

static bool is_gpu_call(const char *name)
{
    size_t prefix = text_starts_with(name, "cuda")  ? 4
                    : text_starts_with(name, "hip") ? 3
                    : text_starts_with(name, "cu")  ? 2
                                                    : 0;

    return prefix > 0 && isupper((unsigned char)name[prefix]);
}

/* People write one label in many ways, so only its letters count. Python's frames are none. */
static enum span_role role_of_label(const char *name)
{
    static const char *const steps[] = {"step",      "iter",         "iteration", "batch",
                                        "trainstep", "trainingstep", "trainiter", "globalstep"};
    static const char *const loaders[] = {"dataload",  "loaddata",   "loadbatch",      "getbatch",
                                          "nextbatch", "fetchbatch", "iteratorgetnext"};
    char letters[LONGEST_LABEL + 1] = "";

    if (strnlen(name, LONGEST_LABEL) == LONGEST_LABEL || strstr(name, ".py("))
        return SPAN_PLAIN;
    for (char *to = letters; *name; name++)
        if (isalpha((unsigned char)*name))
            *to++ = (char)tolower((unsigned char)*name);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (strcmp(letters, steps[i]) == 0)
            return SPAN_NAMED_STEP;
    for (size_t i = 0; i < COUNT_OF(loaders); i++)
        if (strstr(letters, loaders[i]))
            return SPAN_LOADER;
    return SPAN_PLAIN;
}

static enum span_role role_of_name(const char *name)
{
    if (text_starts_with(name, "ProfilerStep#"))
        return SPAN_PROFILER_STEP;
    if (text_starts_with(name, "enumerate(Data"))
        return SPAN_LOADER;
    if (!is_gpu_call(name))
        return role_of_label(name);
    return strstr(name, "Synchronize") ? SPAN_SYNC_CALL
           : strstr(name, "Memcpy")    ? SPAN_COPY_CALL
                                       : SPAN_OTHER_CALL;
}

static bool list_with_roles(struct trace_spans *spans)
{
    const struct run *run = spans->run;
    struct map roles = {0}; /* by name */
    bool fits = true;

    for (uint32_t id = 0; fits && id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];

        if (task->kind != TASK_SPAN || (task->flags & TASK_NOT_WORK) || task->track == NO_ID)
            continue;
        uint64_t *role = map_ensure(&roles, map_pointer_key(task->name), UINT64_MAX);
        fits = role && ARRAY_PUSH(&spans->ids, id);
        if (fits && *role == UINT64_MAX)
            *role = role_of_name(task->name);
        if (fits)
            spans->roles[id] = (uint8_t)(span_role(spans, task->parent) == SPAN_LOADER &&
                                                 *role != SPAN_PROFILER_STEP
                                             ? SPAN_LOADER
                                             : *role);
    }
    map_free(&roles);
    return fits;
}

int trace_spans_build(const struct run *run, struct trace_spans *out)
{
    *out = (struct trace_spans){run, .roles = calloc(run->tasks.count + 1, 1)};
    if (!out->roles || !list_with_roles(out) ||
        tasks_sort_by_track(run, out->ids.items, out->ids.count) < 0)
        return -ENOMEM;
    for (uint32_t first = 0, end = 0; first < out->ids.count; first = end) {
        uint32_t track = run->tasks.items[out->ids.items[first]].track;

        while (end < out->ids.count && run->tasks.items[out->ids.items[end]].track == track)
            end++;
        if (!map_put(&out->by_track, track, map_pair_key(first, end)))
            return -ENOMEM;
    }
    return 0;
}

void trace_spans_free(struct trace_spans *spans)
{
    ARRAY_FREE(&spans->ids);
    map_free(&spans->by_track);
    free(spans->roles);
    spans->roles = NULL;
}

struct thread_spans trace_spans_of_thread(const struct trace_spans *spans, uint32_t track)
{
    uint64_t places = map_get(&spans->by_track, track, 0);
    size_t first = places >> 32, count = (uint32_t)places - first;

    return (struct thread_spans){spans->run, count > 0 ? spans->ids.items + first : NULL, count};
}

static bool has_begun(const struct thread_spans *thread, size_t place, int64_t time_ns)
{
    return place < thread->count &&
           thread->run->tasks.items[thread->ids[place]].start_ns <= time_ns;
}

static void count_begun(struct thread_spans *thread, int64_t time_ns)
{
    size_t low = thread->begun, reach = 1;

    if (low > 0 && !has_begun(thread, low - 1, time_ns))
        low = 0;
    for (; has_begun(thread, low + reach - 1, time_ns); reach *= 2)
        low += reach;
    for (reach /= 2; reach > 0; reach /= 2)
        low += has_begun(thread, low + reach - 1, time_ns) ? reach : 0;
    thread->begun = low;
}

uint32_t thread_span_at(struct thread_spans *thread, int64_t time_ns, int64_t *until_ns)
{
    const struct task *tasks = thread->run->tasks.items;

    count_begun(thread, time_ns);
    if (thread->begun < thread->count)
        *until_ns = MIN(*until_ns, tasks[thread->ids[thread->begun]].start_ns);
    uint32_t id = thread->begun > 0 ? thread->ids[thread->begun - 1] : NO_ID;

    for (int level = 0; id != NO_ID && level < MOST_LEVELS; level++, id = tasks[id].parent) {
        if (tasks[id].end_ns > time_ns && !(tasks[id].flags & TASK_NOT_WORK)) {
            *until_ns = MIN(*until_ns, tasks[id].end_ns);
            return id;
        }
    }
    return NO_ID;
}

uint32_t span_caller(const struct trace_spans *spans, uint32_t call)
{
    uint32_t id = call == NO_ID ? NO_ID : spans->run->tasks.items[call].parent;

    /* A call of the runtime may hold one of the driver. */
    if (span_role(spans, id) >= SPAN_SYNC_CALL)
        id = spans->run->tasks.items[id].parent;
    return span_is_step(spans, id) ? NO_ID : id;
}

uint32_t span_outer_operator(const struct trace_spans *spans, uint32_t call)
{
    const struct task *tasks = spans->run->tasks.items;
    uint32_t outer = call, id = span_caller(spans, call);

    for (int level = 0; id != NO_ID && level < TALLIED_LEVELS; level++, id = tasks[id].parent) {
        if (!text_starts_with(tasks[id].name, "aten::"))
            break;
        outer = id;
    }
    return outer;
}

static void add_share(struct span_tally *tally, const struct task *tasks, uint32_t id,
                      int64_t length_ns)
{
    const uint64_t *index =
        map_ensure(&tally->by_name, map_pointer_key(tasks[id].name), tally->shares.count);

    tally->failed |= !index || (*index == tally->shares.count &&
                                !ARRAY_PUSH(&tally->shares, (struct span_share){id}));
    if (tally->failed)
        return;
    struct span_share *share = &tally->shares.items[*index];

    if (share->turn != tally->turn)
        share->total_ns += length_ns;
    share->turn = tally->turn;
    if (length_ns > 0 && task_duration_ns(&tasks[id]) > task_duration_ns(&tasks[share->task]))
        share->task = id;
}

void span_tally_add(struct span_tally *tally, const struct trace_spans *spans, uint32_t task,
                    int64_t length_ns, bool outwards)
{
    const struct task *tasks = spans->run->tasks.items;

    tally->turn++;
    for (int left = outwards ? TALLIED_LEVELS : 1;
         left > 0 && task != NO_ID && !span_is_step(spans, task); left--, task = tasks[task].parent)
        add_share(tally, tasks, task, length_ns);
}

const struct span_share *span_tally_largest(const struct span_tally *tally)
{
    const struct span_share *best = NULL;

    ARRAY_EACH(share, &tally->shares)
        if (!best || share->total_ns > best->total_ns)
            best = share;
    return best;
}

const struct span_share *span_tally_telling(const struct span_tally *tally, int64_t whole_ns)
{
    const struct span_share *best = NULL;

    ARRAY_EACH(share, &tally->shares)
        if ((double)share->total_ns >= TELLING_SHARE * (double)whole_ns &&
            (!best || share->total_ns < best->total_ns))
            best = share;
    return best;
}

void span_tally_free(struct span_tally *tally)
{
    ARRAY_FREE(&tally->shares);
    map_free(&tally->by_name);
}

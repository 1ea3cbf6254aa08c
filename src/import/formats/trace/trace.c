#include "import/formats/trace/trace.h"

#include <string.h>

/* Adds the item under the key, unless one is there already. Gives its index, or NO_ID. */
#define FIND_OR_ADD(trace, map, key, array, ...)                                     \
    (map_find((map), (key)) ? (uint32_t)map_get((map), (key), NO_ID)                 \
     : ARRAY_PUSH((array), __VA_ARGS__) && map_put((map), (key), (array)->count - 1) \
         ? (uint32_t)(array)->count - 1                                              \
         : ((trace)->failed = true, NO_ID))

uint64_t trace_id_key(uint64_t scope, struct trace_id id)
{
    return hash_number(hash_number(scope) + (uint64_t)id.number) ^
           (id.text ? hash_bytes(id.text, strlen(id.text)) : 0);
}

struct trace trace_new(const struct input *in)
{
    return (struct trace){.job = in->job,
                          .name = in->name,
                          .rank = UNKNOWN,
                          .epoch_ns = UNKNOWN,
                          .start_ns = UNKNOWN,
                          .end_ns = UNKNOWN,
                          .last_ns = UNKNOWN,
                          .first_sample_ns = UNKNOWN,
                          .last_sample_ns = UNKNOWN};
}

void trace_release(struct trace *trace)
{
    ARRAY_EACH(lane, &trace->lanes) {
        ARRAY_FREE(&lane->spans);
        ARRAY_FREE(&lane->halves);
    }
    ARRAY_EACH(counter, &trace->counters)
        readings_free(&counter->readings);
    ARRAY_FREE(&trace->owners);
    ARRAY_FREE(&trace->lanes);
    ARRAY_FREE(&trace->async_halves);
    ARRAY_FREE(&trace->counters);
    ARRAY_FREE(&trace->gpu_samples);
    ARRAY_FREE(&trace->cpu_samples);
    ARRAY_FREE(&trace->profile_times);
    ARRAY_FREE(&trace->stated_tasks);
    ARRAY_FREE(&trace->marks);
    map_free(&trace->owner_by_id);
    map_free(&trace->lane_by_id);
    map_free(&trace->counter_by_name);
    map_free(&trace->chain_by_id);
    pool_free(&trace->texts);
}

const char *trace_text(struct trace *trace, const char *bytes, size_t size)
{
    const char *copy = pool_add(&trace->texts, bytes, size);

    trace->failed |= !copy;
    return copy ? copy : "";
}

uint32_t trace_owner(struct trace *trace, bool is_gpu, struct trace_id id)
{
    uint64_t key = trace_id_key(is_gpu, id);

    return FIND_OR_ADD(trace, &trace->owner_by_id, key, &trace->owners,
                       (struct trace_owner){is_gpu, id, id.text, UNKNOWN, NO_ID});
}

uint32_t trace_lane_of(struct trace *trace, uint32_t owner, uint64_t scope, struct trace_id id)
{
    uint64_t key = trace_id_key(owner, id) ^ scope;

    if (owner == NO_ID)
        return NO_ID;
    return FIND_OR_ADD(
        trace, &trace->lane_by_id, key, &trace->lanes,
        (struct trace_lane){.owner = owner, .id = id, .name = id.text, .track = NO_ID});
}

uint32_t trace_lane(struct trace *trace, uint32_t owner, struct trace_id id)
{
    return trace_lane_of(trace, owner, 0, id);
}

uint32_t trace_thread(struct trace *trace, struct trace_id pid, struct trace_id tid)
{
    return trace_lane(trace, trace_owner(trace, false, pid), tid);
}

void trace_name_process(struct trace *trace, struct trace_id pid, const char *name)
{
    uint32_t owner = trace_owner(trace, false, pid);

    if (owner != NO_ID && name && *name)
        trace->owners.items[owner].name = name;
}

void trace_name_thread(struct trace *trace, struct trace_id pid, struct trace_id tid,
                       const char *name)
{
    uint32_t lane = trace_thread(trace, pid, tid);

    if (lane != NO_ID && name && *name)
        trace->lanes.items[lane].name = name;
}

void trace_add_span(struct trace *trace, uint32_t lane, const struct trace_span *span)
{
    trace->failed |= lane == NO_ID || !ARRAY_PUSH(&trace->lanes.items[lane].spans, *span);
}

void trace_add_half(struct trace *trace, uint32_t lane, const struct trace_span *half)
{
    trace->failed |= lane == NO_ID || !ARRAY_PUSH(&trace->lanes.items[lane].halves, *half);
}

void trace_add_async_half(struct trace *trace, struct trace_id pid, uint64_t id_key,
                          struct trace_span half)
{
    uint32_t lane = trace_thread(trace, pid, (struct trace_id){UNKNOWN, "asynchronous"});
    const uint64_t *chain =
        map_ensure(&trace->chain_by_id, trace_id_key(id_key, (struct trace_id){0, half.category}),
                   trace->chain_by_id.count + 1);

    half.chain = chain ? (uint32_t)*chain & 0x7ffffff : 0;
    trace->failed |= !chain || lane == NO_ID ||
                     !ARRAY_PUSH(&trace->async_halves, (struct trace_async_half){half, lane});
}

void trace_add_mark(struct trace *trace, enum mark_kind kind, int64_t time_ns, const char *name)
{
    trace->failed |= !ARRAY_PUSH(&trace->marks, (struct mark){kind, time_ns, NO_ID, name});
}

void trace_add_sample(struct trace *trace, uint32_t owner, const struct series *about,
                      struct point point)
{
    uint64_t key = trace_id_key(owner, (struct trace_id){about->metric, about->name});
    uint32_t index = FIND_OR_ADD(trace, &trace->counter_by_name, key, &trace->counters,
                                 (struct trace_counter){owner, *about});

    trace->failed |=
        index == NO_ID || !readings_append(&trace->counters.items[index].readings, point);
}

int trace_count_event(struct trace *trace, struct error *err)
{
    return trace->failed ? error_no_memory(err) : job_count(trace->job, 1, err);
}

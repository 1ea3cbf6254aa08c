#include "record/tree/internal.h"

void process_follow(struct process *process, enum following following)
{
    process->followed = following != FOLLOW_NOTHING;
    process->children_followed = following == FOLLOW_WITH_CHILDREN;
}

void process_note_thread(struct process *process)
{
    process->threaded = true;
}

void process_note_oom_kill(struct process *process)
{
    process->flags |= TASK_OOM_KILLED;
}

void process_correct_start(struct process *process, int64_t start_ns)
{
    process->start_ns = start_ns;
}

void process_correct_sharing(struct process *process, bool shares_memory)
{
    process->shares_memory = shares_memory && (process->flags & TASK_FORKED);
}

void process_note_rss(struct process *process, int64_t rss_bytes)
{
    process->peak_rss_bytes = MAX(process->peak_rss_bytes, rss_bytes);
}

void process_note_earlier_peak(struct process *process, int64_t peak_rss_bytes)
{
    node_of(process)->earlier_peak_bytes = peak_rss_bytes;
}

bool process_peak_is_final(const struct process *process)
{
    return node_of(process)->peak_is_final;
}

static struct process_state *find_state(const struct process *process,
                                        const struct process_state_type *type)
{
    ARRAY_EACH(state, &node_of(process)->states)
        if (state->type == type)
            return state;
    return NULL;
}

void *process_state(const struct process *process, const struct process_state_type *type)
{
    const struct process_state *state = find_state(process, type);

    return state ? state->data : NULL;
}

void *process_ensure_state(struct process *process, const struct process_state_type *type)
{
    void *data = process_state(process, type);

    if (data)
        return data;
    data = calloc(1, type->size);
    if (data && ARRAY_PUSH(&node_of(process)->states, (struct process_state){type, data}))
        return data;
    free(data);
    return NULL;
}

static void release(struct process_state state)
{
    if (state.type->release)
        state.type->release(state.data);
    free(state.data);
}

void process_drop_state(struct process *process, const struct process_state_type *type)
{
    struct process_state *state = find_state(process, type);

    if (!state)
        return;
    release(*state);
    *state = node_of(process)->states.items[--node_of(process)->states.count];
}

void process_drop_all_states(struct process *process)
{
    ARRAY_EACH(state, &node_of(process)->states)
        release(*state);
    ARRAY_FREE(&node_of(process)->states);
}

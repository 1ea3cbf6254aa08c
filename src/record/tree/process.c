#include "record/tree/internal.h"

struct process_state {
    const struct process_state_type *type;
    struct process_state *next;
    max_align_t data[];
};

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

void *process_state(const struct process *process, const struct process_state_type *type)
{
    for (struct process_state *state = node_of(process)->states; state; state = state->next)
        if (state->type == type)
            return state->data;
    return NULL;
}

void *process_ensure_state(struct process *process, const struct process_state_type *type)
{
    void *existing = process_state(process, type);

    if (existing)
        return existing;
    struct process_state *state = calloc(1, sizeof(*state) + type->size);
    if (!state)
        return NULL;
    state->type = type;
    state->next = node_of(process)->states;
    node_of(process)->states = state;
    return state->data;
}

static void drop(struct process_state **link)
{
    struct process_state *state = *link;

    *link = state->next;
    if (state->type->release)
        state->type->release(state->data);
    free(state);
}

void process_drop_state(struct process *process, const struct process_state_type *type)
{
    struct process_state **link = &node_of(process)->states;

    while (*link && (*link)->type != type)
        link = &(*link)->next;
    if (*link)
        drop(link);
}

void process_drop_all_states(struct process *process)
{
    while (node_of(process)->states)
        drop(&node_of(process)->states);
}

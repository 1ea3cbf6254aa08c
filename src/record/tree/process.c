#include "record/tree/internal.h"

struct process_state {
    const struct process_state_type *type;
    struct process_state *next;
    max_align_t data[];
};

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

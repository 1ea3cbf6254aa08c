#include "record/profile/owners.h"

#include "record/tree/tree.h"

static struct owner describe(const struct owners *owners, struct tree *tree,
                             struct process *process)
{
    return (struct owner){process->invocation ? process->invocation->name : NULL, process->start_ns,
                          tree_task(tree, process),
                          (uint32_t)map_get(&owners->latest_by_pid, (uint64_t)process->pid, NO_ID)};
}

void owners_add_ended(struct owners *owners, struct tree *tree, struct process *process)
{
    struct owner owner = describe(owners, tree, process);

    owner.program = owner.program ? pool_add_text(&owners->programs, owner.program) : NULL;
    if (ARRAY_PUSH(&owners->ended, owner))
        map_put(&owners->latest_by_pid, (uint64_t)process->pid, owners->ended.count - 1);
}

bool owners_find(const struct owners *owners, struct tree *tree, int64_t pid, int64_t time_ns,
                 struct owner *out)
{
    if (pid <= 0 || pid > INT32_MAX)
        return false;
    struct process *live = tree_find(tree, (pid_t)pid);
    const uint64_t *latest = map_find(&owners->latest_by_pid, (uint64_t)pid);

    if (!live && !latest)
        return false;
    *out = live ? describe(owners, tree, live) : owners->ended.items[*latest];
    while (known(time_ns) && out->start_ns > time_ns && out->earlier != NO_ID)
        *out = owners->ended.items[out->earlier];
    return true;
}

void owners_free(struct owners *owners)
{
    ARRAY_FREE(&owners->ended);
    map_free(&owners->latest_by_pid);
    pool_free(&owners->programs);
}
